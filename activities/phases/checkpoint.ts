import * as z from 'zod';
import { INTEGRATION } from '../../core/build.ts';
import { distinct } from '../../core/lists.ts';
import type { Checkpoint } from '../../core/outcomes.ts';
import { isOpen, type Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { commandsOf } from '../../project/commands.ts';
import { readsAnyText } from '../../project/survey/behind.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { skippedOf } from '../../store/decisions.ts';
import { inputFiles } from '../../store/files.ts';
import { taskSchema } from '../../store/schemas.ts';
import { backlogOf, currentTasks, tasksToShow } from '../../store/tasks.ts';
import { personsChanges } from '../../store/touched.ts';
import { digest } from '../../system/disk/digest.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { snapshotForChecks } from '../checks/aside.ts';
import { askAboutChanges } from '../checks/beside-person.ts';
import { explainRed } from '../checks/explain.ts';
import { checkWithoutOwnFaults } from '../checks/own-files.ts';
import { deployBlocker } from '../records/github.ts';
import { findObstacle } from '../step/obstacles.ts';
import { addFindingTasks, addTask, backlog, followTestCommand, REPAIR_KEY, setDone } from './backlog.ts';
import { needsFinalReview } from './branch-review.ts';
import type { PhaseContext } from './context.ts';
import { followDecisions } from './decided.ts';
import { noteResults, refreshBaseline } from './evidence.ts';
import { type FinalRules, finalChecker, isFailure, judgeFinalSuite } from './final-checks.ts';
import { checkFreshCheckout } from './fresh-checkout.ts';
import { tiersOf } from './holdout.ts';
import { park } from './parking.ts';
import { syncTracker, trackerWait } from './tracked.ts';

const finishedTasksSchema = z.array(taskSchema.pick({ key: true, id: true, validation: true })).nullable();

/**
 * At the end of a phase or of the run, runs the checks of every finished task, the gates and the suite on the last
 * commit. Each distinct command runs once, and not at all if it has just passed on that commit.
 */
export async function checkpoint(context: PhaseContext, final: boolean): Promise<Checkpoint> {
  const { run, step, facts } = context;
  facts.attempt = null;
  const askPerson = (reason: string): Checkpoint => ({
    kind: 'halt',
    ending: { state: 'escalated', reason },
    ...backlogOf(tasksToShow(run, facts) ?? [], step.shape),
  });
  const obstacle = await findObstacle(step, run.workspace.repo);
  if (obstacle) return askPerson(obstacle);
  followDecisions(context);
  if (final) await syncTracker(context);
  if (final) addFindingTasks(context);
  const wait = final && facts.tracker.trouble && !currentTasks(context).some(isOpen) && trackerWait(context);
  if (wait) return 'ms' in wait ? { kind: 'wait', ...wait, ...backlog(context) } : askPerson(wait.reason);
  followTestCommand(context);
  // On a repeat the plan may already show the tasks that this step reopened.
  const finished = await step.once('finished', finishedTasksSchema, () => {
    const tasks = currentTasks(context);
    return final && tasks.some(isOpen)
      ? null
      : tasks
          .filter((task) => task.status === 'done' && task.validation && !task.followUpOf)
          .map(({ key, id, validation }) => ({ key, id, validation }));
  });
  if (!finished) return { kind: 'reopened', keys: [], ...backlog(context) };
  await park(context, facts.current ?? 'leftover');
  const { gates, suite } = commandsOf(run.definition, facts);
  const required = distinct([
    ...finished.map(({ validation }) => validation),
    ...(final ? run.definition.job.checks : []),
  ]);
  const commands = distinct([...required, ...gates, suite]);
  // The integration pass is where a build's test command must be green. A component only has to break nothing.
  const { child } = run.definition;
  const suiteMustBeGreen =
    facts.suite.green || (final && (!child || (child.component === INTEGRATION && child.judges)));
  const rules = { required, gates, suite, suiteMustBeGreen };
  const results = await runOnLastCommit(context, final, commands, rules);
  if (results !== 'moved' && 'obstacle' in results) return askPerson(results.obstacle);
  // After a person's commit the checks are still due, on the new commit.
  if (results === 'moved' || results.some(({ interrupted }) => interrupted))
    return { kind: 'interrupted', ...backlog(context) };

  const skipped = skippedOf(run);
  const failures = results.filter((result) => isFailure(context, result, rules));
  const red = failures.filter(({ command }) => !skipped.has(REPAIR_KEY + digest(command)));
  if (red.length > 0)
    return { kind: 'reopened', keys: red.map((result) => reopen(context, result, finished)), ...backlog(context) };
  const fresh = final ? await checkFreshCheckout(context, commands, rules) : null;
  if (fresh === 'interrupted') return { kind: 'interrupted', ...backlog(context) };
  if (fresh && !skipped.has(fresh.key)) return { kind: 'reopened', keys: [fresh.key], ...backlog(context) };
  const blocker = final && (await deployBlocker(run));
  if (blocker) return askPerson(blocker);
  const saysNothing = (command: string): boolean =>
    run.definition.learned.gates.includes(command) ||
    results.some((one) => one.command === command && !one.green && !one.passed);
  const isWaived = failures.length > 0 || fresh !== null || facts.waivedGates.length > 0;
  const checked = !isWaived && !commands.every(saysNothing);
  const skipsHoldouts = facts.added.some(({ origin, key }) => origin === 'scenarios' && skipped.has(key));
  return {
    kind: 'green',
    checked,
    needsReview: final && (await needsFinalReview(context)),
    tiers: final && !skipsHoldouts ? tiersOf(run) : [],
    ...backlog(context),
  };
}

async function runOnLastCommit(
  context: PhaseContext,
  final: boolean,
  commands: readonly string[],
  rules: FinalRules,
): Promise<CheckResult[] | { obstacle: string } | 'moved'> {
  const { run, workspace, step, facts } = context;
  const head = (await workspace.repo.head()).sha;
  const known = facts.green.commit === head ? facts.green.commands : [];
  // The last task's checks ran before its records were written.
  const seesRecords = (command: string): boolean =>
    final &&
    !run.files.areLocal &&
    !run.definition.child &&
    !rules.required.includes(command) &&
    command !== rules.suite &&
    readsAnyText(command, workspace.workdir);
  const due = commands.filter((command) => !known.includes(command) || seesRecords(command));
  if (due.length === 0) return [];
  step.emit('section', { type: 'section', text: final ? 'Final checks' : 'Checks at the end of a phase' });
  step.emit('validate', { type: 'phase', phase: 'validate' });
  const start = await snapshotForChecks(step, workspace);
  const persons = personsChanges(workspace, run.files, { ...facts, handedOver: [] }, start.changes);
  const inputs = new Set(inputFiles(run.files).map((path) => workspace.repo.path(path)));
  const changes = start.changes.filter(({ path }) => isUnder(inputs, path));
  const aside = start.changes.filter((change) => !changes.includes(change) && !persons.includes(change));
  const checker = finalChecker(context, due, rules);
  const work = { ...start, changes, persons, aside, mayChange: null };
  const { results: found, needed } = await checkWithoutOwnFaults(
    step,
    workspace,
    `checkpoint${step.serial}`,
    work,
    checker,
  );
  if (needed.length > 0) return { obstacle: askAboutChanges(needed === 'unknown' ? persons : needed) };
  if ((await workspace.repo.head()).sha !== start.head) return 'moved';
  const failed = found.find((one) => one.command === rules.suite && one.breaks);
  const result =
    failed && (await refreshBaseline(context, head, failed))
      ? found.map((one) => (one === failed ? judgeFinalSuite(context, one, rules) : one))
      : found;
  if (
    !result.some(({ interrupted, breaks }) => interrupted || breaks) &&
    result.some(({ command }) => command === rules.suite)
  )
    noteResults(
      context,
      head,
      rules.suite,
      result.filter(({ command }) => !rules.required.includes(command) || command === rules.suite),
    );
  facts.green = {
    commit: head,
    commands: [...known, ...result.filter(({ green, breaks }) => green && !breaks).map(({ command }) => command)].slice(
      -200,
    ),
  };
  return result;
}

/** Reopens the last task that a red command checked, or adds a task for a command that is no task's. */
function reopen(
  context: PhaseContext,
  result: CheckResult,
  finished: readonly Pick<Task, 'key' | 'id' | 'validation'>[],
): string {
  const { step, facts } = context;
  const { command } = result;
  const owner = finished.findLast(({ validation }) => validation === command);
  const key = owner?.key ?? REPAIR_KEY + digest(command);
  if (owner) {
    setDone(context, [key], false);
    step.logDecision(`reopened/${owner.id}`, `reopened ${owner.id}: its check is red again`);
  } else
    addTask(context, { origin: 'repair', key, title: `Make \`${oneLine(command, 120)}\` pass`, validation: command });
  facts.feedback[key] = `${owner ? 'This task was done, and has been reopened. ' : ''}${explainRed(result)}`;
  facts.redAtRest = distinct([...facts.redAtRest, key]);
  return key;
}
