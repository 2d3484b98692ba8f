import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import type { Attempt, CheckResult } from '../../store/attempt.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import type { Checker } from './beside-person.ts';
import { runCheck } from './check.ts';

/** Whether the full test command must be green for this task to be done. */
function suiteDecides({ task }: Attempt, suiteWasGreen: boolean): boolean {
  return suiteWasGreen || rulesFor(task).needsGreenSuite;
}

/** The task's check, the gates and the suite, each distinct command once, up to the first that is red. */
async function runChecks(
  step: Step,
  workspace: Workspace,
  name: string,
  attempt: Attempt,
  suiteWasGreen: boolean,
): Promise<CheckResult[]> {
  const { task, gates, suite } = attempt;
  // While the suite is red, it is tried only for tasks that have nothing else, to notice when it turns green.
  const commands = distinct([
    task.validation,
    ...gates,
    suiteDecides(attempt, suiteWasGreen) || task.validation === null ? suite : null,
  ]);
  const results: CheckResult[] = [];
  for (const command of commands) {
    const result = await runCheck(step, workspace, name, command, {
      mayBeEmpty: command !== task.validation && command !== suite,
    });
    results.push(result);
    if (!result.green) break;
  }
  return results;
}

/** The red check that fails the attempt, if any. A red suite does not count while it has never been green. */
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
  return checks.find(({ green, command }) => !green && required.includes(command));
}

/** The checks of an attempt, for `checkWork`. */
export function checkerFor(step: Step, attempt: Attempt, suiteWasGreen: boolean): Checker {
  return {
    run: (workspace, name) => runChecks(step, workspace, name, attempt, suiteWasGreen),
    passes: (results) => !requiredFailure(attempt, results, suiteWasGreen),
  };
}
