import { type Review, readReview } from '../../core/answers.ts';
import type { CallOptions, CallOutcome } from '../../core/outcomes.ts';
import { fenced, listSome, tail } from '../../core/text.ts';
import { render } from '../../project/prompts/render.ts';
import { projectView, taskView } from '../../project/prompts/views.ts';
import type { Attempt, ValidationReport } from '../../store/facts.ts';
import { guardedCall } from '../guards/call.ts';
import { workDiff } from '../records/diff.ts';
import type { Stage } from '../step/step.ts';
import { attemptOf } from './implement.ts';
import { explainRefusals } from './validate.ts';

/** Gets one verdict on green work: from a fresh read-only agent, or with no order from the implementing one. */
export async function review(stage: Stage, order: CallOptions | null): Promise<CallOutcome> {
  const { run } = stage;
  const attempt = attemptOf(stage);
  const findings = attempt.findings as ValidationReport;
  const answered: CallOutcome = { kind: 'answered', ...run.spending };
  // A judge has already failed the task.
  if (findings.problem) return answered;
  stage.emit('review', { type: 'phase', phase: 'review' });
  if (!order) {
    if (run.options.review !== 'inline' || attempt.task.origin === 'land') return answered;
    setVerdict(stage, attempt, attempt.said?.review ?? null, true);
    if (!attempt.review)
      findings.problem =
        'The checks were green, but the final message had no verdict, and no verdict is no pass. End it with the JSON object that the rubric asks for.';
    return answered;
  }
  const call = await guardedCall(stage, {
    role: 'review',
    order,
    access: 'read',
    commands: [],
    prompt: () => reviewPrompt(stage, attempt, findings),
    objection: (message) => (readReview(message) ? null : 'the reviewer gave no verdict, and no verdict is no pass'),
  });
  if (call.refusals.length > 0) {
    attempt.refusals.push(...call.refusals);
    findings.problem = explainRefusals(
      call.refusals,
      "The reviewer's verdict was refused, since a reviewer may only read",
    );
    return { ...answered, ...run.spending };
  }
  if (call.end.kind === 'answered') setVerdict(stage, attempt, readReview(call.message), false);
  return call.outcome;
}

function setVerdict(stage: Stage, attempt: Attempt, verdict: Review | null, inline: boolean): void {
  attempt.review = verdict;
  stage.emit('verdict', { type: 'verdict', verdict: verdict?.verdict ?? null, why: verdict?.why ?? '', inline });
}

async function reviewPrompt(stage: Stage, attempt: Attempt, findings: ValidationReport): Promise<string> {
  const { run } = stage;
  const { head, tree, testChanges, checks } = findings;
  // The changes to tests are shown by themselves, so that no cut of a long diff can hide them.
  const changedTests = testChanges.flatMap(({ change }) => change?.path ?? []).map((path) => `:(literal)${path}`);
  const testDiff =
    changedTests.length > 0 ? fenced(await run.repo.patch(head, tree, changedTests, 200_000), 'diff') : '';
  return render(run.files.templates, 'review', {
    ...projectView(run, attempt.gates, attempt.suite),
    task: taskView(attempt.task),
    root: attempt.task.followUpOf && attempt.position,
    unchanged: !findings.worked,
    testChanges:
      testChanges.length > 0 && `${testChanges.map(({ what }) => `- The agent ${what}.`).join('\n')}\n\n${testDiff}`,
    drift: listSome(findings.drift, 50),
    checks:
      checks
        .map(({ command, summary, output }) => fenced(`$ ${command}\n${tail(output, 3000)}\n[${summary}]`))
        .join('\n\n') || 'No command checks this task.',
    diff: await workDiff(stage, findings),
  });
}
