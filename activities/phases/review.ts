import { REVIEW_SCHEMA } from '../../core/answer-schemas.ts';
import { type Review, readReview } from '../../core/answers.ts';
import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import type { CallOptions, CallOutcome } from '../../core/outcomes.ts';
import { fenced, lastChars, listSome } from '../../core/text.ts';
import { render } from '../../project/prompts/render.ts';
import { bulleted, knownFailuresView, projectView, taskView } from '../../project/prompts/views.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { UNSHOWN } from '../../store/proof.ts';
import { reviewSchema } from '../../store/schemas.ts';
import { stateOf } from '../../store/task-state.ts';
import type { CallSpec } from '../produce/call.ts';
import { consult } from '../produce/call.ts';
import { currentNotes } from '../produce/notes.ts';
import { workDiff } from '../records/diff.ts';
import type { PhaseContext } from '../step/context.ts';
import { attemptOf } from '../step/context.ts';

/**
 * Gets one verdict on green work: from a fresh read-only agent, or, if `order` is null, from the implementing agent's
 * message.
 */
export async function review(context: PhaseContext, order: CallOptions | null): Promise<CallOutcome> {
  const { run, step } = context;
  const attempt = attemptOf(context);
  const findings = attempt.findings as ValidationReport;
  const answered: CallOutcome = { kind: 'answered', ...run.spending };
  // A judge has already failed the task.
  if (findings.problem || attempt.acceptedBy !== undefined) return answered;
  step.emit('review', { type: 'phase', phase: 'review' });
  if (!order) {
    if (run.options.review !== 'inline' || !rulesFor(attempt.task).reviewed) return answered;
    setVerdict(context, attempt, attempt.said?.review ?? null, true);
    if (!attempt.review)
      findings.problem =
        'The checks were green, but the final message had no verdict, and no verdict is no pass. End it with the JSON object that the rubric asks for.';
    return answered;
  }
  const notes = distinct([...attempt.notes, ...currentNotes(context)]);
  const subject = [attempt.task.key, attempt.task.description, notes, findings.candidate.work];
  // The commit may have been held up, by a hook or a person, after this very work was approved.
  const approval = run.findings.find('review', subject, reviewSchema);
  if (approval) {
    setVerdict(context, attempt, approval, false);
    return answered;
  }
  const spec: CallSpec = {
    role: 'review',
    order,
    access: 'read',
    prompt: () => reviewPrompt(context, attempt, findings),
    schema: REVIEW_SCHEMA,
    whyUnusable: (message) => (readReview(message) ? null : 'the reviewer gave no verdict, and no verdict is no pass'),
  };
  const call = await consult(context, spec, findings.candidate);
  attempt.lackedVerdict = call.message.trim() !== '' && !readReview(call.message);
  if (call.end.kind === 'answered') setVerdict(context, attempt, readReview(call.message), false);
  if (attempt.review?.verdict === 'RUGGED' && !attempt.review.rejected)
    run.findings.store('review', subject, attempt.review);
  return call.outcome;
}

function setVerdict(context: PhaseContext, attempt: Attempt, verdict: Review | null, inline: boolean): void {
  const { step } = context;
  attempt.review = verdict;
  step.emit('verdict', { type: 'verdict', verdict: verdict?.verdict ?? null, why: verdict?.why ?? '', inline });
}

async function reviewPrompt(context: PhaseContext, attempt: Attempt, findings: ValidationReport): Promise<string> {
  const { run, snapshot } = context;
  const { candidate, appeals, checks, proof = UNSHOWN } = findings;
  const { movedPlan } = stateOf(snapshot.tasks, attempt.rootKey);
  // The changes to rule on are shown by themselves, so that no cut of a long diff can hide them.
  const apart = appeals.flatMap(({ change }) => change?.path ?? []);
  const changedTests = apart.map((path) => `:(literal)${path}`);
  const testDiff =
    changedTests.length > 0
      ? fenced(await run.repo.patch(candidate.base, candidate.commit, changedTests, 200_000), 'diff')
      : '';
  return render(run.files.templates, 'review', {
    ...projectView(run, [], null),
    ...knownFailuresView(run, snapshot.checks),
    task: taskView(attempt.task),
    lackedVerdict: attempt.lackedVerdict,
    root: attempt.task.followUpOf && attempt.position,
    unchanged: findings.changes.length === 0,
    movedPlan,
    notes: bulleted(attempt.notes),
    claim: attempt.said?.text && fenced(attempt.said.text, 'text'),
    testChanges: appeals.length > 0 && `${appeals.map(({ what }) => `- The agent ${what}.`).join('\n')}\n\n${testDiff}`,
    passesAnyway: proof.outcome === 'passes-anyway',
    isProven: proof.outcome === 'proven',
    isByMutant: proof.how === 'mutant',
    provingTests: bulleted(proof.tests),
    failure: proof.failure && fenced(proof.failure),
    untested: bulleted(proof.untested),
    drift: listSome(findings.drift, 50),
    checks: checks.map(describeCheck).join('\n\n') || 'No command checks this task.',
    diff: await workDiff(run, candidate, apart),
  });
}

/** Only a test command that has never been green can be red here. */
function describeCheck({ command, green, summary, output, tests, flaked }: CheckResult): string {
  const verdict = green ? 'Green' : `Red, as it was before this task${tests ? ', and no test that passed fails' : ''}`;
  const flake = flaked ? `. It is flaky: ${listSome(flaked) || 'it'} failed in a first run` : '';
  return `${verdict} (${summary})${flake}:\n\n${fenced(`$ ${command}\n${lastChars(output, green ? 1000 : 3000)}`)}`;
}
