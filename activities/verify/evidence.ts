import { isApproval } from '../../core/answers/answers.ts';
import { type Doubt, distinctDoubts } from '../../core/answers/doubts.ts';
import { distinct } from '../../core/lists.ts';
import type { Evidence } from '../../core/tasks/evidence.ts';
import { detectedTests } from '../../project/checks/commands.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { MOST_ARTIFACTS } from '../../store/pictures.ts';
import { stateOf } from '../../store/task-state.ts';
import { readTestsById } from '../../store/tests.ts';
import { runCheck } from '../checks/check.ts';
import { leaseAt } from '../checks/lease.ts';
import { baselineAfter } from '../checks/regressions.ts';
import { hasOneCheckout, surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';

// Which tests pass on the last commit, and about what shows that a task is done.

/** Notes how the checks went on a commit, as the standard for the next task. */
export function noteResults(
  { run, snapshot: { checks: known } }: PhaseContext,
  commit: string,
  suite: string | null,
  checks: readonly CheckResult[],
): void {
  known.baseline = baselineAfter(known.baseline, commit, suite, checks);
  known.pictures = checks.flatMap(({ pictures = [] }) => pictures).slice(0, MOST_ARTIFACTS);
  const result = checks.find(({ command }) => command === suite);
  if (!result?.green || result.empty) return;
  known.suite = { green: true, passed: result.passed, empty: false };
  if (!run.options.testCmd)
    known.greenTests = distinct([
      ...known.greenTests,
      ...detectedTests(run.definition, surveyOfWork(run)).filter((part) => result.command.includes(part)),
    ]);
}

/**
 * If the test command or the last commit is not the one that the baseline is from, as after a person's commit, measures
 * that commit. What it has broken is no agent's fault. Gives whether the baseline is new.
 */
export async function refreshBaseline(context: PhaseContext, head: string, result: CheckResult): Promise<boolean> {
  const { run, step } = context;
  const known = context.snapshot.checks;
  const { baseline } = known;
  const { command } = result;
  const isStale = baseline?.commit !== head || baseline.command !== command;
  if (!isStale || !(result.tests ?? baseline?.suite) || hasOneCheckout(run)) return false;
  const name = `on-${head.slice(0, 7)}`;
  const lease = await leaseAt(step, 'trial', name, head);
  const measured = await runCheck(step, lease, name, command, { runsTests: true, occasion: 'on the last commit' });
  // With no test that passes, it may be the checkout that is broken.
  const isCredible = measured.green || (readTestsById(run, measured.tests)?.passed.length ?? 0) > 0;
  if (measured.interrupted || (!isCredible && baseline?.command === command)) return false;
  known.baseline = {
    commit: head,
    command,
    suite: isCredible ? (measured.tests ?? null) : null,
    gates: baseline?.gates ?? {},
  };
  if (isCredible)
    known.suite = { green: measured.green, passed: measured.green ? measured.passed : null, empty: false };
  return true;
}

/** Null for work that nothing but the guards has looked at. A linter that the engine found by itself says nothing of a task. */
export function evidenceOf(
  { definition }: Run,
  { review, judgement, acceptedBy }: Attempt,
  { proof, checks }: ValidationReport,
): Evidence | null {
  if (acceptedBy !== undefined) return 'accepted';
  if (proof?.outcome === 'proven') return 'proven';
  const counts = ({ command, green, tests }: CheckResult): boolean =>
    (green || Boolean(tests)) && !definition.learned.gates.includes(command);
  return checks.some(counts) ? 'checked' : review || judgement ? 'reviewed' : null;
}

/** What could not be checked of a task's work, by the word of this attempt's agents and of those that it builds on. */
export function doubtsAfter({ snapshot }: PhaseContext, { rootKey, said, review }: Attempt): Doubt[] {
  const all: Doubt[] = [
    ...(stateOf(snapshot.tasks, rootKey).doubts ?? []),
    ...(said?.doubts ?? []).map((text) => ({ by: 'implementer' as const, text })),
    ...((review && isApproval(review) && review.doubts) || []).map((text) => ({ by: 'reviewer' as const, text })),
  ];
  return distinctDoubts(all);
}
