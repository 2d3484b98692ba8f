import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { unlessRefused } from '../../core/errors.ts';
import { candidatesIn } from '../../core/options/candidates.ts';
import { DEFAULT_PARALLEL } from '../../core/options/compose.ts';
import { childOptions } from '../../core/options/options.ts';
import type { Limits } from '../../core/policy/state.ts';
import { isOpen } from '../../core/tasks/task.ts';
import type { Occasion, OpenedRun } from '../../core/temporal/input.ts';
import { isDataFile } from '../../plan/formats/index.ts';
import type { PlanFile } from '../../plan/index.ts';
import { pendingAmendment } from '../../store/amendment.ts';
import { skippedOf } from '../../store/decisions.ts';
import { isQueued, readDefinition } from '../../store/definition.ts';
import { HALT_FILE, stepDirectory } from '../../store/home.ts';
import { unseenNotes } from '../../store/notes.ts';
import { writeSnapshot } from '../../store/snapshot.ts';
import { tasksWith, updateTask } from '../../store/task-state.ts';
import { backlogOf, tasksToShow } from '../../store/tasks.ts';
import { isDirectory } from '../../system/disk/files.ts';
import { expireFailedCommands } from '../checks/command.ts';
import { takeUpEdits } from '../ending/pause.ts';
import { followTestCommand } from '../records/backlog.ts';
import type { PhaseContext } from '../step/context.ts';
import { mayWrite } from '../step/folder.ts';
import type { Run } from '../step/run.ts';
import { clearStopFile } from '../step/stop-file.ts';

/** Tells a workflow its limits and tasks. */
export async function open(
  context: PhaseContext,
  occasion: Occasion,
  key: string,
): Promise<Omit<OpenedRun, 'searchAttributes' | 'heartbeatMs'>> {
  const { run, step, snapshot } = context;
  refreshOptions(run);
  const { definition, options } = run;
  const amendment = pendingAmendment(run, snapshot);
  if (occasion !== 'continued') {
    const resumed = snapshot.workflow !== null;
    // The STOP file may be for another run, which is at work in the folder.
    if (!isQueued(definition) && (amendment?.kind ?? 'redo') === 'redo') clearStopFile(run, resumed);
    // A build whose history was lost numbers its steps again, and must not find what the old ones cached.
    if (definition.job.build) rmSync(join(run.directory, 'steps'), { recursive: true, force: true });
    else if (snapshot.workflow) reopenStep(stepDirectory(run.directory, snapshot.workflow.serial));
    // Only `resume` retries the tasks that were given up. A decision on one task does not.
    for (const [task] of occasion === 'started' && !amendment ? tasksWith(snapshot.tasks, 'blocked') : [])
      updateTask(snapshot.tasks, task, { blocked: undefined });

    if (resumed && !definition.job.build) await takeUpEdits(context);
    if (resumed && !definition.job.build && !amendment) dropObsoleteRepairs(context);
    writeSnapshot(run.home, definition, snapshot);
    step.emit(key, { type: 'started', resumed: resumed && !amendment });
  }
  const { maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay } =
    options;
  const limits: Limits = {
    ...{ maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay },
    candidates: candidatesIn(options.candidates).length,
    followsPullRequest: Boolean(options.followPr) && !definition.job.planOnly,
    hasStrongModel: Boolean(options.strongModel),
    hasFallback: Boolean(options.fallbackAgent),
    hasReviewAgent: Boolean(options.reviewAgent && options.reviewAgent !== options.agent),
    canReplan: !definition.child && run.plan !== null && mayWriteAnew(run.plan) && (await mayWrite(run, run.plan.path)),
  };
  return {
    name: definition.child?.component ?? definition.name,
    limits,
    parallel: options.parallel ?? DEFAULT_PARALLEL,
    isComponent: definition.child !== null,
    hasNote:
      occasion !== 'continued' && !definition.job.build && unseenNotes(run.home, definition, snapshot.heard).length > 0,
    skipped: definition.job.build ? [...skippedOf(run)] : [],
    needsPlan: definition.job.request !== null,
    isQueued: isQueued(definition),
    hasAmendment: amendment !== null,
    onlyReviews: definition.job.reviewSince !== null,
    saved: occasion === 'continued' ? null : snapshot.workflow,
    // A plan that cannot be read is for Analyze to escalate.
    ...backlogOf(tasksToShow(run, snapshot) ?? [], step.shape),
  };
}

/** An ending uses the folder of the step that comes next, and `stop --now` may have halted it. */
function reopenStep(folder: string): void {
  rmSync(join(folder, HALT_FILE), { force: true });
  expireFailedCommands(folder);
}

/** A plan that is still to be written, or that a person is mending, goes by its kind of file. */
function mayWriteAnew(plan: PlanFile): boolean {
  return unlessRefused(() => plan.read().form !== 'foreign') ?? (!isDataFile(plan.path) && !isDirectory(plan.path));
}

/** If only such repairs were left, the final checks are due, which no cap on iterations stands in the way of. */
function dropObsoleteRepairs(context: PhaseContext): void {
  const { run, snapshot } = context;
  const before = snapshot.added.length;
  // Gates that cannot be read are for Analyze to escalate.
  unlessRefused(() => followTestCommand(context));
  const isFinished = snapshot.added.length < before && tasksToShow(run, snapshot)?.every((task) => !isOpen(task));
  if (isFinished && snapshot.workflow && 'due' in snapshot.workflow)
    snapshot.workflow.due = [{ kind: 'checkpoint', final: true }];
}

function refreshOptions(run: Run): void {
  const definition = readDefinition(run.home, run.definition.key);
  if (definition.child) {
    const build = readDefinition(run.home, definition.child.build);
    Object.assign(definition, { given: build.given, options: childOptions(build.options) });
  }
  run.redefine(definition);
}
