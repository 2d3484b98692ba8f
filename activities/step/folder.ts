import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { unlessRefused } from '../../core/errors.ts';
import { escapeRegExp } from '../../core/text.ts';
import { readGates } from '../../project/settings/config.ts';
import { stateOf } from '../../store/task-state.ts';
import { digest } from '../../system/disk/digest.ts';
import { isInside } from '../../system/disk/paths.ts';
import { isCheckedOut, operationIn } from '../../system/git/landing/refs.ts';
import { branchName } from '../../system/git/repo.ts';
import { inPlaceOf } from './checkouts.ts';
import type { PhaseContext } from './context.ts';
import { candidateInHand } from './context.ts';
import type { Run } from './run.ts';

// How a run behaves towards the person's own folder.

/** A rebase or merge without conflicts is over in this time. */
const OPERATION_PATIENCE_MS = 10_000;

/** Whether the run may write to one of its files. A tracked one belongs to the branch that the folder is on. */
export async function mayWrite({ repo, definition }: Run, file: string): Promise<boolean> {
  if (!isInside(repo.info.root, file)) return true;
  // A rebase or a cherry-pick fails at a tracked file that is changed under it.
  if ((await isCheckedOut(repo, definition.start.ref)) && !(await operationIn(repo))) return true;
  return (await repo.tracked('HEAD', [repo.path(file)])).length === 0;
}

/** Why a run that works `--in-place` must ask a person, or null. */
export async function findObstacle({ run, snapshot: { line } }: PhaseContext): Promise<string | null> {
  const { workdir, start } = run.definition;
  const inPlace = inPlaceOf(run);
  if (!inPlace) return null;
  if (line.obstacle) return line.obstacle.why;
  const change = await inPlace.findForeignChange({ sha: line.tip, ref: start.ref });
  return (
    change &&
    `with --in-place ${workdir} is the run's, but ${change}, and none of its processes did that. Put it back, or leave it to join the work. Then resume`
  );
}

/** Under `--in-place`, sets the folder to the work in hand, so that a later change is known to be a person's. */
export async function settle(context: PhaseContext): Promise<void> {
  const inPlace = inPlaceOf(context.run);
  if (!inPlace || (await findObstacle(context))) return;
  rmSync(join(inPlace.folder, 'use'), { force: true });
  await inPlace.moveTo(candidateInHand(context).commit);
}

/**
 * The plan and the gates are read from the person's folder. Says so if that is on another branch, which has other ones.
 * While it is not, this notes what they are.
 */
export async function findOtherPlan({ run, step, snapshot }: PhaseContext): Promise<string | null> {
  const { repo, definition } = run;
  const { workdir, given, start, baseBranch, child } = definition;
  if (child) return null;
  for (
    let waited = 0;
    (await repo.operation()) && waited < OPERATION_PATIENCE_MS && !step.isInterrupted();
    waited += 100
  )
    await sleep(100);
  const tasks = unlessRefused(() => run.plan?.read().tasks.filter(({ followUpOf }) => !followUpOf));
  const demands = tasks?.map(({ key, validation, status }) => [
    key,
    validation,
    status === 'done' && !stateOf(snapshot.tasks, key).done,
  ]);
  const seen = digest(JSON.stringify([demands, unlessRefused(() => readGates(workdir, given))]));
  const { ref } = await repo.head();
  const isAway = ref !== start.ref && branchName(ref) !== baseBranch;
  if (!isAway || !snapshot.planning.demands) snapshot.planning.demands = seen;
  if (snapshot.planning.demands === seen) return null;
  return `${repo.info.root} is now on ${branchName(ref) ?? 'a detached HEAD'}, where the plan or the gates are not the run's. Go back with \`git switch ${baseBranch ?? '--detach'}\`, then resume`;
}

/** Whether a text has a whole path into the person's folder, where no agent works unless the run is `--in-place`. */
export function namesPersonsFolder({ repo, options }: Run, text: string): boolean {
  const path = new RegExp(`(?<![\\w./-])${escapeRegExp(repo.info.root)}(?![\\w-]|\\.\\w)`);
  return !options.inPlace && path.test(text);
}
