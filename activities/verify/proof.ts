import * as z from 'zod';
import { ownIgnored } from '../../checkouts/environment/own.ts';
import type { TestResults } from '../../core/test-results.ts';
import { textBehind } from '../../project/survey/behind.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { type Proof as FullProof, UNSHOWN } from '../../store/proof.ts';
import { readTestsById } from '../../store/tests.ts';
import { fingerprint } from '../../system/git/repo.ts';
import { cannotFail } from '../../system/shell.ts';
import { runCheck } from '../checks/check.ts';
import { leaseAt } from '../checks/lease.ts';
import { hasOneCheckout, workClone } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Step } from '../step/step.ts';
import { wasSeenRed } from './evidence.ts';
import { type Narrowing, narrowTo, splitWork } from './previous-source.ts';

// Fail before, pass after: runs a task's check and its new tests on the previous source, in a checkout that is thrown away.

type Proof = FullProof['outcome'];
const proofSchema = z.enum(['proven', 'passes-anyway', 'unshown']);
const WHOLE: Narrowing = { removals: [], env: {} };

/** Sets the report's proofs. */
export async function addProofs(context: PhaseContext, attempt: Attempt, report: ValidationReport): Promise<void> {
  report.proof = {
    ...UNSHOWN,
    outcome: await prove(context.step, attempt, report, wasSeenRed(context, attempt, report)),
  };
}

/** `wasRed` says that a check or test which passes now has been seen to fail on the last commit. */
async function prove(step: Step, { task, suite }: Attempt, report: ValidationReport, wasRed: boolean): Promise<Proof> {
  const { run } = step;
  const { repo } = run;
  const { candidate, changes, checks } = report;
  const { base } = candidate;
  if (changes.length === 0) return 'unshown';
  const { tests, hasSource, hasNewTests } = await splitWork(repo, changes);
  // If a test was changed, it may be that change which turned it green.
  if (wasRed && tests.length === 0) return 'proven';
  const own = checks.find(({ command }) => command === task.validation && command !== suite && !cannotFail(command));
  const tested = hasSource && hasNewTests ? checks.find(({ command }) => command === suite) : undefined;
  if (run.options.prove === 'off' || hasOneCheckout(run) || !(own || tested)) return 'unshown';
  const subject = [base, fingerprint(changes), own?.command, tested?.command];
  const earlier = run.findings.find('proof', subject, proofSchema);
  if (earlier) return earlier;

  step.logDecision('proof', 'running its check and new tests without the change, where they should fail');
  const trial = (label: string, now: CheckResult, { removals, env }: Narrowing): Promise<Proof> =>
    compare(step, now, now === own, async (side) => {
      const name = `${side}-change-${label}`;
      const wanted = [...(side === 'with' ? changes : hasSource ? tests : []), ...removals];
      const commit = await step.once(name, z.string(), async () =>
        wanted.length > 0 ? repo.commit(await repo.treeWith(base, wanted), [base], 'A trial') : base,
      );
      // Python would take a cached file of the other side for current, if its source has the same size and second.
      const options = {
        runsTests: now !== own,
        env: { PYTHONDONTWRITEBYTECODE: '1', ...env },
        aside: `${side} the change`,
      };
      return runCheck(step, await leaseAt(step, 'trial', name, commit, { base }), name, now.command, options);
    });
  const tryAll = async (): Promise<Proof> => {
    if (own && (await trial('check', own, WHOLE)) === 'proven') return 'proven';
    if (!tested) return 'unshown';
    const narrowing = await narrowTo(repo, base, tests, textBehind(tested.command, run.definition.workdir));
    const canNarrow = tested.tests && (narrowing.removals.length > 0 || Object.keys(narrowing.env).length > 0);
    const narrow = canNarrow ? await trial('new-tests', tested, narrowing) : 'unshown';
    return narrow === 'unshown' ? trial('all-tests', tested, WHOLE) : narrow;
  };
  const proof = await tryAll();
  if (!step.isInterrupted()) run.findings.store('proof', subject, proof);
  return proof;
}

/**
 * A failure without the change may be the checkout's doing. So unless it is that of a named test among others
 * that pass, and the work checkout has no ignored files of its own, the same must be seen to pass there with the change.
 */
async function compare(
  step: Step,
  now: CheckResult,
  isOwnCheck: boolean,
  runOn: (side: 'with' | 'without') => Promise<CheckResult>,
): Promise<Proof> {
  const testsOf = ({ tests }: CheckResult): TestResults => readTestsById(step.run, tests) ?? { passed: [], failed: [] };
  const without = await runOn('without');
  const [before, after] = [testsOf(without), testsOf(now)];
  const [passesNow, failsNow] = [new Set(after.passed), new Set(after.failed)];
  if (without.interrupted || without.isSetup) return 'unshown';
  const work = workClone(step.run);
  const isNamedFailure = before.passed.length > 0 && before.failed.some((name) => passesNow.has(name));
  if (isNamedFailure && work && (await ownIgnored(work)).length === 0) return 'proven';
  if ((without.green || before.failed.length > 0) && before.failed.every((name) => failsNow.has(name)))
    return 'passes-anyway';
  const control = await runOn('with');
  const { passed, failed } = testsOf(control);
  const passedBefore = new Set(before.passed);
  if (passed.some((name) => !passedBefore.has(name)) || (control.green && (isOwnCheck || !control.tests)))
    return 'proven';
  return passed.length > 0 && failed.every((name) => failsNow.has(name)) ? 'passes-anyway' : 'unshown';
}
