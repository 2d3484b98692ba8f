import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { TaskSummary } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { readTestsById } from '../../store/tests.ts';
import { runCheck } from '../checks/check.ts';
import { describeFailedSetup } from '../checks/command.ts';
import { leaseAt } from '../checks/lease.ts';
import type { PhaseContext } from '../step/context.ts';
import { checkCommit } from '../verify/final-checks.ts';

// What a merge or a drop would land is checked as a run's last commit is.

export const STOPPED = 'It was stopped before its checks were over.';

/** Gives the red checks of the finished tasks, the gates and the test command. `before` is what the branch has now. */
export async function failuresOn(
  context: PhaseContext,
  commit: string,
  { tasks, before, withWhole }: { tasks: readonly TaskSummary[]; before: string; withWhole: boolean },
): Promise<{ failures: CheckResult[]; required: string[] }> {
  const own = tasks.map(({ status, validation, evidence }) => (status === 'done' && evidence ? validation : null));
  const required = distinct([...own, ...(withWhole ? context.run.definition.job.checks : [])]);
  const { failures, interrupted } = await checkCommit(context, 'amended', commit, { required, measuredOn: before });
  if (interrupted) throw new UsageError(STOPPED);
  const setup = failures.find(({ isSetup }) => isSetup);
  if (setup) throw new UsageError(`It could not be checked: ${setup.breaks ?? describeFailedSetup(setup)}.`);
  return { failures, required };
}

/** Runs a check that has failed on another commit, to learn whose failure it is. */
export async function tryOn(
  { run, step }: PhaseContext,
  commit: string,
  { command, tests }: CheckResult,
): Promise<CheckResult> {
  const name = `tried-${(await run.repo.treeOf(commit)).slice(0, 7)}`;
  const options = { runsTests: tests !== undefined, occasion: 'on another commit' };
  const result = await runCheck(step, await leaseAt(step, 'work', name, commit), name, command, options);
  if (result.interrupted) throw new UsageError(STOPPED);
  return result;
}

export function failedTests({ run }: PhaseContext, { tests }: Pick<CheckResult, 'tests'>): string[] {
  return readTestsById(run, tests)?.failed ?? [];
}

/** Such as "`npm test` is red (adds, subtracts)". */
export function describeRed(context: PhaseContext, red: CheckResult): string {
  return `\`${oneLine(red.command, 100)}\` is red (${oneLine(listSome(failedTests(context, red), 3), 300) || red.summary})`;
}
