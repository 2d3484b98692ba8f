import { existsSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { BuildState } from '../../core/build.ts';
import { subjectOf, withoutEffects } from '../../core/commit-message.ts';
import { messageOf } from '../../core/errors.ts';
import type { LoopState } from '../../core/state.ts';
import type { RunStatus } from '../../core/status.ts';
import { type TaskTable, toTaskSummary } from '../../core/task.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import { referenceOf } from '../../plan/trackers/index.ts';
import { messagesFor } from '../../project/rehearsal.ts';
import { removeFinishedWorktrees } from '../../project/removal.ts';
import { briefingOf } from '../../store/briefing.ts';
import { wrongBranch } from '../../store/checkout.ts';
import { branchOf, trackerFiles } from '../../store/definition.ts';
import { writeFacts } from '../../store/facts.ts';
import { recordFiles } from '../../store/files.ts';
import { privateCheckoutOf, proofBuildOf } from '../../store/home.ts';
import { runStatusSchema, taskTableSchema } from '../../store/schemas.ts';
import { shielded } from '../../store/shield.ts';
import { backlogOf, tasksToShow } from '../../store/tasks.ts';
import { knownFailuresOf } from '../../store/tests.ts';
import { viewOf } from '../../store/view.ts';
import { isInside } from '../../system/disk/paths.ts';
import { removeIfEmpty } from '../../system/disk/remove.ts';
import { makeIgnoredFolder, writeAtomically } from '../../system/disk/write.ts';
import { discardPrivateCheckout } from '../../system/git/private-checkout.ts';
import { commitThroughHooks } from '../records/commit-hooks.ts';
import { gatherEvidence, gatherRecords } from '../records/gather.ts';
import { openPullRequest } from '../records/github.ts';
import { handoffFor } from '../records/handoff.ts';
import { choreCommit } from '../records/message.ts';
import { notify } from '../records/notify.ts';
import { settleStopFile } from '../records/stop-file.ts';
import type { PhaseContext } from './context.ts';
import { followDecisions } from './decided.ts';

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
  const { run, step, facts } = context;
  const { definition } = run;
  facts.state = state;
  followDecisions(context);
  if (definition.job.build) Object.assign(facts, gatherEvidence(run));
  const knownFailures = knownFailuresOf(run, facts);
  writeFacts(run.home, definition, facts);
  const { status, handoff, tasks } = await step.once(`ending-${key}`, endingReportSchema, async () => {
    const tasks = tasksToShow(run, facts, brief.components);
    const status: RunStatus = {
      ...brief,
      ...withAcceptedFailures(context, brief, knownFailures.length),
      costUsd: run.spending.costUsd,
      tasks: (tasks ?? []).map(toTaskSummary),
    };
    status.reason = reasonWithTasksLeft(status);
    // On a full disk, or in a workspace that is gone, the ending must still be written to the journal.
    const tolerate = (error: unknown): string[] => [
      `The records could not be completed: ${oneLine(messageOf(error), 400)}`,
    ];
    const extra = await completeRecords(context, status, key).catch(tolerate);
    const plan = tasks && (facts.planned || definition.job.request === null) ? (run.plan?.read() ?? null) : null;
    const { warnings } = viewOf(run.home, definition);
    const briefing = briefingOf(run, { facts, status, tasks: tasks ?? [], warnings });
    const known = { tasks: tasks ?? [], plan, briefing };
    const handoff = definition.child ? [] : await handoffFor(run, facts, status, known).catch(tolerate);
    return { status, handoff: [...extra, ...handoff], tasks: backlogOf(tasks ?? [], step.shape).tasks };
  });
  // After a failure, `resume` repeats the step, which may be using the checkout.
  if (status.state !== 'failed' && existsSync(run.workspace.repo.info.root))
    await discardPrivateCheckout(run.workspace.repo, privateCheckoutOf(run.directory));
  if (status.state === 'done' && !definition.child) {
    const kept = await step.once(`kept-${key}`, z.array(z.string()), () =>
      removeFinishedWorktrees(run.home, definition, (text) => run.warn(text)),
    );
    handoff.splice(-1, 0, ...kept);
  }
  if (status.state === 'done') await rm(proofBuildOf(run.directory), { recursive: true, force: true });
  if (!definition.child) {
    const briefing = briefingOf(run, {
      facts,
      status,
      tasks: tasksToShow(run, facts, status.components) ?? [],
      warnings: viewOf(run.home, definition).warnings,
    });
    await notify(
      step,
      { ...briefing, ...status, knownFailures, freshCheckout: facts.freshCheckout?.state ?? null, handoff },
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
    if (run.files.areLocal) removeScratch(run.files.scratch);
    step.emit(key, { type: 'ended', status, handoff });
  }
  const { costUsd, reason, verified } = status;
  return { tasks, costUsd, more: { reason, verified, freshCheckout: facts.freshCheckout?.state ?? null } };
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
  { run, facts }: PhaseContext,
  { state }: Pick<RunStatus, 'state'>,
  known: number,
): Partial<RunStatus> {
  const { options, learned, child, job } = run.definition;
  const isNamed = learned.startTests !== null;
  const isStillRed = isNamed ? known > 0 : learned.isRedAtStart && !facts.suite.green && !job.build;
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
  const { run, workspace, step, facts } = context;
  const { definition } = run;
  const { repo } = workspace;
  if (status.state !== 'running' && status.state !== 'waiting')
    settleStopFile(run, { state: status.state, reason: status.reason });
  if (definition.child) return [];
  // On another branch the records are that branch's. The next ending catches up.
  if (await wrongBranch(definition, repo)) return [];
  if (definition.job.build) gatherRecords(run);
  run.ledger.sync(run.journal.calls);
  if (status.state !== 'done' || definition.job.planOnly || repo.info.kind === 'shadow') return [];

  // Calls after the last task, such as a judge's, and a build's records have not been committed yet.
  const plans = [
    ...(definition.job.build?.components ?? []).flatMap(({ plan }) => plan ?? []),
    ...trackerFiles(definition),
  ];
  const records = [...recordFiles(run.files), ...plans].filter((path) => isInside(repo.info.root, path));
  const dirty =
    records.length > 0 &&
    run.journal.calls.length > 0 &&
    (await repo.git([
      'status',
      '--porcelain',
      '--untracked-files=all',
      '--',
      ...records.map((path) => repo.path(path)),
    ]));
  const messages = messagesFor(
    definition,
    choreCommit('records', 'record the progress and costs of the run', { Run: definition.key }),
  );
  const committed =
    dirty &&
    (await commitThroughHooks(step, workspace, {
      name: `records-${key}`,
      messages,
      head: await repo.head(),
      paths: [],
      plans,
    }));
  if (committed && 'failure' in committed)
    run.warn(
      `the loop's own files could not be committed: ${committed.obstacle ?? oneLine(committed.failure.slice(-600), 600)}`,
    );
  const perRun = run.options.pr === 'run' || (run.options.pr && definition.job.build);
  if (!perRun || (await repo.head()).sha === definition.start.sha) return [];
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
  const closes = facts.added.flatMap((task) =>
    referenceOf(task) && task.status === 'done' ? [`\nCloses ${referenceOf(task)}`] : [],
  );
  const body = `${status.reason}.\n\n${done.join('\n')}${closes.length > 0 ? '\n' : ''}${closes.join('')}`;
  const url = await openPullRequest(step, workspace, {
    branch: branchOf(definition),
    previous: facts.lastPullRequest,
    title,
    body,
  });
  return url ? [`Pull request: ${url}`] : [];
}

/** It holds only what the engine wrote for a call, and the manifest that has been read. */
function removeScratch(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  removeIfEmpty(dirname(folder));
}
