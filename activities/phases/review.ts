import { REVIEW_SCHEMA } from '../../core/answer-schemas.ts';
import { type Review, readReview } from '../../core/answers.ts';
import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/origins.ts';
import type { CallOptions, CallOutcome } from '../../core/outcomes.ts';
import { fenced, lastChars, listSome } from '../../core/text.ts';
import { render } from '../../project/prompts/render.ts';
import { bulleted, knownFailuresView, projectView, taskView } from '../../project/prompts/views.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { digest } from '../../system/disk/digest.ts';
import { displayPath } from '../../system/disk/paths.ts';
import { fingerprint } from '../../system/git/repo.ts';
import { explainRefusals } from '../checks/explain.ts';
import { workDiff } from '../records/diff.ts';
import { callForPhase } from './agent-work.ts';
import { attemptOf, type PhaseContext } from './context.ts';
import { currentNotes } from './notes.ts';

/**
 * Gets one verdict on green work: from a fresh read-only agent, or, if `order` is null, from the implementing agent's
 * message.
 */
export async function review(context: PhaseContext, order: CallOptions | null): Promise<CallOutcome> {
  const { run, step, facts } = context;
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
  const subject = digest(
    JSON.stringify([attempt.task.key, attempt.task.description, notes, fingerprint(findings.changes)]),
  );
  // The commit may have been held up, by a hook or a person, after this very work was approved.
  if (facts.approval?.of === subject) {
    setVerdict(context, attempt, facts.approval.review, false);
    return answered;
  }
  const call = await callForPhase(context, {
    role: 'review',
    order,
    access: 'read',
    prompt: () => reviewPrompt(context, attempt, findings),
    schema: REVIEW_SCHEMA,
    whyUnusable: (message) => (readReview(message) ? null : 'the reviewer gave no verdict, and no verdict is no pass'),
  });
  attempt.lackedVerdict = call.message.trim() !== '' && !readReview(call.message);
  if (call.refusals.length > 0) {
    attempt.refusals.push(...call.refusals);
    findings.problem = explainRefusals(
      call.refusals,
      "The reviewer's verdict was refused, since a reviewer may only read",
    );
    return { ...answered, ...run.spending };
  }
  if (call.end.kind === 'answered') setVerdict(context, attempt, readReview(call.message), false);
  if (attempt.review?.verdict === 'RUGGED' && !attempt.review.rejected)
    facts.approval = { of: subject, review: attempt.review };
  return call.outcome;
}

function setVerdict(context: PhaseContext, attempt: Attempt, verdict: Review | null, inline: boolean): void {
  const { step } = context;
  attempt.review = verdict;
  step.emit('verdict', { type: 'verdict', verdict: verdict?.verdict ?? null, why: verdict?.why ?? '', inline });
}

async function reviewPrompt(context: PhaseContext, attempt: Attempt, findings: ValidationReport): Promise<string> {
  const { run, workspace } = context;
  const { head, tree, testChanges, checks } = findings;
  // The changes to rule on are shown by themselves, so that no cut of a long diff can hide them.
  const apart = testChanges.flatMap(({ change }) => change?.path ?? []);
  const changedTests = apart.map((path) => `:(literal)${path}`);
  const testDiff =
    changedTests.length > 0 ? fenced(await workspace.repo.patch(head, tree, changedTests, 200_000), 'diff') : '';
  return render(run.files.templates, 'review', {
    ...projectView(run, [], null),
    ...knownFailuresView(run, context.facts),
    task: taskView(attempt.task),
    lackedVerdict: attempt.lackedVerdict,
    root: attempt.task.followUpOf && attempt.position,
    unchanged: !findings.worked && !attempt.movedPlan,
    movedPlan: attempt.movedPlan && displayPath(workspace.workdir, attempt.movedPlan),
    notes: bulleted(attempt.notes),
    claim: attempt.said?.text && fenced(attempt.said.text, 'text'),
    testChanges:
      testChanges.length > 0 && `${testChanges.map(({ what }) => `- The agent ${what}.`).join('\n')}\n\n${testDiff}`,
    passesAnyway: findings.proof === 'passes-anyway',
    isProven: findings.proof === 'proven',
    drift: listSome(findings.drift, 50),
    checks: checks.map(describeCheck).join('\n\n') || 'No command checks this task.',
    diff: await workDiff(run, { ...findings, changes: findings.changes.filter(({ path }) => !apart.includes(path)) }),
  });
}

/** Only a test command that has never been green can be red here. */
function describeCheck({ command, green, summary, output, tests, flaked }: CheckResult): string {
  const verdict = green ? 'Green' : `Red, as it was before this task${tests ? ', and no test that passed fails' : ''}`;
  const flake = flaked ? `. It is flaky: ${listSome(flaked) || 'it'} failed in a first run` : '';
  return `${verdict} (${summary})${flake}:\n\n${fenced(`$ ${command}\n${lastChars(output, green ? 1000 : 3000)}`)}`;
}
