import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { endAllServices } from '../../checkouts/services.ts';
import { messageOf } from '../../core/errors.ts';
import type { BuildState } from '../../core/policy/build.ts';
import type { LoopState } from '../../core/policy/state.ts';
import type { RunState, RunStatus } from '../../core/status/status.ts';
import { type TaskTable, toTaskSummary, withoutFollowUps } from '../../core/tasks/task.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import { branchOf, componentsOf, isQueued } from '../../store/definition.ts';
import { SCRATCH } from '../../store/files.ts';
import { knownFailuresOfRun } from '../../store/known-failures.ts';
import { goalOf } from '../../store/metric.ts';
import { StoredRun } from '../../store/runs.ts';
import { runStatusSchema, taskTableSchema } from '../../store/schemas.ts';
import { shielded } from '../../store/shield.ts';
import { writeSnapshot } from '../../store/snapshot.ts';
import { tasksWith, ticksDue } from '../../store/task-state.ts';
import { backlogOf, tasksToShow } from '../../store/tasks.ts';
import { viewOf } from '../../store/view.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import { isCheckedOut } from '../../system/git/landing/refs.ts';
import { advance, hasLanded, keepUnlanded } from '../land/line.ts';
import { commitRecords } from '../land/records.ts';
import { followDecisions } from '../phases/decided.ts';
import { keepOutputs, saveAside } from '../produce/outputs.ts';
import { writeTicks } from '../records/backlog.ts';
import { unlessItFails } from '../records/github.ts';
import { hasOnePullRequest, openRunsPullRequest, updatePullRequest } from '../records/pull-request.ts';
import { releaseClones } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { findObstacle, mayWrite, settle } from '../step/folder.ts';
import type { Step } from '../step/step.ts';
import { settleStopFile } from '../step/stop-file.ts';
import { deleteMergedBranches } from './branches.ts';
import { gatherChecks, gatherRecords } from './gather.ts';
import { handoffFor } from './handoff.ts';
import { notify } from './notify.ts';
import { leaveWork, takeUpEdits } from './pause.ts';

const endingReportSchema = z.object({ status: runStatusSchema, handoff: z.array(z.string()), tasks: taskTableSchema });

export interface ClosingTotals {
  tasks: TaskTable;
  costUsd: number | null;
  /** What only the store knows about the ending. */
  more?: Partial<RunStatus>;
}

/**
 * Runs at every ending and escalation: saves the state for `resume`, completes the records, writes the
 * handoff and notifies. `key` distinguishes the endings within one step.
 */
export async function finish(
  context: PhaseContext,
  brief: Omit<RunStatus, 'tasks'>,
  state: LoopState | BuildState,
  key: string,
): Promise<ClosingTotals> {
  const { run, step, snapshot } = context;
  const { definition } = run;
  snapshot.workflow = state;
  followDecisions(context);
  // After a failure an agent may still be at work, and `resume` attaches to it.
  if (brief.state !== 'failed') await endAllServices(run.directory);
  if (definition.job.build) gatherChecks(run, snapshot.checks);
  writeSnapshot(run.home, definition, snapshot);
  const { status, handoff, tasks } = await step.once(`ending-${key}`, endingReportSchema, async () => {
    const tasks = tasksToShow(run, snapshot, brief.components);
    const status: RunStatus = {
      ...brief,
      ...withAcceptedFailures(context, brief, knownFailuresOfRun(run, snapshot.checks).length),
      costUsd: run.spending.costUsd,
      tasks: (tasks ?? []).map(toTaskSummary),
      components: definition.job.finishedBuild ? viewOf(run.home, definition).status.components : brief.components,
    };
    status.reason = reasonWithTasksLeft(status);
    const goal = status.state === 'done' && status.tasks.every((task) => task.status === 'done') && goalOf(definition);
    if (goal)
      status.reason = status.reason.replace(
        'every task is done',
        goal.target === null ? 'gains have stopped' : 'the target is reached',
      );
    const extra = isQueued(definition) ? [] : await closeFolder(context, status, key);
    writeSnapshot(run.home, definition, snapshot);
    const handoff = definition.child ? [] : await handoffFor(context, status, tasks).catch(tolerate);
    return { status, handoff: [...extra, ...handoff], tasks: backlogOf(tasks ?? [], step.shape).tasks };
  });
  if (!definition.child) {
    const view = { ...viewOf(run.home, definition), status, handoff, doing: '' };
    await notify(step, new StoredRun(run.home, definition).status(view), key);
    writeEnding(step, key, status, handoff);
  }
  const { costUsd, reason, verified } = status;
  return { tasks, costUsd, more: { reason, verified, freshCheckout: snapshot.checks.fresh?.state ?? null } };
}

/** On a full disk, or in a folder that is gone, the ending must still be written to the journal. */
export function tolerate(error: unknown): string[] {
  return [`The records could not be completed: ${oneLine(messageOf(error), 400)}`];
}

/** Gives lines for the handoff. */
async function closeFolder(context: PhaseContext, status: RunStatus, key: string): Promise<string[]> {
  const { state, reason } = status;
  const lines: string[] = [];
  try {
    if (state !== 'running' && state !== 'waiting') settleStopFile(context.run, { state, reason });
    if ((await completeRecords(context, state, key)) && state === 'done') await publish(context, status);
  } catch (error) {
    lines.push(...tolerate(error));
  }
  // After a failure, `resume` repeats the step, which may be using the checkouts.
  if (state !== 'failed') lines.push(...(await putAway(context, state === 'done').catch(tolerate)));
  return lines;
}

async function publish(context: PhaseContext, { reason, tasks }: RunStatus): Promise<void> {
  const { run, snapshot } = context;
  const { definition } = run;
  if (definition.child || !hasOnePullRequest(context) || snapshot.following) return;
  if (snapshot.pullRequest) await updatePullRequest(context, tasks);
  else if (snapshot.line.tip !== definition.start.sha)
    await unlessItFails(run, branchOf(definition), openRunsPullRequest(context, reason, tasks));
}

export function writeEnding(step: Step, key: string, status: RunStatus, handoff: string[]): void {
  const { files, definition, secrets } = step.run;
  try {
    makeIgnoredFolder(files.logs);
    writeAtomically(
      join(files.logs, 'HANDOFF.md'),
      shielded(
        `# ${definition.name}: ${status.state}\n\n<!-- ralph v1: the closing summary -->\n\n${secrets.redact(`${oneLine(status.reason, 2000)}\n\n${handoff.join('\n')}`)}\n`,
      ),
    );
  } catch {
    // The event below holds the same text.
  }
  step.emit(key, { type: 'ended', status, handoff });
}

/** A run that is done without the tasks that a person set aside says so. */
export function reasonWithTasksLeft({ state, reason, tasks }: RunStatus): string {
  const left = withoutFollowUps(tasks)
    .filter(({ status }) => status !== 'done')
    .map(({ id }) => id);
  if (state !== 'done' || left.length === 0) return reason;
  return reason
    .replace(/^(the target is reached|gains have stopped)/, 'every task is done')
    .replace(
      /^(every (?:task is done|component is merged))( except .*?, which a person set aside)?/,
      `$1 except ${listSome(left)}, which a person set aside`,
    );
}

/** A run that is done while its test command is red says so, and is not verified. */
function withAcceptedFailures(
  { run, snapshot }: PhaseContext,
  { state }: Pick<RunStatus, 'state'>,
  known: number,
): Partial<RunStatus> {
  const { options, learned, child, job } = run.definition;
  const isNamed = learned.startTests !== null;
  const isStillRed = isNamed ? known > 0 : learned.isRedAtStart && !snapshot.checks.suite.green && !job.build;
  if (state !== 'done' || child || !options.acceptKnownFailures || !isStillRed) return {};
  return {
    verified: false,
    reason: `every task is done, and the final checks passed but for ${isNamed ? count(known, 'known failure') : 'the test command, which was red before'}`,
  };
}

/** Brings the ledger and the plan up to date, and commits the records that are left. Gives false if nothing may land. */
export async function completeRecords(context: PhaseContext, state: RunState, key: string): Promise<boolean> {
  const { run, snapshot } = context;
  const { definition } = run;
  const { line } = snapshot;
  if (definition.job.build) await gatherRecords(run);
  if (!definition.child) run.ledger.sync(run.journal.calls);
  const mayLand = !definition.job.planOnly && state !== 'failed' && !(await findObstacle(context));
  // A run that is stopped while it waits for a person ends a second time.
  if (mayLand) await takeUpEdits(context);
  if (mayLand && (!definition.job.build || state === 'done')) await advance(context);
  if (hasLanded(line)) await writeTicks(context, { isEnding: true });
  if (!mayLand) return false;
  const isDue = ticksDue(snapshot.tasks).length > 0 || (state === 'done' && run.journal.calls.length > 0);
  // A pull request under review gets no more commits of records.
  if (isDue && !snapshot.following && (!definition.child || state === 'done'))
    await commitRecords(context, `records-${key}`);
  if (!definition.job.build) await keepUnlanded(context);
  // From now on, a person who takes a tick out has the task done again.
  if (hasLanded(line) && (!run.plan || (await mayWrite(run, run.plan.path))))
    for (const [, done] of tasksWith(snapshot.tasks, 'done')) done.isTickDue = false;
  return true;
}

/** Keeps what exists only in the checkouts, and gives those back that the run does not need while it rests. */
export async function putAway(context: PhaseContext, isDone: boolean): Promise<string[]> {
  const { run, snapshot } = context;
  const { child, job, start } = run.definition;
  const isInFolder = !child && hasLanded(snapshot.line) && (await isCheckedOut(run.repo, start.ref));
  keepOutputs(run, snapshot.outputs, isInFolder && (isDone || snapshot.current === null));
  const isOver = isDone || job.planOnly || job.build !== null;
  if (isOver) saveAside(run);
  if (isOver) await settle(context);
  else await leaveWork(context);
  await releaseClones(run, isOver ? ['work', 'trial', 'proof', 'fresh'] : ['trial', 'proof', 'fresh']);
  if (run.options.inPlace) rmSync(join(run.definition.workdir, SCRATCH), { recursive: true, force: true });
  const kept = isDone && componentsOf(run.definition).length > 0 ? await deleteMergedBranches(run) : [];
  return kept.map((branch) => `Kept the branch ${branch}, which has commits that were not merged`);
}
