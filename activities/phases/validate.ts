import { distinct } from '../../core/lists.ts';
import type { Validation } from '../../core/outcomes.ts';
import { listSome } from '../../core/text.ts';
import { commandsOf } from '../../project/commands.ts';
import type { Attempt, ValidationReport } from '../../store/facts.ts';
import { onCommittableTree } from '../checks/aside.ts';
import { type CheckResult, runCheck } from '../checks/check.ts';
import { explainRed } from '../checks/explain.ts';
import { noteTouched, undoWork } from '../guards/call.ts';
import { withoutFiles } from '../guards/ignored.ts';
import { type Inspection, inspectWork } from '../guards/work.ts';
import { pullRequestJam } from '../records/github.ts';
import type { Stage } from '../step/step.ts';
import { attemptOf } from './implement.ts';

/** Judges the work by the guards first, then by the task's check, then by the gates. */
export async function validate(stage: Stage): Promise<Validation> {
  const { run, facts } = stage;
  const attempt = attemptOf(stage);
  stage.emit('validate', { type: 'phase', phase: 'validate' });
  const inspection = await stage.once('inspection', () => inspectWork(stage, attempt));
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
    await undoWork(stage, inspection.undo);
    findings.problem = explainRefusals(attempt.refusals);
    return { kind: 'red' };
  }

  if (attempt.task.origin === 'check') attempt.suite = commandsOf(run.definition).suite;
  const setting = { head, tree, aside: strays, absorbs: worked ? new Set(changes.map(({ path }) => path)) : null };
  const checked = await onCommittableTree(stage, 'checks', setting, () =>
    withoutFiles(stage, ignored, () => runChecks(stage, attempt, 'check')),
  );
  findings.checks = checked.result;
  findings.tree = checked.tree;
  findings.steady = checked.absorbed.length === 0;
  if (!findings.steady) findings.changes = await run.tree.changes(head, checked.tree);
  noteTouched(stage, checked.absorbed);
  if (findings.checks.some(({ interrupted }) => interrupted)) return { kind: 'interrupted' };

  findings.problem =
    problemWith(stage, attempt, findings, inspection) ??
    (attempt.task.origin === 'land' ? await pullRequestJam(run) : null);
  if (findings.problem) return { kind: findings.unfinished ? 'unfinished' : 'red' };
  const reviewed = run.options.review === 'agent' && attempt.task.origin !== 'land';
  return { kind: 'green', judged: attempt.task.judge !== null, reviewed };
}

export function explainRefusals(refusals: readonly string[], who = 'The attempt was refused'): string {
  return `${who}: ${refusals.join('; ')}.\n\nWhatever of that could be undone is undone, and the rest of the work is still in the tree. A task is done by making its checks pass as they stand.`;
}

/** Whether the full test command must be green for this task to be done. */
function suiteDecides({ facts }: Stage, { task }: Attempt): boolean {
  return facts.suite.green || task.origin === 'request' || task.origin === 'check';
}

/** The task's check, the gates and the suite, each distinct command once, up to the first that is red. */
export async function runChecks(stage: Stage, attempt: Attempt, name: string): Promise<CheckResult[]> {
  const { task, gates, suite } = attempt;
  // While the suite is red, it is tried only for tasks that have nothing else, to notice when it turns green.
  const commands = distinct([
    task.validation,
    ...gates,
    suiteDecides(stage, attempt) || task.validation === null ? suite : null,
  ]);
  const results: CheckResult[] = [];
  for (const command of commands) {
    const result = await runCheck(stage, name, command, {
      mayBeEmpty: command !== task.validation && command !== suite,
    });
    results.push(result);
    if (!result.green) break;
  }
  return results;
}

/** The red check that fails the attempt, which a suite that has never been green is not. */
export function requiredFailure(
  stage: Stage,
  attempt: Attempt,
  checks: readonly CheckResult[],
): CheckResult | undefined {
  const required = [attempt.task.validation, ...attempt.gates, suiteDecides(stage, attempt) ? attempt.suite : null];
  return checks.find(({ green, command }) => !green && required.includes(command));
}

function problemWith(
  stage: Stage,
  attempt: Attempt,
  findings: ValidationReport,
  { editsTests }: Inspection,
): string | null {
  const { options } = stage.run;
  const { task, suite, said, gates } = attempt;
  const openEnded = task.origin === 'request';
  const red = requiredFailure(stage, attempt, findings.checks);
  if (red) {
    if (!findings.worked && red.command === (task.validation ?? suite))
      stage.facts.redAtRest = distinct([...stage.facts.redAtRest, task.key]);
    findings.unfinished = openEnded && !gates.includes(red.command);
    const idle = findings.worked ? '' : '\n\nThe attempt changed no file.';
    return `${explainRed(red)}${idle}${said?.promised ? '\n\nThe promise was refused: it counts only once the checks agree.' : ''}`;
  }
  if (task.origin === 'check' && !suite) {
    return 'There is still no test command to be found. Add a "test" script to package.json, a "test" target to a Makefile, tests for pytest, Go, Cargo, Maven or Gradle, or a check.sh.';
  }
  const { passed: before } = stage.facts.suite;
  const now = findings.checks.find(({ command, green }) => command === suite && green)?.passed ?? null;
  if (before !== null && now !== null && now < before && !editsTests && findings.testChanges.length === 0) {
    const what = `made \`${suite}\` pass ${now} tests, where it passed ${before}`;
    if (options.review !== 'agent') return explainRefusals([`it ${what}`]);
    findings.testChanges.push({ change: null, what });
  }
  if (!findings.worked && !mayBeUnchanged(stage, attempt)) {
    return `The attempt changed nothing, so saying that the task is finished was refused: ${findings.checks.length > 0 ? 'checks that were green anyway prove nothing about it' : 'there is no work to verify'}. Do the task.`;
  }
  if (openEnded && options.completionPromise && !said?.promised) {
    findings.unfinished = true;
    return 'The last message made no promise, so the task goes on. Quoting, denying or announcing the promise is refused: it must stand on a line of its own.';
  }
  return null;
}

/** A green check on an unchanged tree closes a task only if it is the task's alone, or if a reviewer looks. */
function mayBeUnchanged({ run, facts }: Stage, { task, checkIsOwn, suite }: Attempt): boolean {
  if (['gates', 'repair', 'land'].includes(task.origin) || checkIsOwn || task.judge) return true;
  // A person may have done the work, or put right what broke a task that was done, while the run was paused.
  const turnedGreen = facts.redAtRest.includes(task.key);
  const hasCheck = task.validation !== null || (task.origin === 'request' && suite !== null);
  return hasCheck && (turnedGreen || run.options.review === 'agent');
}
