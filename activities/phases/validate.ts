import * as z from 'zod';
import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import type { Validation } from '../../core/outcomes.ts';
import { listSome } from '../../core/text.ts';
import { commandsOf } from '../../project/commands.ts';
import { isTestFile } from '../../project/file-kinds.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { currentTasks } from '../../store/tasks.ts';
import { checkerFor, requiredFailure, standardFor } from '../checks/attempt.ts';
import { askAboutChanges } from '../checks/beside-person.ts';
import { explainRed, explainRefusals } from '../checks/explain.ts';
import { checkWithoutOwnFaults } from '../checks/own-files.ts';
import { prove } from '../checks/proof.ts';
import { judgeSuite } from '../checks/regressions.ts';
import { type Inspection, inspectionSchema, inspectWork } from '../guards/work.ts';
import { tooManyPullRequests } from '../records/github.ts';
import { findObstacle } from '../step/obstacles.ts';
import { followCommits, noteTouched, undoWork } from './agent-work.ts';
import { attemptOf, type PhaseContext } from './context.ts';
import { adviceOnDenial, isStoppedByDenial } from './denials.ts';
import { refreshBaseline, wasSeenRed } from './evidence.ts';
import { rereadStoredTasks } from './reread.ts';

/** Judges the work by the guards first, then by the task's check, then by the gates. */
export async function validate(context: PhaseContext): Promise<Validation> {
  const { run, workspace, step, facts } = context;
  const attempt = attemptOf(context);
  rereadStoredTasks(context);
  step.emit('validate', { type: 'phase', phase: 'validate' });
  attempt.obstacle ??= (await findObstacle(step, workspace.repo)) ?? undefined;
  if (attempt.obstacle) return { kind: 'interrupted' };
  await followCommits(context);
  const rules = rulesFor(attempt.task);
  const { job, options } = run.definition;
  const inspection = await step.once('inspection', inspectionSchema, () =>
    inspectWork(workspace, {
      ...facts,
      attempt,
      files: run.files,
      tasks: currentTasks(context),
      otherChecks: [...job.checks, ...job.otherChecks],
      options,
    }),
  );
  const { head, tree, changes, worked, testChanges, drift, strays, ignored, withSecrets } = inspection;
  const findings: ValidationReport = {
    head,
    tree,
    changes,
    worked,
    testChanges,
    drift,
    changesTests: inspection.editsTests || testChanges.length > 0 || inspection.changesSetup,
    checks: [],
    steady: true,
    problem: null,
    unfinished: false,
  };
  attempt.findings = findings;
  facts.strays = strays.map(({ path }) => path);
  if (strays.length > 0) {
    run.warn(`not declared in the manifest, so left in the tree and not committed: ${listSome(facts.strays)}`);
    attempt.remarks.push(`Your manifest left out ${listSome(facts.strays)}, so the checks ran without those changes.`);
  }
  const hidden = [...ignored, ...withSecrets];
  facts.ignored = hidden;
  if (withSecrets.length > 0)
    attempt.remarks.push(
      `${listSome(withSecrets)} holds a secret, so it is not committed, and the checks run without it.`,
    );
  if (ignored.length > 0) {
    run.warn(`written by the agent but ignored by git, so in no commit: ${listSome(ignored)}`);
    attempt.remarks.push(
      `Git ignores ${listSome(ignored)}, so the checks ran without that, as they would in a fresh clone. If the work needs it, put it where git sees it, or change the ignore rule.`,
    );
  }
  if (drift.length > 0) run.warn(`drift: ${attempt.task.id} changed ${listSome(drift)}, outside its files/areas`);

  attempt.refusals = distinct([...attempt.refusals, ...inspection.refusals]);
  if (attempt.refusals.length > 0) {
    await undoWork(context, inspection.undo, 'the change was refused, and undone');
    findings.problem = explainRefusals(attempt.refusals);
    return { kind: 'red' };
  }

  if (rules.createsSuite) attempt.suite = commandsOf(run.definition).suite;
  const { persons } = inspection;
  const mayChange = worked ? new Set(changes.map(({ path }) => path)) : null;
  const work = { head, tree, changes, persons, aside: strays, hidden, mayChange };
  const { results, absorbed, needed } = await checkWithoutOwnFaults(
    step,
    workspace,
    'check',
    work,
    checkerFor(step, attempt, facts),
  );
  findings.checks = results;
  noteTouched(facts, absorbed);
  if (results.some(({ interrupted }) => interrupted)) return { kind: 'interrupted' };
  const failed = requiredFailure(attempt, results, facts.suite.green);
  if (failed?.command === attempt.suite && (await refreshBaseline(context, head, failed))) {
    const judged = judgeSuite(run, failed, await standardFor(run, attempt, facts));
    findings.checks = results.map((result) => (result === failed ? judged : result));
  }
  if (needed === 'unknown') {
    attempt.obstacle = askAboutChanges(persons);
    return { kind: 'interrupted' };
  }
  if (needed.length > 0)
    run.warn(
      `the checks of ${attempt.task.id} need your uncommitted changes to ${listSome(needed.map(({ path }) => path))}, so those join its commit`,
    );
  findings.changes = [...changes, ...needed];
  findings.steady = absorbed.length === 0;
  if (!findings.steady) {
    const paths = new Set([...findings.changes, ...absorbed].map(({ path }) => path));
    findings.tree = await step.once('checked-tree', z.string(), () => workspace.tree.snapshot());
    findings.changes = (await workspace.tree.changes(head, findings.tree)).filter(({ path }) => paths.has(path));
  }

  findings.problem =
    problemWith(context, attempt, findings, inspection) ??
    (rules.landsPullRequests ? await tooManyPullRequests(run) : null);
  attempt.isDenied = isStoppedByDenial(context, attempt, findings);
  facts.denied = attempt.denied ?? [];
  if (attempt.isDenied) {
    attempt.obstacle = adviceOnDenial(context, attempt);
    return { kind: 'red' };
  }
  if (findings.problem) return { kind: findings.unfinished ? 'unfinished' : 'red' };
  findings.proof = await prove(step, workspace, attempt, findings, wasSeenRed(context, attempt, findings));
  if (step.isInterrupted()) return { kind: 'interrupted' };

  attempt.isGreen = true;
  if (attempt.acceptedBy !== undefined) return { kind: 'green', judged: false, reviewed: false };
  const reviewed = run.options.review === 'agent' && rules.reviewed;
  return { kind: 'green', judged: attempt.task.judge !== null, reviewed };
}

function problemWith(
  context: PhaseContext,
  attempt: Attempt,
  findings: ValidationReport,
  { editsTests }: Inspection,
): string | null {
  const { run, facts } = context;
  const { options } = run;
  const { task, suite, said, gates } = attempt;
  const { openEnded, createsSuite } = rulesFor(task);
  const red = requiredFailure(attempt, findings.checks, facts.suite.green);
  if (red) {
    if (!findings.worked && red.command === (task.validation ?? suite))
      facts.redAtRest = distinct([...facts.redAtRest, task.key]);
    findings.unfinished = openEnded && !gates.includes(red.command);
    const idle = findings.worked ? '' : '\n\nThe attempt changed no file.';
    return `${explainRed(red)}${idle}${said?.promised ? '\n\nThe promise was refused: it counts only once the checks agree.' : ''}`;
  }
  if (createsSuite && !suite) {
    return 'There is still no test command to be found. Add a "test" script to package.json, a "test" target to a Makefile, tests for pytest, Go, Cargo, Maven or Gradle, or a check.sh.';
  }
  const { passed: before } = facts.suite;
  const result = findings.checks.find(({ command }) => command === suite);
  if (result?.lost && options.review === 'agent')
    findings.testChanges.push({ change: null, what: `left these tests out of the run: ${listSome(result.lost, 20)}` });
  // Where the runner names no tests, their number stands in.
  const now = result?.green && !result.tests ? result.passed : null;
  if (
    before !== null &&
    now !== null &&
    now < before &&
    !editsTests &&
    !findings.testChanges.some(({ change }) => change && isTestFile(change.path))
  ) {
    const what = `made \`${suite}\` pass ${now} tests, where it passed ${before}`;
    if (options.review !== 'agent') return explainRefusals([`it ${what}`]);
    findings.testChanges.push({ change: null, what });
  }
  if (said?.asksForPerson && !attempt.checkIsOwn && !task.judge && attempt.acceptedBy === undefined)
    return 'The attempt asked for a person, and no check of its own shows that the task is finished, so it stays open.';
  if (!findings.worked && !mayBeUnchanged(context, attempt)) {
    return `The attempt changed nothing, so saying that the task is finished was refused: ${findings.checks.length > 0 ? 'checks that were green anyway prove nothing about it' : 'there is no work to verify'}. Do the task.`;
  }
  if (openEnded && options.completionPromise && !said?.promised && attempt.acceptedBy === undefined) {
    findings.unfinished = true;
    return 'The last message made no promise, so the task goes on. Quoting, denying or announcing the promise is refused: it must stand on a line of its own.';
  }
  return null;
}

/** An unchanged tree closes a task only if a reviewer looks, or if a check that is the task's alone is green. */
function mayBeUnchanged(context: PhaseContext, { task, checkIsOwn, suite, movedPlan }: Attempt): boolean {
  const { run, facts } = context;
  if (rulesFor(task).mayChangeNothing || facts.workWasCommitted || checkIsOwn || task.judge) return true;
  if (movedPlan || run.options.review === 'agent') return true;
  // A person may have done the work, or put right what broke a task that was done, while the run was paused.
  const turnedGreen = facts.redAtRest.includes(task.key);
  const hasCheck = task.validation !== null || (rulesFor(task).openEnded && suite !== null);
  return hasCheck && turnedGreen;
}
