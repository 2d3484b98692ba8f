import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { endAllServices } from '../../checkouts/services.ts';
import type { BuildState } from '../../core/build.ts';
import { subjectOf, withoutEffects } from '../../core/commit-message.ts';
import { messageOf } from '../../core/errors.ts';
import type { LoopState } from '../../core/state.ts';
import type { RunStatus } from '../../core/status.ts';
import { type TaskTable, toTaskSummary } from '../../core/task.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import { referenceOf } from '../../plan/trackers/index.ts';
import { briefingOf } from '../../store/briefing.ts';
import { branchOf, landingBranch } from '../../store/definition.ts';
import { SCRATCH } from '../../store/files.ts';
import { goalOf, metricStatus } from '../../store/metric.ts';
import { runStatusSchema, taskTableSchema } from '../../store/schemas.ts';
import { shielded } from '../../store/shield.ts';
import { writeSnapshot } from '../../store/snapshot.ts';
import { tasksWith, ticksDue } from '../../store/task-state.ts';
import { backlogOf, tasksToShow } from '../../store/tasks.ts';
import { knownFailuresOf } from '../../store/tests.ts';
import { viewOf } from '../../store/view.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import { isCheckedOut } from '../../system/git/landing/refs.ts';
import { advance, hasLanded, keepUnlanded } from '../land/line.ts';
import { commitRecords } from '../land/records.ts';
import { followDecisions } from '../phases/decided.ts';
import { keepOutputs, saveAside } from '../produce/outputs.ts';
import { writeTicks } from '../records/backlog.ts';
import { openPullRequest } from '../records/github.ts';
import { choreCommit } from '../records/message.ts';
import { releaseClones } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { findObstacle, mayWrite, settle } from '../step/folder.ts';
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
  const knownFailures = knownFailuresOf(run, snapshot.checks);
  writeSnapshot(run.home, definition, snapshot);
  const { status, handoff, tasks } = await step.once(`ending-${key}`, endingReportSchema, async () => {
    const tasks = tasksToShow(run, snapshot, brief.components);
    const status: RunStatus = {
      ...brief,
      ...withAcceptedFailures(context, brief, knownFailures.length),
      costUsd: run.spending.costUsd,
      tasks: (tasks ?? []).map(toTaskSummary),
    };
    status.reason = reasonWithTasksLeft(status);
    const goal = status.state === 'done' && status.tasks.every((task) => task.status === 'done') && goalOf(definition);
    if (goal)
      status.reason = status.reason.replace(
        'every task is done',
        goal.target === null ? 'gains have stopped' : 'the target is reached',
      );
    // On a full disk, or in a folder that is gone, the ending must still be written to the journal.
    const tolerate = (error: unknown): string[] => [
      `The records could not be completed: ${oneLine(messageOf(error), 400)}`,
    ];
    const extra = await completeRecords(context, status, key).catch(tolerate);
    // After a failure, `resume` repeats the step, which may be using the checkouts.
    if (status.state !== 'failed') extra.push(...(await putAway(context, status.state === 'done').catch(tolerate)));
    writeSnapshot(run.home, definition, snapshot);
    const plan =
      tasks && (snapshot.planning.isPlanned || definition.job.request === null) ? (run.plan?.read() ?? null) : null;
    const { warnings } = viewOf(run.home, definition);
    const briefing = briefingOf(run, { snapshot, status, tasks: tasks ?? [], warnings });
    const known = { tasks: tasks ?? [], plan, briefing };
    const handoff = definition.child ? [] : await handoffFor(run, snapshot, status, known).catch(tolerate);
    return { status, handoff: [...extra, ...handoff], tasks: backlogOf(tasks ?? [], step.shape).tasks };
  });
  if (!definition.child) {
    const briefing = briefingOf(run, {
      snapshot,
      status,
      tasks: tasksToShow(run, snapshot, status.components) ?? [],
      warnings: viewOf(run.home, definition).warnings,
    });
    await notify(
      step,
      {
        ...briefing,
        ...status,
        knownFailures,
        branch: landingBranch(definition),
        metric: metricStatus(definition, snapshot.metric),
        freshCheckout: snapshot.checks.fresh?.state ?? null,
        handoff,
      },
      key,
    );
    try {
      makeIgnoredFolder(run.files.logs);
      writeAtomically(
        join(run.files.logs, 'HANDOFF.md'),
        shielded(
          `# ${definition.name}: ${status.state}\n\n<!-- ralph v1: the closing summary -->\n\n${run.secrets.redact(`${oneLine(status.reason, 2000)}\n\n${handoff.join('\n')}`)}\n`,
        ),
      );
    } catch {
      // The event below holds the same text.
    }

    step.emit(key, { type: 'ended', status, handoff });
  }
  const { costUsd, reason, verified } = status;
  return { tasks, costUsd, more: { reason, verified, freshCheckout: snapshot.checks.fresh?.state ?? null } };
}

/** A run that is done without the tasks that a person set aside says so. */
function reasonWithTasksLeft({ state, reason, tasks }: RunStatus): string {
  const left = tasks.filter(({ id, status }) => status !== 'done' && !/-F\d+$/.test(id)).map(({ id }) => id);
  if (state !== 'done' || left.length === 0) return reason;
  return reason.replace(
    /^every (task is done|component is merged)/,
    `$& except ${listSome(left)}, which a person set aside`,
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

/**
 * Brings the ledger up to date, commits the records that are left and opens the run's pull request. Gives lines for
 * the handoff.
 */
async function completeRecords(context: PhaseContext, status: RunStatus, key: string): Promise<string[]> {
  const { run, step, snapshot } = context;
  const { definition } = run;
  const { line } = snapshot;
  if (status.state !== 'running' && status.state !== 'waiting')
    settleStopFile(run, { state: status.state, reason: status.reason });
  if (definition.job.build) await gatherRecords(run);
  if (!definition.child) run.ledger.sync(run.journal.calls);
  const mayLand = !definition.job.planOnly && status.state !== 'failed' && !(await findObstacle(context));
  // A run that is stopped while it waits for a person ends a second time.
  if (mayLand) await takeUpEdits(context);
  if (mayLand && (!definition.job.build || status.state === 'done')) await advance(context);
  if (hasLanded(line)) await writeTicks(context, { isEnding: true });
  if (!mayLand) return [];
  const isDue = ticksDue(snapshot.tasks).length > 0 || (status.state === 'done' && run.journal.calls.length > 0);
  if (isDue && (!definition.child || status.state === 'done')) await commitRecords(context, `records-${key}`);
  if (!definition.job.build) await keepUnlanded(context);
  // From now on, a person who takes a tick out has the task done again.
  if (hasLanded(line) && (!run.plan || (await mayWrite(run, run.plan.path))))
    for (const [, done] of tasksWith(snapshot.tasks, 'done')) done.isTickDue = false;
  if (status.state !== 'done' || definition.child) return [];

  const perRun = run.options.pr === 'run' || (run.options.pr && definition.job.build);
  if (!perRun || line.tip === definition.start.sha) return [];
  const done = status.tasks
    .filter((task) => task.status === 'done')
    .slice(0, 200)
    .map(({ id, title }) => `- ${id}: \`${oneLine(title).replaceAll('`', "'")}\``);
  const [only] = status.tasks.length === 1 ? status.tasks : [];
  const whole = {
    ...choreCommit(
      'run',
      (only && (definition.job.tracker ? withoutEffects(only.title) : only.title)) ??
        `finish ${status.tasks.length} tasks (${definition.name})`,
    ),
    type: null,
  };
  const title = subjectOf(whole, definition.learned.convention);
  // A squash merge keeps only these words of the commits'.
  const closes = snapshot.added.flatMap((task) =>
    referenceOf(task) && task.status === 'done' ? [`\nCloses ${referenceOf(task)}`] : [],
  );
  const body = `${status.reason}.\n\n${done.join('\n')}${closes.length > 0 ? '\n' : ''}${closes.join('')}`;
  const url = await openPullRequest(step, line.tip, {
    branch: branchOf(definition),
    previous: snapshot.lastPullRequest,
    title,
    body,
  });
  return url ? [`Pull request: ${url}`] : [];
}

/** Keeps what exists only in the checkouts, and gives those back that the run does not need while it rests. */
async function putAway(context: PhaseContext, isDone: boolean): Promise<string[]> {
  const { run, snapshot } = context;
  const { child, job, start } = run.definition;
  const isInFolder = !child && hasLanded(snapshot.line) && (await isCheckedOut(run.repo, start.ref));
  keepOutputs(run, snapshot.outputs, isInFolder && (isDone || snapshot.current === null));
  const isOver = isDone || job.planOnly || job.build !== null;
  if (isOver) saveAside(run);
  if (isOver) await settle(context);
  else await leaveWork(context);
  await releaseClones(run, isOver ? ['work', 'trial', 'fresh'] : ['trial', 'fresh']);
  if (run.options.inPlace) rmSync(join(run.definition.workdir, SCRATCH), { recursive: true, force: true });
  const kept = isDone && job.build ? await deleteMergedBranches(run) : [];
  return kept.map((branch) => `Kept the branch ${branch}, which has commits that were not merged`);
}
