import { agentFor } from '../../agents/index.ts';
import { isApproval, type Review, readReview } from '../../core/answers/answers.ts';
import { REVIEW_SCHEMA } from '../../core/answers/schemas.ts';
import { distinct } from '../../core/lists.ts';
import type { CallOptions, CallOutcome, Reviewed } from '../../core/status/outcomes.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { rootOf } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { together } from '../../core/together.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { currentTasks } from '../../store/tasks.ts';
import type { Judged } from '../../store/verdicts.ts';
import { judgedSchema, subjectOfReview, takenTestsSchema } from '../../store/verdicts.ts';
import { digest } from '../../system/disk/digest.ts';
import { explainRed } from '../checks/explain.ts';
import { type CallSpec, consult } from '../produce/call.ts';
import { currentNotes } from '../produce/notes.ts';
import { attemptOf, type PhaseContext } from '../step/context.ts';
import { tellReviewerOfProof } from '../verify/proof/beside-review.ts';
import { addProofs } from '../verify/proof.ts';
import { takeTests, tryTests } from '../verify/reviewers-tests.ts';
import { reviewPrompt } from './review-prompt.ts';
import { reachOfReviewer } from './reviewer.ts';

/**
 * Gets one verdict on green work: from a fresh agent, or, if `order` is null, from the implementing agent's message.
 */
export async function review(context: PhaseContext, order: CallOptions | null): Promise<Reviewed> {
  const { run, step } = context;
  const attempt = attemptOf(context);
  const findings = attempt.findings as ValidationReport;
  const answered = (): CallOutcome => ({ kind: 'answered', ...run.spending });
  // A judge has already failed the task.
  if (findings.problem || attempt.acceptedBy !== undefined) return answered();
  step.emit('review', { type: 'phase', phase: 'review' });
  if (!order) {
    if (run.options.review === 'inline' && rulesFor(attempt.task).reviewed) takeInlineVerdict(context, attempt);
    return answered();
  }

  const root = rootOf(attempt.task, currentTasks(context));
  const notes = distinct([...attempt.notes, ...currentNotes(context)]);
  const appealed = findings.appeals.flatMap(({ since }) => since ?? []);
  const subject = subjectOfReview(root, notes, findings.candidate.work, appealed);
  const { program, command, model } = agentFor(run.options, 'review', { ...order, fallback: false });
  const by = digest(JSON.stringify([program, command, model, findings.candidate.base]));
  const stored = run.findings.find('review', subject, judgedSchema);
  const earlier = stored && (stored.by === by || isApproval(stored.review)) ? stored : null;
  const judge = async (): Promise<{ outcome: CallOutcome; judged?: Judged }> => {
    if (earlier && earlier.again !== 'due') {
      if (!earlier.tests) step.logDecision('reviewed', 'this very work has been reviewed, so that verdict stands');
      return { outcome: answered(), judged: earlier };
    }
    const { outcome, judged } = await ask(context, attempt, order, earlier);
    if (judged) run.findings.store('review', subject, { ...judged, by });
    return { outcome, judged: judged && { ...judged, by } };
  };
  const [{ outcome, judged }, isProofOver] = await together(judge(), proveIfDue(context, attempt));
  if (!judged) return outcome;
  if (!isProofOver) return { kind: 'interrupted', why: 'the proof was interrupted', ...run.spending };

  const { review: verdict, tests } = judged;
  const tried = !tests || 'problem' in tests ? tests : await tryTests(context, attempt, tests);
  if (tried && step.isInterrupted()) return { kind: 'interrupted', why: 'the review was interrupted', ...run.spending };
  if (tried && 'problem' in tried) {
    const isAgain = judged.again === 'no';
    const said = `the reviewer's tests show nothing: ${oneLine(tried.problem.split('\n')[0] ?? '', 300)}`;
    step.logDecision(`${order.number}-useless`, isAgain ? `${said} It is asked once more` : said);
    if (isAgain) run.findings.store('review', subject, { ...judged, tests: tried, again: 'due' });
    if (isAgain) return { ...answered(), isDueAgain: true };
  } else if (tried) {
    const { result, ...objection } = tried;
    attempt.objection = { ...objection, why: verdict.why, failure: explainRed(result) };
    const paths = listSome(tried.files.map(({ path }) => path));
    step.logDecision('objection', `the reviewer's test ${paths} fails, and joins the checks of ${root.id}`);
  }
  setVerdict(context, attempt, verdict, false);
  return answered();
}

/** Makes a proof that was left to this phase. False if it was interrupted. */
async function proveIfDue(context: PhaseContext, attempt: Attempt): Promise<boolean> {
  const findings = attempt.findings as ValidationReport;
  if (!findings.isProvenBesideReview || findings.proof) return true;
  await addProofs(context, attempt, findings);
  if (context.step.isInterrupted()) findings.proof = undefined;
  else await tellReviewerOfProof(context, attempt);
  return findings.proof !== undefined;
}

/** `earlier` is its answer whose tests showed nothing. */
async function ask(
  context: PhaseContext,
  attempt: Attempt,
  order: CallOptions,
  earlier: Judged | null,
): Promise<{ outcome: CallOutcome; judged?: Omit<Judged, 'by'> }> {
  const { run, step } = context;
  const { candidate } = attempt.findings as ValidationReport;
  const reach = await reachOfReviewer(run, order, [attempt.task.validation, attempt.suite, ...attempt.gates]);
  const uselessTests = earlier?.tests && 'problem' in earlier.tests ? { ...earlier.review, ...earlier.tests } : null;
  const spec: CallSpec = {
    role: 'review',
    order,
    ...reach,
    prompt: () => reviewPrompt(context, attempt, { mayTry: reach.access === 'edit', uselessTests }),
    schema: REVIEW_SCHEMA,
    whyUnusable: (message) => (readReview(message) ? null : 'the reviewer gave no verdict, and no verdict is no pass'),
  };
  let tests = null as Judged['tests'];
  const call = await consult(context, spec, candidate, {
    async beforeReset(checkout, message) {
      const named = readReview(message)?.tests;
      if (named)
        tests = await step.once(`${order.number}-tests`, takenTestsSchema, () =>
          takeTests(context, attempt, checkout, named),
        );
    },
  });
  const verdict = readReview(call.message);
  attempt.lackedVerdict = call.message.trim() !== '' && !verdict;
  if (call.end.kind !== 'answered' || !verdict) return call;
  return { ...call, judged: { review: verdict, tests, again: earlier ? 'asked' : 'no' } };
}

function takeInlineVerdict(context: PhaseContext, attempt: Attempt): void {
  setVerdict(context, attempt, attempt.said?.review ?? null, true);
  if (!attempt.review && attempt.findings)
    attempt.findings.problem =
      'The checks were green, but the final message had no verdict, and no verdict is no pass. End it with the JSON object that the rubric asks for.';
}

function setVerdict({ step }: PhaseContext, attempt: Attempt, verdict: Review | null, inline: boolean): void {
  attempt.review = verdict;
  step.emit('verdict', { type: 'verdict', verdict: verdict?.verdict ?? null, why: verdict?.why ?? '', inline });
}
