import type { BuildState } from '../../core/policy/build.ts';
import type { LoopState } from '../../core/policy/state.ts';
import type { RunStatus } from '../../core/status/status.ts';
import { toTaskSummary } from '../../core/tasks/task.ts';
import { turnIntoLoop } from '../../project/builds/finished.ts';
import { placeRecords } from '../../project/starting/records.ts';
import { branchOf } from '../../store/definition.ts';
import { withOwnershipLock } from '../../store/ownership.ts';
import { writeSnapshot } from '../../store/snapshot.ts';
import { followingSchema } from '../../store/snapshot-sections.ts';
import { currentTasks } from '../../store/tasks.ts';
import { viewOf } from '../../store/view.ts';
import { completeRecords, putAway } from '../ending/finish.ts';
import { gatherChecks, gatherRecords } from '../ending/gather.ts';
import { alert } from '../ending/notify.ts';
import { openRunsPullRequest } from '../records/pull-request.ts';
import type { PhaseContext } from '../step/context.ts';

/** A build that has landed follows its pull request as a loop. Gives that loop's state. */
export async function becomeLoop(
  { run, snapshot }: PhaseContext,
  status: Omit<RunStatus, 'tasks'>,
  state: BuildState,
): Promise<LoopState> {
  if (run.definition.job.build) {
    snapshot.workflow = state;
    gatherChecks(run, snapshot.checks);
    await gatherRecords(run);
    turnIntoLoop(run.home, run.definition, snapshot, status);
  }
  return { ...(snapshot.workflow as LoopState), due: [{ kind: 'follow', quietMs: 0 }] };
}

/**
 * Completes the work as an ending would, and opens the pull request. Gives false if there is nothing to push. The run
 * then lets go of the person's plan and branch, so that none of their later tasks or commits get into the pull request.
 */
export async function startFollowing(context: PhaseContext): Promise<boolean> {
  const { run, snapshot } = context;
  const { home, definition, repo } = run;
  if (!snapshot.following) {
    await completeRecords(context, 'done', 'pull-request');
    if (snapshot.line.tip === definition.start.sha) return false;
    const tasks = currentTasks(context);
    await openRunsPullRequest(context, 'Every task is done', tasks.map(toTaskSummary));
    await putAway(context, true);
    snapshot.added = tasks.map((task) => (task.status === 'skipped' ? { ...task, status: 'pending' } : task));
    snapshot.following = followingSchema.parse({});
    snapshot.planning.demands = null;
    snapshot.judging.isHandedOver = true;
    writeSnapshot(home, definition, snapshot);
  }
  const ref = `refs/heads/${branchOf(definition)}`;
  if (definition.files.plan !== null || definition.job.tracker || definition.start.ref !== ref) {
    if (!(await repo.resolve(ref))) await repo.git(['update-ref', ref, snapshot.line.tip]);
    const start = { ...definition.start, ref };
    const moved = { ...definition, start, files: { ...definition.files, plan: null } };
    const files =
      definition.start.ref === ref
        ? moved.files
        : await placeRecords(home, { ...moved, start: { ref, sha: snapshot.line.tip } });
    await withOwnershipLock(home, moved, async (take) => {
      take(definition.key);
      run.amend(({ job }) => ({ start, files, job: { ...job, tracker: null } }));
    });
    run.plan = null;
  }
  if (snapshot.following.isAnnounced) return true;
  const reason = `every task is done, and the run follows ${snapshot.pullRequest?.url}`;
  await alert(context, { ...viewOf(home, definition).status, state: 'waiting', phase: null, reason }, 'following');
  snapshot.following.isAnnounced = true;
  return true;
}
