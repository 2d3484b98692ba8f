import { join, relative } from 'node:path';
import { quote } from 'shell-quote';
import { z } from 'zod';
import { isOpen, type Task } from '../../core/tasks/task.ts';
import { listSome } from '../../core/text.ts';
import { currentTasks } from '../../store/tasks.ts';
import { attemptRef } from '../step/candidates.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import { messageOfCommit, writeCommit } from './replay.ts';

// An agent resolves a conflict on top of a commit that has its markers. That commit never gets onto a branch.

/** What the task says and checks that resolves conflicts in these paths from the root. */
export function resolutionOf(
  { definition, repo }: Run,
  conflicts: readonly string[],
): Pick<Task, 'description' | 'validation' | 'files'> {
  const files = conflicts.map((path) => relative(definition.workdir, join(repo.info.root, path)));
  return {
    description: `Two sides changed ${listSome(files, 50)}. Where both changed the same lines, the files hold conflict markers. Keep what each side meant: the result must pass the checks of both.`,
    validation: `! git --literal-pathspecs grep -nE '^(<{7}|>{7}) ' -- ${quote(files)}`,
    files,
  };
}

/** Whether the line's tip has the markers of a pull request's conflict. If nobody is to resolve it, the line goes back. */
export function awaitsResolution(context: PhaseContext): boolean {
  const { following, line } = context.snapshot;
  if (!following?.conflict) return false;
  if (currentTasks(context).some((task) => task.key === following.conflict?.key && isOpen(task))) return true;
  following.conflict = null;
  line.tip = line.landed;
  return false;
}

/** For the task that resolves a pull request's conflict, makes a merge of its commit. Gives any other's as it is. */
export async function concludeConflict(
  { run, step, snapshot }: PhaseContext,
  key: string,
  sha: string,
): Promise<string> {
  const { following } = snapshot;
  if (following?.conflict?.key !== key) return sha;
  const { parents } = following.conflict;
  following.conflict = null;
  return step.once('resolved', z.string(), async () => {
    const merged = await writeCommit(run.repo, sha, parents, await messageOfCommit(run.repo, sha));
    await run.repo.git(['update-ref', attemptRef(step), merged]);
    return merged;
  });
}
