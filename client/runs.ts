import { UsageError } from '../core/errors.ts';
import { isLive } from '../core/status/status.ts';
import { listSome, oneLine } from '../core/text.ts';
import type { RunDefinition } from '../store/definition.ts';
import { listRuns, type StoredRun, unreadableRuns } from '../store/runs.ts';
import { isInside, realPath } from '../system/disk/paths.ts';

/** A run, as `start` gives it. Any function that takes one also takes its name or workflow id. */
export interface RunRef {
  name: string;
  workflowId: string;
}

export function refOf({ name, workflowId }: RunDefinition): RunRef {
  return { name, workflowId };
}

/**
 * Null for a run whose workspace is on another machine, or that does not exist. Of several with one name, the newest.
 */
export function findLocal(run: RunRef | string): StoredRun | null {
  const runs = listRuns();
  if (typeof run !== 'string') return runs.find(({ definition }) => definition.workflowId === run.workflowId) ?? null;
  return (
    runs.find(({ definition }) => definition.name === run) ??
    runs.find(({ definition }) => definition.workflowId === run || definition.key === run) ??
    null
  );
}

export function noSuchRun(run: RunRef | string): UsageError {
  const name = typeof run === 'string' ? run : run.workflowId;
  const unreadable = unreadableRuns().find(({ key }) => key === name || key.replace(/-\w+$/, '') === name);
  if (unreadable) return new UsageError(unreadable.problem);
  const names = [...new Set(listRuns().map(({ definition }) => definition.name))];
  const known = names.length > 0 ? `The runs are: ${listSome(names)}.` : 'Start one with `ralph run`.';
  return new UsageError(`There is no run named "${oneLine(typeof run === 'string' ? run : run.name, 80)}". ${known}`);
}

export function requireLocal(run: RunRef | string): StoredRun {
  const found = findLocal(run);
  if (found) return found;
  throw noSuchRun(run);
}

/**
 * The run that a command without a NAME means: the one in this directory that fits. `live` fits a run that has not
 * ended, `resumable` then one that is not done, and `latest` simply the newest.
 */
export function runHere(fit: 'live' | 'resumable' | 'latest', directory = process.cwd()): RunRef {
  const here = realPath(directory);
  const runs = listRuns().filter(({ definition }) => isInside(definition.workdir, here));
  const states = runs.map((run) => run.state());
  const live = runs.filter((_, index) => isLive(states[index] ?? 'done'));
  const unfinished = runs.filter((_, index) => states[index] !== 'done');
  const choices = { live: [live], resumable: [live, unfinished, runs.slice(0, 1)], latest: [runs.slice(0, 1)] }[fit];
  const [first, second] = choices.find((candidates) => candidates.length > 0) ?? [];
  if (first && !second) return refOf(first.definition);
  const names = (live.length > 0 ? live : unfinished).map(({ definition }) => definition.name);
  if (first) throw new UsageError(`Several runs fit in ${here}: ${listSome(names)}. Name one.`);
  throw new UsageError(
    `There is no ${runs.length > 0 ? 'unfinished ' : ''}run in ${here}. \`ralph status\` lists the runs, and \`ralph run\` starts one.${unreadableRuns()
      .map(({ problem }) => `\n${problem}`)
      .join('')}`,
  );
}
