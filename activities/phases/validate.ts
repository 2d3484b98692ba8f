import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import type { Validation } from '../../core/outcomes.ts';
import { listSome } from '../../core/text.ts';
import { commandsOf } from '../../project/commands.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { currentTasks } from '../../store/tasks.ts';
import { onCommittableTree } from '../checks/aside.ts';
import { requiredFailure, runChecks } from '../checks/attempt.ts';
import { explainRed, explainRefusals } from '../checks/explain.ts';
import { withoutFiles } from '../guards/ignored.ts';
import { type Inspection, inspectionSchema, inspectWork } from '../guards/work.ts';
import { tooManyPullRequests } from '../records/github.ts';
import { noteTouched, undoWork } from './agent-work.ts';
import { attemptOf, type PhaseContext } from './context.ts';

/** Judges the work by the guards first, then by the task's check, then by the gates. */
export async function validate(context: PhaseContext): Promise<Validation> {
  const { run, workspace, step, facts } = context;
  const attempt = attemptOf(context);
  step.emit('validate', { type: 'phase', phase: 'validate' });
  const rules = rulesFor(attempt.task);
  const { job, options } = run.definition;
  const inspection = await step.once('inspection', inspectionSchema, () =>
    inspectWork(workspace, {
      ...facts,
      attempt,
      tasks: currentTasks(context),
      otherChecks: [...job.checks, ...job.otherChecks],
      options,
    }),
  );
  const { head, tree, changes, worked, testChanges, drift, strays, ignored } = inspection;
  const findings: ValidationReport = {
    head,
    tree,
    changes,
    worked,
    testChanges,
    drift,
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
  facts.ignored = ignored;
  if (ignored.length > 0) {
    run.warn(`written by the agent but ignored by git, so in no commit: ${listSome(ignored)}`);
    attempt.remarks.push(
      `Git ignores ${listSome(ignored)}, so the checks ran without that, as they would in a fresh clone. If the work needs it, put it where git sees it, or change the ignore rule.`,
    );
  }
  if (drift.length > 0) run.warn(`drift: ${attempt.task.id} changed ${listSome(drift)}, outside its files/areas`);

  attempt.refusals = distinct([...attempt.refusals, ...inspection.refusals]);
  if (attempt.refusals.length > 0) {
    await undoWork(context, inspection.undo);
    findings.problem = explainRefusals(attempt.refusals);
    return { kind: 'red' };
  }

  if (rules.createsSuite) attempt.suite = commandsOf(run.definition).suite;
  const setup = { head, tree, aside: strays, mayChange: worked ? new Set(changes.map(({ path }) => path)) : null };
  const checked = await onCommittableTree(step, workspace, 'checks', setup, () =>
    withoutFiles(workspace, ignored, () => runChecks(step, workspace, 'check', attempt, facts.suite.green)),
  );
  findings.checks = checked.result;
  findings.tree = checked.tree;
  findings.steady = checked.absorbed.length === 0;
  if (!findings.steady) findings.changes = await workspace.tree.changes(head, checked.tree);
  noteTouched(facts, checked.absorbed);
  if (findings.checks.some(({ interrupted }) => interrupted)) return { kind: 'interrupted' };

  findings.problem =
    problemWith(context, attempt, findings, inspection) ??
    (rules.landsPullRequests ? await tooManyPullRequests(run) : null);
  if (findings.problem) return { kind: findings.unfinished ? 'unfinished' : 'red' };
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
  const now = findings.checks.find(({ command, green }) => command === suite && green)?.passed ?? null;
  if (before !== null && now !== null && now < before && !editsTests && findings.testChanges.length === 0) {
    const what = `made \`${suite}\` pass ${now} tests, where it passed ${before}`;
    if (options.review !== 'agent') return explainRefusals([`it ${what}`]);
    findings.testChanges.push({ change: null, what });
  }
  if (!findings.worked && !mayBeUnchanged(context, attempt)) {
    return `The attempt changed nothing, so saying that the task is finished was refused: ${findings.checks.length > 0 ? 'checks that were green anyway prove nothing about it' : 'there is no work to verify'}. Do the task.`;
  }
  if (openEnded && options.completionPromise && !said?.promised) {
    findings.unfinished = true;
    return 'The last message made no promise, so the task goes on. Quoting, denying or announcing the promise is refused: it must stand on a line of its own.';
  }
  return null;
}

/** A green check on an unchanged tree closes a task only if it is the task's alone, or if a reviewer looks. */
function mayBeUnchanged(context: PhaseContext, { task, checkIsOwn, suite }: Attempt): boolean {
  const { run, facts } = context;
  if (rulesFor(task).mayChangeNothing || checkIsOwn || task.judge) return true;
  // A person may have done the work, or put right what broke a task that was done, while the run was paused.
  const turnedGreen = facts.redAtRest.includes(task.key);
  const hasCheck = task.validation !== null || (rulesFor(task).openEnded && suite !== null);
  return hasCheck && (turnedGreen || run.options.review === 'agent');
}
