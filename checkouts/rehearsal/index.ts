import { join } from 'node:path';
import { digest } from '../../system/disk/digest.ts';
import { readText } from '../../system/disk/files.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Clone } from '../clone.ts';
import type { Mismatch, Rehearsed, RunCheck } from './checks.ts';
import { compareWithFolder } from './compare.ts';
import { findOtherFolder } from './elsewhere.ts';

/**
 * Why a run must not start in this clone, or null: a check tests the person's folder, or goes worse than it does there.
 * `results` are the checks as they went in the clone on `commit`. The clone may be moved to that commit again.
 */
export async function findMismatch(
  clone: Clone,
  commit: string,
  results: readonly Rehearsed[],
  run: RunCheck,
  warn: (text: string) => void = () => undefined,
): Promise<Mismatch | null> {
  const named =
    (kind: string, index: number): RunCheck =>
    (place, name, command) =>
      run(place, `${kind}-${index + 1}-${name}`, command);
  for (const [index, result] of results.entries()) {
    const mismatch = !result.green && (await compareWithFolder(clone, commit, result, named('compare', index), warn));
    if (mismatch) return mismatch;
  }

  const file = join(clone.folder, 'rehearsed');
  const { options } = clone.project;
  const state = digest(
    JSON.stringify([commit, results.map(({ command, green }) => [command, green]), clone.env, options.share]),
  );
  if (readText(file) === state) return null;
  for (const [index, result] of results.entries()) {
    const mismatch = await findOtherFolder(clone, commit, result, named('probe', index));
    if (mismatch) return mismatch;
  }
  writeAtomically(file, state, { flush: false });
  return null;
}
