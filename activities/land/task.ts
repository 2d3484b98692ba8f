import { basename } from 'node:path';
import { z } from 'zod';
import { distinct } from '../../core/lists.ts';
import type { WarningKind } from '../../core/status/events.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { rootOf } from '../../core/tasks/task.ts';
import { fenced, listSome, oneLine } from '../../core/text.ts';
import { evidenceIn } from '../../plan/trackers/index.ts';
import { addedDependencies, isManifest } from '../../project/checks/dependencies.ts';
import { messagesFor } from '../../project/checks/rehearsal.ts';
import { treeWithTicks } from '../../project/commits/committed-plan.ts';
import type { Attempt, ValidationReport } from '../../store/attempt.ts';
import { checkResultSchema } from '../../store/attempt.ts';
import type { Candidate } from '../../store/candidate.ts';
import { candidateSchema } from '../../store/candidate.ts';
import { branchOf, parkedRef, refsOf } from '../../store/definition.ts';
import { summaryOf } from '../../store/proof.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { explainRed } from '../checks/explain.ts';
import { saveAside } from '../produce/outputs.ts';
import { markDone } from '../records/backlog.ts';
import type { Conclusion } from '../records/entry.ts';
import { openPullRequest, unlessItFails } from '../records/github.ts';
import { currentMessage, taskCommit } from '../records/message.ts';
import { ticksWithItsWork } from '../records/plan-format.ts';
import { hasOnePullRequest } from '../records/pull-request.ts';
import { writeBack } from '../records/tracked.ts';
import { attemptRef, revise } from '../step/candidates.ts';
import type { PhaseContext } from '../step/context.ts';
import { requiredFailure, verifyChecks } from '../verify/checks.ts';
import { doubtsAfter, evidenceOf, noteResults } from '../verify/evidence.ts';
import type { Committed } from './commit.ts';
import { commitCandidate } from './commit.ts';
import { concludeConflict } from './conflict.ts';
import { advance, branchTip, follow, hasLanded } from './line.ts';
import { putOnTop } from './replay.ts';

// Commits a task's verified work on the run's line.

/** How often the work is checked again because a person has committed since it was last checked. */
const MAX_ROUNDS = 5;

const madeSchema = z.object({
  /** The work as it was last checked. */
  candidate: candidateSchema,
  checks: z.array(checkResultSchema),
  result: z.union([
    z.object({ sha: z.string() }),
    /** For the agent to mend. */
    z.object({ problem: z.string() }),
    z.object({ obstacle: z.string() }),
    z.object({ interrupted: z.literal(true) }),
  ]),
});
type Made = z.infer<typeof madeSchema>;

export async function commitVerified(context: PhaseContext, attempt: Attempt): Promise<Conclusion> {
  const { run, step, snapshot } = context;
  const report = attempt.findings as ValidationReport;
  const tasks = currentTasks(context);
  const root = rootOf(attempt.task, tasks);
  const evidence = evidenceOf(run, attempt, report);
  const described = taskCommit(step, root, attempt, report, evidence);
  const messages = messagesFor(run.definition, described);
  const { candidate, checks, result } = await step.once('commit', madeSchema, () =>
    commitOnBranch(context, attempt, messages),
  );
  if (!('sha' in result)) {
    if (report.undeclared.length === 0) updateTask(snapshot.tasks, root.key, { candidate });
    if ('problem' in result) return { result: 'failed', why: oneLine(result.problem, 300), feedback: result.problem };
    return 'obstacle' in result
      ? { result: 'cut', why: 'the work could not be committed', obstacle: result.obstacle }
      : { result: 'cut', why: 'the commit was interrupted' };
  }

  const sha = await concludeConflict(context, root.key, result.sha);
  const { line } = snapshot;
  const doubts = doubtsAfter(context, attempt);
  const isAnswer = rulesFor(root).isFromPullRequest && sha === candidate.base;
  const { movedPlan, candidate: whole } = stateOf(snapshot.tasks, root.key);
  if (candidate.base !== line.tip) await follow(context, candidate.base);
  Object.assign(line, { tip: sha, movedPlan: movedPlan ?? line.movedPlan });
  // The commit differs from what was checked by its tick at most.
  const green = run.findings.greenOn(await run.repo.treeOf(candidate.commit));
  run.findings.noteGreen(
    await run.repo.treeOf(sha),
    checks.filter(({ command }) => green.includes(command)),
  );
  noteResults(
    context,
    sha,
    attempt.suite,
    checks.filter(({ command }) => command === attempt.suite || attempt.gates.includes(command)),
  );
  // A task and its follow-ups are one piece of work, with one commit.
  for (const { key } of tasks.filter((task) => task.key === root.key || task.followUpOf === root.id)) {
    const proof = key === root.key ? report.proof : key === attempt.task.key ? report.ownProof : undefined;
    markDone(context, [key], {
      commit: isAnswer ? null : sha,
      doubts: doubts.length > 0 ? doubts : undefined,
      answer: isAnswer ? attempt.said?.text : undefined,
      evidence: isAnswer ? null : evidenceOf(run, attempt, { ...report, proof }),
      proof: summaryOf(proof),
    });
  }
  snapshot.current = null;
  if (described.closes)
    snapshot.tracker.owed.push({ reference: described.closes, sha, evidence: evidenceIn(described.body) });
  await advance(context, { checks: true });

  saveAside(run);
  await tellOfChanges(context, root, report, whole);
  await run.repo.git(['update-ref', '-d', parkedRef(run.definition, root.key)]);
  const commit = stateOf(snapshot.tasks, root.key).done?.commit ?? sha;
  const [subject = '', ...body] = currentMessage(run, described).split('\n');
  if (run.options.pr && !hasOnePullRequest(context) && report.changes.length > 0) {
    const branch = branchOf(run.definition, `pr-${step.iteration}`);
    const request = { branch, previous: snapshot.lastPullRequest, title: subject, body: body.join('\n').trim() };
    if (await unlessItFails(run, branch, openPullRequest(context, commit, request))) snapshot.lastPullRequest = branch;
  }
  if (described.closes) await writeBack(context);
  return {
    result: 'verified',
    why: distinct([report.changes.length > 0 ? null : 'already satisfied', evidence]).join(', ') || 'unchecked',
    commit:
      run.repo.info.kind === 'shadow' || isAnswer
        ? undefined
        : `${commit.slice(0, 7)} ${subject}${evidence ? ` (${evidence})` : ''}`,
  };
}

/** Puts the work on top of the branch if that has moved. After a conflict it stays on the run's line, to land later. */
async function commitOnBranch(context: PhaseContext, attempt: Attempt, messages: readonly string[]): Promise<Made> {
  const { run, step, snapshot } = context;
  const report = attempt.findings as ValidationReport;
  let { candidate, checks } = report;
  const ended = (result: Made['result']): Made => ({ candidate, checks, result });
  const checkAgain = async (name: string, changed: Candidate, occasion: string): Promise<Made | null> => {
    ({ candidate, checks } = await verifyChecks(context, attempt, name, changed));
    if (checks.some(({ interrupted }) => interrupted)) return ended({ interrupted: true });
    const red = requiredFailure(attempt, checks, snapshot.checks.suite.green);
    return red ? ended({ problem: `${occasion}: ${explainRed(red)}` }) : null;
  };

  for (let round = 1; round <= MAX_ROUNDS && hasLanded(snapshot.line); round++) {
    const moved = await step.once(`moved-${round}`, candidateSchema.nullable(), async () => {
      const now = await branchTip(run);
      if (!now || now === candidate.base) return null;
      const onTop = await putOnTop(step, candidate, now, `${refsOf(run.definition)}/on-top-${step.iteration}`);
      return onTop.conflicts.length > 0 ? null : onTop.candidate;
    });
    if (!moved) break;
    step.logDecision(`moved-${round}`, 'the branch has new commits, so the checks run again on top of them');
    const failure = await checkAgain(`recheck-${round}`, moved, 'After a new commit on the branch');
    if (failure) return failure;
  }
  const needsNoCommit = run.definition.child || (rulesFor(attempt.task).isFromPullRequest && hasLanded(snapshot.line));
  if (needsNoCommit && candidate.commit === candidate.base) return ended({ sha: candidate.base });

  let { result, reformatted } = await commitWithTick(context, 'commit-1', candidate, attempt.rootKey, messages);
  if (reformatted && !('interrupted' in result)) {
    const failure = await checkAgain('recheck-hooks', reformatted, 'A commit hook changed files, and then');
    if (failure) return failure;
    ({ result, reformatted } = await commitWithTick(context, 'commit-2', candidate, attempt.rootKey, messages));
    if (reformatted && 'sha' in result)
      return ended({ obstacle: 'a commit hook changes the files each time, so no commit is the one that was checked' });
  }
  return ended(
    'refusal' in result
      ? { problem: `The checks were green, but a commit hook refused the commit:\n\n${fenced(result.refusal)}` }
      : result,
  );
}

/** Commits work with its task ticked in the committed plan, where the tick can go with it. No candidate keeps the tick. */
async function commitWithTick(
  { run, step }: PhaseContext,
  name: string,
  candidate: Candidate,
  key: string,
  messages: readonly string[],
): Promise<Committed> {
  const { repo, definition } = run;
  const offer = (id: string, commit: string): Promise<Committed> =>
    commitCandidate(step, id, { ...candidate, commit }, { messages, ref: attemptRef(step) });
  const ticked = await step.once(`${name}.ticked`, z.string().nullable(), async () => {
    const tree = await treeWithTicks(definition, candidate.commit, [key], {
      mayTick: (plan) => ticksWithItsWork(run, plan, key),
      original: run.plan,
    });
    return tree && repo.commit(tree, [candidate.base], 'Verified work');
  });
  if (!ticked) return offer(name, candidate.commit);
  const { result, reformatted } = await offer(name, ticked);
  if ('sha' in result && !reformatted) return { result, reformatted };

  // A hook's quarrel with the plan is not the agent's, so the tick then waits for the run's own commit.
  const ticks = await repo.changes(candidate.commit, ticked);
  const hooked = reformatted ? await repo.changes(ticked, reformatted.commit) : [];
  const isAboutPlan = ticks.some(
    ({ path }) =>
      hooked.some((one) => one.path === path) || ('refusal' in result && result.refusal.includes(basename(path))),
  );
  if (isAboutPlan) return offer(`${name}-unticked`, candidate.commit);
  const without = (): Promise<Candidate> => revise(step, candidate, hooked, { ref: `${attemptRef(step)}-reformatted` });
  return {
    result,
    reformatted: reformatted && {
      ...(await step.once(`${name}.hooked`, candidateSchema, without)),
      work: candidate.work,
    },
  };
}

async function tellOfChanges(
  { run, step }: PhaseContext,
  { id }: Task,
  { appeals, askedFor = [], changes, undeclared }: ValidationReport,
  whole: Candidate | undefined,
): Promise<void> {
  const { repo } = run;
  // A task that is redone may have to be told of again.
  const tell = (text: string, kind: WarningKind): void =>
    step.emit(`told-${digest(text)}`, { type: 'warning', text: `${id} ${text}`, kind });
  for (const { what } of appeals) tell(what, 'accepted-change');
  for (const what of askedFor) tell(`${what}, which the task names`, 'accepted-change');
  for (const { path, before, after } of changes.filter((change) => isManifest(change.path))) {
    const added = addedDependencies(path, await repo.content(before), await repo.content(after));
    const advice = run.options.inPlace ? '' : '. Install it before you run the tests in your folder';
    if (added.length > 0) tell(`added ${listSome(added, 20)} to ${path}${advice}`, 'dependency');
  }
  if (undeclared.length === 0 || !whole) return;
  const ref = `${refsOf(run.definition)}/undeclared-${step.iteration}`;
  await repo.git(['update-ref', ref, whole.commit]);
  run.warn(`not declared in the manifest of ${id}, so not committed: ${listSome(undeclared)}. It is kept at ${ref}`);
}
