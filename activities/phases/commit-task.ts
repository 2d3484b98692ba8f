import { rootOf, type Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { branchOf, refsOf } from '../../store/definition.ts';
import { recordFiles } from '../../store/files.ts';
import { currentTasks } from '../../store/tasks.ts';
import { checkerFor } from '../checks/attempt.ts';
import { commitWork } from '../records/commit-work.ts';
import { type Conclusion, writeEntry } from '../records/entry.ts';
import { openPullRequest } from '../records/github.ts';
import { commitMessage, subjectFor } from '../records/message.ts';
import { noteTouched } from './agent-work.ts';
import type { PhaseContext } from './context.ts';
import { tickTogether } from './follow-up.ts';

/** Ticks, writes the records and commits, all in one commit. If the commit fails, the tick is taken back. */
export async function commitVerified(
  context: PhaseContext,
  attempt: Attempt,
  blocker: string | null,
): Promise<Conclusion> {
  const { run, workspace, step, facts } = context;
  const findings = attempt.findings as ValidationReport;
  const root = rootOf(attempt.task, currentTasks(context));
  const subject = subjectFor(
    root,
    attempt.task.followUpOf ? null : (attempt.said?.subject ?? null),
    findings.changes.length > 0,
  );
  const why = findings.worked ? 'verified' : 'already satisfied';
  step.cache('ticked', true);
  tickTogether(context, attempt, true);
  Object.assign(facts, await writeEntry(step, facts, attempt, { result: 'verified', why }, blocker));
  const message = commitMessage(subject, describeProof(root, attempt, findings), {
    Task: root.id,
    Component: run.definition.child?.component ?? null,
    Run: run.definition.key,
    Iteration: step.iteration,
  });
  const { outcome, reformatted, isExact } = await commitWork(step, workspace, {
    report: findings,
    message,
    records: run.definition.child ? [] : recordFiles(run.files),
    strays: facts.strays,
    checker: checkerFor(step, attempt, facts.suite.green),
  });
  noteTouched(facts, reformatted);
  if (!('sha' in outcome)) {
    tickTogether(context, attempt, false);
    if ('problem' in outcome)
      return { result: 'failed', why: oneLine(outcome.problem, 300), feedback: outcome.problem };
    return 'again' in outcome
      ? { result: 'cut', why: outcome.again }
      : { result: 'cut', why: 'the work could not be committed', obstacle: outcome.obstacle };
  }
  await workspace.repo.git(['update-ref', attemptRef(context), outcome.sha]);
  if (isExact) workspace.tree.noteCommit(outcome.sha, findings.tree);
  facts.head = outcome.sha;
  // A check or a hook that changed files has made a tree on which not every command has run. So has a person's commit.
  const isChecked =
    findings.steady && reformatted.length === 0 && (!('parent' in outcome) || outcome.parent === findings.head);
  const suite = findings.checks.find(({ command }) => command === attempt.suite);
  if (suite?.green) facts.suite = { green: true, passed: suite.passed, empty: false };
  facts.green = {
    commit: outcome.sha,
    commands: isChecked
      ? findings.checks.filter(({ green, empty }) => green && !empty).map(({ command }) => command)
      : [],
  };
  forgetTask(context, attempt.rootKey);
  if (run.options.pr === 'task' && findings.changes.length > 0) {
    const branch = branchOf(run.definition, `pr-${step.iteration}`);
    const request = {
      branch,
      previous: facts.lastPullRequest,
      title: subject,
      body: message.slice(subject.length).trim(),
    };
    if (await openPullRequest(step, workspace, request)) facts.lastPullRequest = branch;
  }
  return {
    result: 'verified',
    why,
    commit: workspace.repo.info.kind === 'shadow' ? undefined : `${outcome.sha.slice(0, 7)} ${subject}`,
  };
}

function describeProof(root: Task, { review }: Attempt, { checks, worked }: ValidationReport): string[] {
  return [
    `Task ${root.id}${worked ? '' : ', already satisfied'}: ${root.title}`,
    ...checks
      .filter(({ green }) => green)
      .map(({ command, summary }) => `Checked: ${oneLine(command, 200)} (${summary})`),
    ...(review ? [`Review: ${review.verdict}`] : []),
  ];
}

function forgetTask(context: PhaseContext, key: string): void {
  const { facts } = context;
  delete facts.feedback[key];
  delete facts.parked[key];
  facts.redAtRest = facts.redAtRest.filter((one) => one !== key);
  Object.assign(facts, {
    current: null,
    touched: {},
    manifest: null,
    diagnosis: null,
    handoff: null,
    workWasCommitted: false,
    handedOver: [],
  });
}

export function attemptRef(context: PhaseContext): string {
  const { run, step } = context;
  return `${refsOf(run.definition)}/attempt-${step.iteration}`;
}
