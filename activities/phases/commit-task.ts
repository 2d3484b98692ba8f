import * as z from 'zod';
import { distinct } from '../../core/lists.ts';
import { rootOf } from '../../core/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { evidenceIn } from '../../plan/trackers/index.ts';
import { addedDependencies, isManifest } from '../../project/dependencies.ts';
import { messagesFor } from '../../project/rehearsal.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { branchOf, refsOf } from '../../store/definition.ts';
import { currentTasks } from '../../store/tasks.ts';
import { checkerFor } from '../checks/attempt.ts';
import { commitWork } from '../records/commit-work.ts';
import { type Conclusion, writeEntry } from '../records/entry.ts';
import { openPullRequest } from '../records/github.ts';
import { currentMessage, taskCommit } from '../records/message.ts';
import { formatPlan, tickDisturbsFormat } from '../records/plan-format.ts';
import { noteTouched } from './agent-work.ts';
import type { PhaseContext } from './context.ts';
import { evidenceOf, noteResults } from './evidence.ts';
import { tickTogether } from './follow-up.ts';
import { writeBack } from './tracked.ts';

/** Ticks, writes the records and commits, all in one commit. If the commit fails, the tick is taken back. */
export async function commitVerified(
  context: PhaseContext,
  attempt: Attempt,
  blocker: string | null,
): Promise<Conclusion> {
  const { run, workspace, step, facts } = context;
  const findings = attempt.findings as ValidationReport;
  const root = rootOf(attempt.task, currentTasks(context));
  const evidence = evidenceOf(run, attempt, findings);
  const described = taskCommit(step, root, attempt, findings, evidence);
  const why = distinct([findings.worked ? null : 'already satisfied', evidence]).join(', ') || 'unchecked';
  step.cache('ticked', true);
  const { plan, definition } = run;
  const isDisturbed =
    plan &&
    definition.learned.formatsPlan &&
    (await step.once('disturbs', z.boolean(), () => tickDisturbsFormat(plan.read(), root.key)));
  tickTogether(context, attempt, true);
  if (isDisturbed) await formatPlan(step, workspace);
  Object.assign(facts, await writeEntry(step, facts, attempt, { result: 'verified', why }, blocker));
  const { outcome, reformatted, isExact } = await commitWork(step, workspace, {
    report: findings,
    messages: messagesFor(definition, described),
    strays: facts.strays,
    checker: checkerFor(step, attempt, facts),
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
  const isChecked = findings.steady && reformatted.length === 0;
  // After a person's commit, the results are those of another tree, and the next failure has that commit measured.
  const isOnChecked = !('parent' in outcome) || outcome.parent === findings.head;
  const standing = findings.checks.filter(
    ({ command }) => command === attempt.suite || attempt.gates.includes(command),
  );
  noteResults(context, isOnChecked ? outcome.sha : findings.head, attempt.suite, standing);
  for (const { key, followUpOf } of currentTasks(context))
    if (evidence && (key === root.key || followUpOf === root.id)) facts.evidence[key] = evidence;
  facts.green = {
    commit: outcome.sha,
    commands:
      isChecked && isOnChecked
        ? findings.checks.filter(({ green, empty }) => green && !empty).map(({ command }) => command)
        : [],
  };
  forgetTask(context, attempt.rootKey);
  for (const { what } of findings.testChanges) run.warn(`${root.id} ${what}`, 'accepted-change');
  for (const { path, before, after } of findings.changes.filter((change) => isManifest(change.path))) {
    const added = addedDependencies(path, await workspace.repo.content(before), await workspace.repo.content(after));
    if (added.length > 0) run.warn(`${root.id} added ${listSome(added, 20)} to ${path}`, 'dependency');
  }
  const [subject = '', ...body] = currentMessage(run, described).split('\n');
  if (run.options.pr === 'task' && findings.changes.length > 0) {
    const branch = branchOf(run.definition, `pr-${step.iteration}`);
    const request = {
      branch,
      previous: facts.lastPullRequest,
      title: subject,
      body: body.join('\n').trim(),
    };
    if (await openPullRequest(step, workspace, request)) facts.lastPullRequest = branch;
  }
  if (described.closes)
    await writeBack(context, { reference: described.closes, sha: outcome.sha, evidence: evidenceIn(described.body) });
  return {
    result: 'verified',
    why,
    commit:
      workspace.repo.info.kind === 'shadow'
        ? undefined
        : `${outcome.sha.slice(0, 7)} ${subject}${evidence ? ` (${evidence})` : ''}`,
  };
}

function forgetTask(context: PhaseContext, key: string): void {
  const { facts } = context;
  delete facts.feedback[key];
  delete facts.parked[key];
  delete facts.refused[key];
  delete facts.questions[key];
  facts.redAtRest = facts.redAtRest.filter((one) => one !== key);
  Object.assign(facts, {
    current: null,
    touched: {},
    manifest: null,
    diagnosis: null,
    handoff: null,
    workWasCommitted: false,
    handedOver: [],
    denied: [],
    approval: null,
  });
}

export function attemptRef(context: PhaseContext): string {
  const { run, step } = context;
  return `${refsOf(run.definition)}/attempt-${step.iteration}`;
}
