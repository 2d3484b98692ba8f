import { leased } from '../checkouts/pool.ts';
import { projectOf } from '../checkouts/project.ts';
import { UsageError } from '../core/errors.ts';
import type { RunDefinition } from '../store/definition.ts';
import { loopsOf } from '../store/definition.ts';
import { loadSnapshot } from '../store/snapshot.ts';
import { tasksWith } from '../store/task-state.ts';
import { branchName } from '../system/git/repo.ts';
import type { RunRef } from './runs.ts';
import { requireLocal } from './runs.ts';

/** The folder that has a run's work in hand. What a person changes there while the run is paused joins the attempt. */
export function open(run: RunRef | string): string {
  const { home, definition } = requireLocal(run);
  const { name, options, workdir, start, baseBranch, repo } = definition;
  if (options.inPlace) return workdir;
  const loops = definition.job.build ? loopsOf(home, definition.key) : [definition];
  // Of a build's loops, one that was left with a task comes first.
  const hasTask = (loop: RunDefinition): number =>
    Number(tasksWith(loadSnapshot(home, loop).tasks, 'candidate').length > 0);
  const clones = loops
    .toSorted((a, b) => hasTask(b) - hasTask(a))
    .flatMap((loop) => leased(projectOf(home, loop), { run: loop.key, purpose: 'work' }) ?? []);
  const [first] = clones.filter(({ commit }) => commit);
  if (first) return first.workdir;
  const [parked] = loops.flatMap((loop) =>
    tasksWith(loadSnapshot(home, loop).tasks, 'candidate').filter(([, { base, commit }]) => commit !== base),
  );
  if (parked)
    throw new UsageError(
      `${name} has no checkout at present. Its work in hand is the commit ${parked[1].commit.slice(0, 12)}, and \`ralph resume ${name}\` goes on from it.`,
    );
  const branch = branchName(start.ref);
  if (branch === baseBranch || repo.kind === 'shadow') return workdir;
  throw new UsageError(`${name} has no work in hand. What it has finished is on the branch ${branch}.`);
}
