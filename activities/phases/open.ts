import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_PARALLEL } from '../../core/compose.ts';
import { UsageError } from '../../core/errors.ts';
import type { Occasion, OpenedRun } from '../../core/input.ts';
import { childOptions } from '../../core/options.ts';
import type { Limits } from '../../core/state.ts';
import { isActive } from '../../core/status.ts';
import { isOpen } from '../../core/task.ts';
import { listSome } from '../../core/text.ts';
import { isDataFile } from '../../plan/formats/index.ts';
import type { PlanFile } from '../../plan/index.ts';
import { wrongBranch } from '../../store/checkout.ts';
import { copiesOf } from '../../store/copies.ts';
import { skippedOf } from '../../store/decisions.ts';
import { readDefinition } from '../../store/definition.ts';
import { writeFacts } from '../../store/facts.ts';
import { HALT_FILE, stepDirectory } from '../../store/home.ts';
import { unseenNotes } from '../../store/notes.ts';
import { StoredRun } from '../../store/runs.ts';
import { backlogOf, tasksToShow } from '../../store/tasks.ts';
import { personsChanges } from '../../store/touched.ts';
import { isDirectory } from '../../system/disk/files.ts';
import { expireFailedCommands } from '../checks/command.ts';
import { clearStopFile } from '../records/stop-file.ts';
import type { Run } from '../step/run.ts';
import { followTestCommand } from './backlog.ts';
import type { PhaseContext } from './context.ts';
import { rereadStoredTasks } from './reread.ts';

/** Tells a workflow its limits and tasks. */
export async function open(
  context: PhaseContext,
  occasion: Occasion,
  key: string,
): Promise<Omit<OpenedRun, 'searchAttributes' | 'heartbeatMs'>> {
  const { run, step, facts } = context;
  refreshOptions(run);
  const { definition, options } = run;
  if (occasion !== 'continued') {
    const resumed = facts.state !== null;
    clearStopFile(run, resumed);
    // A build whose history was lost numbers its steps again, and must not find what the old ones cached.
    if (definition.job.build) rmSync(join(run.directory, 'steps'), { recursive: true, force: true });
    else if (facts.state) reopenStep(stepDirectory(run.directory, facts.state.serial));
    // A decision on one task buys the others no fresh attempts.
    if (occasion === 'started') facts.blocked = {};
    if (resumed && !definition.job.build) rereadStoredTasks(context);
    if (resumed && !definition.job.build) await takeUpEdits(context);
    if (resumed && !definition.job.build) dropObsoleteRepairs(context);
    writeFacts(run.home, definition, facts);
    step.emit(key, { type: 'started', resumed });
  }
  const { maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay } =
    options;
  const limits: Limits = {
    ...{ maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay },
    hasStrongModel: Boolean(options.strongModel),
    hasFallback: Boolean(options.fallbackAgent),
    hasReviewAgent: Boolean(options.reviewAgent && options.reviewAgent !== options.agent),
    canReplan: !definition.child && mayWriteAnew(run.plan),
  };
  return {
    name: definition.child?.component ?? definition.name,
    limits,
    parallel: options.parallel ?? DEFAULT_PARALLEL,
    isComponent: definition.child !== null,
    hasNote: occasion !== 'continued' && !definition.job.build && unseenNotes(run.home, definition, facts).length > 0,
    skipped: definition.job.build ? [...skippedOf(run)] : [],
    needsPlan: definition.job.request !== null,
    onlyReviews: definition.job.reviewSince !== null,
    saved: occasion === 'started' ? facts.state : null,
    // A plan that cannot be read is for Analyze to escalate.
    ...backlogOf(tasksToShow(run, facts) ?? [], step.shape),
  };
}

/** An ending uses the folder of the step that comes next, and `stop --now` may have halted it. */
function reopenStep(folder: string): void {
  rmSync(join(folder, HALT_FILE), { force: true });
  expireFailedCommands(folder);
}

/** A plan that is still to be written, or that a person is mending, goes by its kind of file. */
function mayWriteAnew(plan: PlanFile | null): boolean {
  try {
    return plan !== null && plan.read().form !== 'foreign';
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return plan !== null && !isDataFile(plan.path) && !isDirectory(plan.path);
  }
}

/** If only such repairs were left, the final checks are due, which no cap on iterations stands in the way of. */
function dropObsoleteRepairs(context: PhaseContext): void {
  const { run, facts } = context;
  const before = facts.added.length;
  try {
    followTestCommand(context);
  } catch (error) {
    // Gates that cannot be read are for Analyze to escalate.
    if (!(error instanceof UsageError)) throw error;
  }
  const isFinished = facts.added.length < before && tasksToShow(run, facts)?.every((task) => !isOpen(task));
  if (isFinished && facts.state && 'due' in facts.state) facts.state.due = [{ kind: 'checkpoint', final: true }];
}

function refreshOptions(run: Run): void {
  const definition = readDefinition(run.home, run.definition.key);
  if (definition.child) {
    const build = readDefinition(run.home, definition.child.build);
    Object.assign(definition, { given: build.given, options: childOptions(build.options) });
  }
  run.redefine(definition);
}

/**
 * A person who edits tracked files and then resumes a run that had ended or escalated hands the edits over. After a
 * crash they have handed over nothing.
 */
async function takeUpEdits(context: PhaseContext): Promise<void> {
  const { run, facts } = context;
  const { repo, tree } = run.workspace;
  if (isActive(new StoredRun(run.home, run.definition).state()) || (await wrongBranch(run.definition, repo))) return;
  const changes = await tree.changes((await repo.head()).sha, await tree.snapshot());
  // A file that the engine has put back may differ from HEAD for that reason, and not by a person's edit.
  const putBack = new Set(copiesOf(run.home, run.definition.key).flatMap(({ files }) => files.map(({ path }) => path)));
  const edited = personsChanges(run.workspace, run.files, { ...facts, handedOver: [] }, changes).filter(
    ({ path, before }) => before && !putBack.has(path),
  );
  facts.handedOver = edited.map(({ path }) => path);
  if (edited.length > 0)
    run.warn(`your edits to ${listSome(facts.handedOver)}, made while the run was paused, join its next commit`);
}
