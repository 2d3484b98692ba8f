import { compareRuns, isWhole, type TestResults } from '../../../core/tasks/test-results.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../../store/attempt.ts';
import { MOST_PROVING_TESTS, type Proof, UNSHOWN } from '../../../store/proof.ts';
import { stateOf } from '../../../store/task-state.ts';
import { readTestsById } from '../../../store/tests.ts';
import type { PhaseContext } from '../../step/context.ts';

// What was seen to fail before a task's work began. It may have been a flake, so it is a proof only where no trial is made.

/** The checks that were red before the work, and that now pass or have a test that does. */
export function turnedGreen(
  context: PhaseContext,
  { task, suite, rootKey, gates }: Attempt,
  { candidate: { base }, checks }: ValidationReport,
): CheckResult[] {
  const { tasks, checks: known } = context.snapshot;
  const wasRed = (command: string): boolean =>
    (command === (task.validation ?? suite) && Boolean(stateOf(tasks, rootKey).failedBeforeWork)) ||
    (task.origin === 'gates' && gates.includes(command) && known.redGates.includes(command)) ||
    (command === suite && !known.suite.green && known.baseline?.commit === base && known.baseline.command === suite);
  return checks.filter((check) => wasRed(check.command) && (check.green || mendedBy(context, base, check)?.length));
}

/** `checks` are those that have turned green. */
export function proofFromEarlierRed(
  context: PhaseContext,
  { suite }: Attempt,
  base: string,
  checks: readonly CheckResult[],
): Proof {
  for (const check of checks) {
    const mended = mendedBy(context, base, check);
    const tests = mended?.slice(0, MOST_PROVING_TESTS) ?? [check.command];
    const how = mended && check.command === suite ? 'test' : 'check';
    if (tests.length > 0) return { ...UNSHOWN, outcome: 'proven', how, tests };
  }
  return UNSHOWN;
}

/** The tests that ran and failed on `base`, and pass now. Null if no failure there has a name. */
function mendedBy({ run, snapshot }: PhaseContext, base: string, { command, tests }: CheckResult): string[] | null {
  const { baseline } = snapshot.checks;
  if (baseline?.commit !== base) return null;
  const read = (id: string | null | undefined): TestResults | null => readTestsById(run, id);
  const [before, now] = [read(baseline.command === command ? baseline.suite : baseline.gates[command]), read(tests)];
  return before?.failed.length && now ? compareRuns(before, now).mended.filter((name) => !isWhole(name)) : null;
}
