import { z } from 'zod';
import { distinct } from '../../core/lists.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import type { Checkpoint } from '../../core/status/outcomes.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { isOpen } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { skippedOf } from '../../store/decisions.ts';
import { taskSchema } from '../../store/schemas.ts';
import type { Line } from '../../store/snapshot-sections.ts';
import { updateTask } from '../../store/task-state.ts';
import { backlogOf, currentTasks, tasksToShow } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { explainRed } from '../checks/explain.ts';
import { advance, branchTip, hasLanded } from '../land/line.ts';
import { addFindingTasks, addTask, backlog, followTestCommand, REPAIR_KEY, reopen } from '../records/backlog.ts';
import { deployBlocker } from '../records/github.ts';
import { syncTracker, trackerWait } from '../records/tracked.ts';
import type { PhaseContext } from '../step/context.ts';
import { findObstacle, findOtherPlan } from '../step/folder.ts';
import { checkCommit, commandsIn } from '../verify/final-checks.ts';
import { checkFreshCheckout } from '../verify/fresh-checkout.ts';
import { needsFinalReview } from './branch-review.ts';
import { followDecisions } from './decided.ts';
import { confirmTarget } from './goal.ts';
import { tiersOf } from './holdout.ts';

const finishedTasksSchema = z.array(taskSchema.pick({ key: true, id: true, validation: true })).nullable();

/** At the end of a phase or of the run, runs the checks of every finished task, the gates and the suite on the last commit. */
export async function checkpoint(context: PhaseContext, final: boolean): Promise<Checkpoint> {
  const { run, step, snapshot } = context;
  const { line, checks } = snapshot;
  const { child, job, learned } = run.definition;
  snapshot.attempt = null;
  const askPerson = (reason: string): Checkpoint => ({
    kind: 'halt',
    ending: { state: 'escalated', reason: oneLine(reason, 1000) },
    ...backlogOf(tasksToShow(run, snapshot) ?? [], step.shape),
  });
  const again = (): Checkpoint => ({ kind: 'interrupted', ...backlog(context) });
  const obstacle = (await findOtherPlan(context)) ?? (await findObstacle(context));
  if (obstacle) return askPerson(obstacle);
  followDecisions(context);
  await advance(context, { checks: true, waits: final });
  if (final) await syncTracker(context);
  if (final) addFindingTasks(context);
  const isFinished = final && !currentTasks(context).some(isOpen);
  if (step.isInterrupted()) return again();
  // The branch has moved once more, so the next step tries again.
  if (isFinished && !hasLanded(line))
    return isStuck(line, await branchTip(run)) ? askPerson(line.obstacle?.why ?? '') : again();
  const wait = isFinished && trackerWait(context);
  if (wait) return 'ms' in wait ? { kind: 'wait', ...wait, ...backlog(context) } : askPerson(wait.reason);
  followTestCommand(context);
  // On a repeat the plan may already show the tasks that this step reopened.
  const finished = await step.once('finished', finishedTasksSchema, () =>
    final && !isFinished
      ? null
      : currentTasks(context)
          .filter((task) => task.status === 'done' && task.validation && !task.followUpOf)
          .map(({ key, id, validation }) => ({ key, id, validation })),
  );
  if (!finished) return { kind: 'reopened', keys: [], ...backlog(context) };

  // A repeated activity goes on with the commit whose checks may still be running.
  const commit = await step.once('checked', z.string(), () => line.tip);
  const { rules, results, failures, interrupted } = await checkCommit(context, 'checkpoint', commit, {
    required: distinct([...finished.map(({ validation }) => validation), ...(final ? job.checks : [])]),
    // The integration pass is where a build's test command must be green. A component only has to break nothing.
    needsGreenSuite: final && (!child || (child.component === INTEGRATION && child.judges)),
    onStart() {
      step.emit('section', { type: 'section', text: final ? 'Final checks' : 'Checks at the end of a phase' });
      step.emit('validate', { type: 'phase', phase: 'validate' });
    },
  });
  const failedSetup = results.find(({ isSetup }) => isSetup);
  // After a person's commit the checks are still due, on the new commit.
  const hasMoved = async (): Promise<boolean> =>
    commit !== line.tip || (hasLanded(line) && ((await branchTip(run)) ?? commit) !== commit);
  if (interrupted || (await hasMoved())) return again();
  if (failedSetup?.breaks) return askPerson(failedSetup.breaks);
  const skipped = skippedOf(run);
  // A test command that has never been green may be red for want of what a person has set aside.
  const isExpected = ({ command, breaks }: CheckResult): boolean =>
    command === rules.suite &&
    !breaks &&
    !checks.suite.green &&
    !rules.required.includes(command) &&
    currentTasks(context).some(isSetAside);
  const red = failures.filter((one) => !skipped.has(REPAIR_KEY + digest(one.command)) && !isExpected(one));
  const keys: string[] = [];
  for (const result of red) keys.push(await reopenFor(context, result, finished));
  if (red.length > 0) return { kind: 'reopened', keys, ...backlog(context) };
  const unmet = final ? await confirmTarget(context, commit) : null;
  if (step.isInterrupted()) return again();
  if (typeof unmet === 'string') return askPerson(unmet);
  if (unmet) return { kind: 'reopened', keys: [unmet.key], ...backlog(context) };
  const fresh = final && !failures.some(isExpected) ? await checkFreshCheckout(context, rules) : null;
  if (fresh === 'interrupted' || (await hasMoved())) return again();
  if (fresh && !skipped.has(fresh.key)) return { kind: 'reopened', keys: [fresh.key], ...backlog(context) };
  const blocker = final && (await deployBlocker(run));
  if (blocker) return askPerson(blocker);

  const saysNothing = (command: string): boolean =>
    learned.gates.includes(command) || results.some((one) => one.command === command && !one.green && !one.passed);
  const isWaived = failures.length > 0 || fresh !== null || checks.waivedGates.length > 0;
  const skipsHoldouts = snapshot.added.some(({ origin, key }) => origin === 'scenarios' && skipped.has(key));
  return {
    kind: 'green',
    checked: !isWaived && !commandsIn(rules).every(saysNothing),
    needsReview: final && needsFinalReview(context),
    tiers: final && !skipsHoldouts ? tiersOf(run) : [],
    ...backlog(context),
  };
}

function isSetAside(task: Task): boolean {
  return task.status === 'skipped' && (rulesFor(task).writtenByPerson || rulesFor(task).writtenByStranger);
}

/** Whether the obstacle is about the branch as it is now. */
function isStuck({ obstacle, landed }: Line, branch: string | null): boolean {
  return obstacle !== null && (branch ?? landed) === (obstacle.at ?? landed);
}

/** Reopens the last task that a red command checked, or adds a task for a command that is no task's. */
async function reopenFor(
  context: PhaseContext,
  result: CheckResult,
  finished: readonly Pick<Task, 'key' | 'id' | 'validation'>[],
): Promise<string> {
  const { step, snapshot } = context;
  const { command } = result;
  const owner = finished.findLast(({ validation }) => validation === command);
  const key = owner?.key ?? REPAIR_KEY + digest(command);
  if (owner) {
    await reopen(context, [key]);
    step.logDecision(`reopened/${owner.id}`, `reopened ${owner.id}: its check is red again`);
  } else
    addTask(context, { origin: 'repair', key, title: `Make \`${oneLine(command, 120)}\` pass`, validation: command });
  const feedback = `${owner ? 'This task was done, and has been reopened. ' : ''}${explainRed(result)}`;
  updateTask(snapshot.tasks, key, { feedback, failedBeforeWork: true });
  return key;
}
