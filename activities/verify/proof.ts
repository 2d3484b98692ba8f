import { listSome, oneLine } from '../../core/text.ts';
import { textBehind } from '../../project/survey/behind.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { describeProof, type Proof, proofSchema, UNSHOWN } from '../../store/proof.ts';
import { stateOf } from '../../store/task-state.ts';
import { readTestsById } from '../../store/tests.ts';
import { type Change, fingerprint } from '../../system/git/repo.ts';
import { cannotFail } from '../../system/shell.ts';
import { hasOneCheckout } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { Experiment } from './proof/experiment.ts';
import type { SplitWork } from './proof/previous-source.ts';
import { isOnlyLayout, narrowTo, readTestFiles, splitWork } from './proof/previous-source.ts';
import { proofFromEarlierRed, turnedGreen } from './proof/seen-red.ts';
import { type Trial, WHOLE } from './proof/trials.ts';
import { isInFiles, type Verdict } from './proof/verdict.ts';

// Fail before, pass after: finds a test that fails without a task's change and passes with it, in one checkout that is thrown away.

interface Work extends SplitWork {
  /** The commit without it. */
  from: string;
  changes: readonly Change[];
  /** It is only a follow-up's part of the task's work. */
  isPart: boolean;
}

/** Sets the report's proofs. */
export async function addProofs(context: PhaseContext, attempt: Attempt, report: ValidationReport): Promise<void> {
  const { run, step, snapshot } = context;
  const { base, commit } = report.candidate;
  const workOf = async (from: string, changes: readonly Change[], isPart: boolean): Promise<Work> => ({
    ...(await splitWork(run.repo, changes)),
    from,
    changes,
    isPart,
  });
  const proof = await prove(context, attempt, report, await workOf(base, report.changes, false));
  report.proof = proof;
  if (step.isInterrupted()) return;
  if (proof.outcome === 'proven') step.logDecision('proven', `proven: ${describeProof(proof)}`);
  if (proof.untested.length > 0)
    step.logDecision('untested', `no test fails when these functions are emptied: ${listSome(proof.untested)}`);

  const { followedUp } = stateOf(snapshot.tasks, attempt.rootKey);
  if (!attempt.task.followUpOf || followedUp?.base !== base) return;
  const part = await workOf(followedUp.commit, await run.repo.changes(followedUp.commit, commit), true);
  if (part.hasNewTests) report.ownProof = await prove(context, attempt, report, part);
}

async function prove(context: PhaseContext, attempt: Attempt, report: ValidationReport, work: Work): Promise<Proof> {
  const { run, step, snapshot } = context;
  const { task, suite } = attempt;
  const { checks, candidate } = report;
  const { from, changes, tests, hasSource, hasNewTests, isPart } = work;
  if (changes.length === 0) return UNSHOWN;
  const wereRed = isPart ? [] : turnedGreen(context, attempt, report);
  if (run.options.prove === 'off' || hasOneCheckout(run)) {
    // If a test was changed, it may be that change which turned it green.
    const mayCount = wereRed.length > 0 && tests.length === 0 && !(await isOnlyLayout(run.repo, changes));
    return mayCount ? proofFromEarlierRed(context, attempt, candidate.base, wereRed) : UNSHOWN;
  }

  const own = checks.filter((check) => check.command === task.validation || wereRed.includes(check));
  const others = own.filter(({ command }) => command !== suite && !cannotFail(command));
  const ofSuite = checks.find(({ command }) => command === suite);
  const wasSuiteRed = wereRed.some((check) => check === ofSuite);
  const tested = hasSource && (hasNewTests || wasSuiteRed) ? ofSuite : undefined;
  const { baseline } = snapshot.checks;
  if (others.length === 0 && !tested) {
    const wasGreen = snapshot.checks.suite.green && baseline?.commit === from && baseline.command === suite;
    const isCheck = ofSuite?.command === task.validation;
    return wasGreen && isCheck && tests.length === 0 ? { ...UNSHOWN, outcome: 'passes-anyway' } : UNSHOWN;
  }
  const commands = [...others, tested].map((check) => check?.command);
  const subject = [from, fingerprint(changes), commands, suite, wasSuiteRed, baseline?.suite];
  const earlier = run.findings.find('proving-tests', subject, proofSchema);
  if (earlier) return earlier;

  const prefix = isPart ? 'follow-up-' : '';
  const change = isPart ? `what ${oneLine(task.id)} changed` : 'the change';
  step.logDecision(`${prefix}proof`, `running its check and new tests without ${change}, where they should fail`);
  const files = await readTestFiles(run.repo, tests);
  const passedBefore = new Set(readTestsById(run, baseline?.suite)?.passed);
  const experiment = new Experiment(step, {
    prefix,
    purpose: report.isProvenBesideReview ? 'proof' : 'trial',
    base: candidate.base,
    from,
    changes,
    kept: hasSource ? tests : [],
    testText: files.map(({ text }) => text).join('\n'),
    passedBefore,
    // An untouched test that passed on the last commit can fail on that commit's source only by chance.
    counts: (test) => !passedBefore.has(test) || isInFiles(test, files),
  });
  const whole = (label: string, check: CheckResult): Trial => ({
    label,
    check,
    isSuite: check === ofSuite,
    narrowing: WHOLE,
  });
  const verdicts: Verdict['kind'][] = [];
  for (const [index, check] of others.entries())
    if (!experiment.isProven) verdicts.push(await experiment.make(whole(`check${index || ''}`, check)));
  const all = ofSuite && whole('all-tests', ofSuite);
  if (all && tested && !experiment.isProven) {
    const narrowing = await narrowTo(run.repo, from, tests, textBehind(tested.command, run.definition.workdir));
    const narrows = narrowing.removals.length > 0 || Object.keys(narrowing.env).length > 0;
    const canNarrow = hasNewTests && tested.tests && narrows;
    const narrow = canNarrow ? await experiment.make({ ...all, label: 'new-tests', narrowing }) : 'unknown';
    const needsAll = narrow === 'unknown' || (wasSuiteRed && !experiment.isProven);
    verdicts.push(needsAll ? await experiment.make(all) : narrow);
    if (needsAll && narrow !== 'unknown') verdicts.push(narrow);
  }

  let proof = await experiment.conclude(all);
  const source = changes.filter(({ path }) => path.endsWith('.rs') || !tests.some((test) => test.path === path));
  // A formatter's check can tell a comment from none. A test that seems to is flaky.
  const isByTest = proof.tests.some((name) => !commands.includes(name));
  if (hasSource && isByTest && (await isOnlyLayout(run.repo, source))) proof = UNSHOWN;
  if (verdicts.every((kind) => kind === 'passes') && (tested || !hasNewTests))
    proof = { ...UNSHOWN, outcome: 'passes-anyway' };
  if (!step.isInterrupted()) run.findings.store('proving-tests', subject, proof);
  return proof;
}
