import { compareRuns, withUnstableNames } from '../../core/tasks/test-results.ts';
import type { CheckResult } from '../../store/attempt.ts';
import type { Checks } from '../../store/snapshot-sections.ts';
import { readTestsById } from '../../store/tests.ts';
import { hasOneCheckout } from '../step/checkouts.ts';
import type { Step } from '../step/step.ts';
import { runCheck } from './check.ts';
import { type Lease, leaseAt } from './lease.ts';

/**
 * Where tests seem to be gone and others to be new, their names may only be random. A second run of one tree shows that,
 * and `known` keeps what it shows. Gives the result back, as interrupted if such a run was.
 */
export async function learnUnstableNames(
  step: Step,
  lease: Lease,
  name: string,
  result: CheckResult,
  known: Checks,
  changesTests: boolean,
): Promise<CheckResult> {
  const { run } = step;
  const { baseline } = known;
  const [before, now] = [readTestsById(run, baseline?.suite), readTestsById(run, result.tests)];
  if (!baseline || !before || !now || result.interrupted || result.hung) return result;
  const trials = [{ id: `${name}-names`, occasion: 'once more', first: now, other: before, place: async () => lease }];
  // A name may hold the day of the week, which only a later run of the last commit shows. That takes a checkout, so it
  // is left for when the work would be refused.
  if (!changesTests && !hasOneCheckout(run) && baseline.command === result.command) {
    const id = `${name}-names-before`;
    const place = (): Promise<Lease> => leaseAt(step, 'trial', id, baseline.commit);
    trials.push({ id, occasion: 'on the last commit', first: before, other: now, place });
  }
  for (const { id, occasion, first, other, place } of trials) {
    const { vanished, unmended, added } = compareRuns(before, now, { ...known, changesTests });
    if (added === 0 || vanished.length + unmended.length === 0) break;
    const options = { runsTests: true, occasion: `${occasion}, to see whether the tests' names change` };
    const { tests, interrupted } = await runCheck(step, await place(), id, result.command, options);
    if (interrupted) return { ...result, interrupted };
    const second = readTestsById(run, tests);
    if (second) known.unstableNames = withUnstableNames(known.unstableNames, other, first, second);
  }
  return result;
}
