import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listDirectory, statOf } from '../disk/files.ts';

/** A shorter time between two of the engine's processes is the engine's own bookkeeping. */
const SHORTEST_GAP_MS = 200;

/** Notes that the process of this folder is alive now. */
export function noteAlive(directory: string): void {
  writeFileSync(join(directory, 'alive'), '.');
}

/**
 * Gives a test of whether a file last changed while none of a step's processes ran, as between a reboot and `resume`.
 * `stepFolder` holds a folder for each process, and cached values, each of which marks a moment at which the engine ran.
 * A process that died unobserved may have lived for `slackMs` after it was last seen.
 */
export function changedUnattended(stepFolder: string, slackMs: number): (path: string) => boolean {
  const timeOf = (...path: string[]): number => statOf(join(stepFolder, ...path))?.mtimeMs ?? 0;
  const spans = listDirectory(stepFolder).flatMap((name) => {
    if (name.endsWith('.json')) return [{ from: timeOf(name), to: timeOf(name) }];
    const [from, exit] = [timeOf(name, 'pid'), timeOf(name, 'exit')];
    const seen = Math.max(from, timeOf(name, 'alive'), timeOf(name, 'stdout'));
    return from ? [{ from, to: exit ? Math.max(exit, seen) : seen + slackMs }] : [];
  });
  spans.push({ from: Date.now(), to: Date.now() });
  spans.sort((a, b) => a.from - b.from);
  const gaps: { from: number; to: number }[] = [];
  let reached = spans[0]?.to ?? 0;
  for (const { from, to } of spans) {
    if (from - reached > SHORTEST_GAP_MS) gaps.push({ from: reached, to: from });
    reached = Math.max(reached, to);
  }
  return (path) => gaps.some(({ from, to }) => changeTimeOf(path) > from && changeTimeOf(path) < to);
}

/** Unlike the modification time, this is also set by moving a file. For a deleted file it is that of its folder. */
function changeTimeOf(path: string): number {
  return statOf(path)?.ctimeMs ?? changeTimeOf(dirname(path));
}
