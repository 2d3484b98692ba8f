import { rootOf, type Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { branchOf, refsOf } from '../../store/definition.ts';
import { recordFiles } from '../../store/files.ts';
import { currentTasks } from '../../store/tasks.ts';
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
  tickTogether(context, attempt, true);
  Object.assign(facts, await writeEntry(step, facts, attempt, { result: 'verified', why }, blocker));
  const message = commitMessage(subject, describeProof(root, attempt, findings), {
    Task: root.id,
    Component: run.definition.child?.component ?? null,
    Run: run.definition.key,
    Iteration: step.iteration,
  });
  const { outcome, reformatted } = await commitWork(step, workspace, {
    attempt,
    report: findings,
    message,
    ref: attemptRef(context),
    records: run.definition.child ? [] : recordFiles(run.files),
    strays: facts.strays,
    suiteWasGreen: facts.suite.green,
  });
  if (reformatted.length > 0) findings.steady = false;
  noteTouched(facts, reformatted);
  if (!('sha' in outcome)) {
    tickTogether(context, attempt, false);
    if ('problem' in outcome)
      return { result: 'failed', why: oneLine(outcome.problem, 300), feedback: outcome.problem };
    return {
      result: 'cut',
      why: 'git could not commit',
      obstacle: outcome.obstacle ? `git could not commit: ${outcome.obstacle}` : undefined,
    };
  }
  workspace.tree.noteCommit(outcome.sha, findings.steady && facts.strays.length === 0 && !workspace.repo.hasHooks);
  const suite = findings.checks.find(({ command }) => command === attempt.suite);
  if (suite?.green) facts.suite = { green: true, passed: suite.passed, empty: false };
  // A check or a hook that changed files has made a tree on which not every command has run.
  facts.green = {
    commit: outcome.sha,
    commands: findings.steady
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
  Object.assign(facts, { current: null, touched: {}, manifest: null, diagnosis: null, handoff: null });
}

export function attemptRef(context: PhaseContext): string {
  const { run, step } = context;
  return `${refsOf(run.definition)}/attempt-${step.iteration}`;
}
