import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import { isTestFile } from '../../project/file-kinds.ts';
import type { Attempt, CheckResult } from '../../store/attempt.ts';
import type { Facts } from '../../store/facts.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import type { Checker } from './beside-person.ts';
import { runCheck } from './check.ts';
import { judgeSuite, runAllowingFlakes, type Standard } from './regressions.ts';

type Known = Readonly<Pick<Facts, 'baseline' | 'suite'>>;

/** Whether the full test command must be green for this task to be done. */
function suiteDecides({ task }: Attempt, suiteWasGreen: boolean): boolean {
  return suiteWasGreen || rulesFor(task).needsGreenSuite;
}

/** Whether a person has made the test command this task's check. */
function suiteIsOwnCheck({ options }: Run, { task, suite }: Attempt): boolean {
  const { writtenByPerson, openEnded } = rulesFor(task);
  return (writtenByPerson && task.validation === suite) || (openEnded && !options.completionPromise);
}

export async function standardFor(run: Run, attempt: Attempt, { baseline, suite }: Known): Promise<Standard> {
  const { changes = [], changesTests = false } = attempt.findings ?? {};
  // It matters only while tests fail.
  const tests = suite.green ? [] : changes.filter(({ path }) => isTestFile(path) || path.endsWith('.rs')).slice(0, 100);
  const added: string[] = [];
  for (const { path, before, after } of tests) {
    const old = new Set((await run.workspace.repo.content(before)).split('\n'));
    added.push(
      path,
      (await run.workspace.repo.content(after))
        .split('\n')
        .filter((line) => !old.has(line))
        .join('\n'),
    );
  }
  const isOwnCheck = suiteIsOwnCheck(run, attempt) || attempt.gates.includes(attempt.suite ?? '');
  return { baseline, suite, changesTests, addedText: added.join('\n'), isOwnCheck };
}

/** The task's check, the gates and the suite, each distinct command once, up to the first that is red. */
async function runChecks(
  step: Step,
  workspace: Workspace,
  name: string,
  attempt: Attempt,
  known: Known,
): Promise<CheckResult[]> {
  const { run } = step;
  const { task, gates, suite } = attempt;
  const { baseline } = known;
  // A red suite that names no tests protects nothing. It is tried only for tasks that have nothing else, to notice when it turns green.
  const isDue = suiteDecides(attempt, known.suite.green) || task.validation === null || Boolean(baseline?.suite);
  const results: CheckResult[] = [];
  for (const command of distinct([task.validation, ...gates, isDue ? suite : null])) {
    const runsTests = command === suite;
    const options = { mayBeEmpty: command !== task.validation && !runsTests, runsTests };
    const result =
      command === task.validation || (runsTests && suiteIsOwnCheck(run, attempt))
        ? await runCheck(step, workspace, name, command, options)
        : await runAllowingFlakes(step, workspace, name, command, {
            ...options,
            before: runsTests ? baseline?.suite : baseline?.gates[command],
            wasGreen: runsTests && known.suite.green,
          });
    results.push(runsTests ? judgeSuite(run, result, await standardFor(run, attempt, known)) : result);
    if (!result.green && !results.at(-1)?.isAcceptedRed) break;
  }
  return results;
}

/** The check that fails the attempt, if any. A red suite that has never been green does so only by what it breaks. */
export function requiredFailure(
  attempt: Attempt,
  checks: readonly CheckResult[],
  suiteWasGreen: boolean,
): CheckResult | undefined {
  const required = [
    attempt.task.validation,
    ...attempt.gates,
    suiteDecides(attempt, suiteWasGreen) ? attempt.suite : null,
  ];
  return checks.find(
    ({ green, command, breaks, isAcceptedRed }) => breaks || (!green && !isAcceptedRed && required.includes(command)),
  );
}

/** The checks of an attempt, for `checkWork`. */
export function checkerFor(step: Step, attempt: Attempt, known: Known): Checker {
  return {
    run: (workspace, name) => runChecks(step, workspace, name, attempt, known),
    passes: (results) => !requiredFailure(attempt, results, known.suite.green),
  };
}
