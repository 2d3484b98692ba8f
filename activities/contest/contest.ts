import { agentFor } from '../../agents/index.ts';
import { isApproval } from '../../core/answers/answers.ts';
import { type Contender, rank } from '../../core/policy/ranking.ts';
import { addCost, type Standing } from '../../core/status/events.ts';
import type { CandidateEnd } from '../../core/status/outcomes.ts';
import { oneLine } from '../../core/text.ts';
import { isTestFile } from '../../project/checks/file-kinds.ts';
import type { Attempt } from '../../store/attempt.ts';
import type { Contest } from '../../store/contest.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { splitZero } from '../../system/git/git.ts';
import { putOnTop } from '../land/replay.ts';
import { attemptRef } from '../step/candidates.ts';
import { attemptOf, candidateInHand, type PhaseContext } from '../step/context.ts';
import { describeProblem } from '../verify/checks.ts';
import { keepObjection, objectionsTo } from '../verify/objections.ts';
import { failsTestsOf } from './cross-test.ts';
import { dropFolders, entryOf, leaveCheckouts, loadOwnSnapshot, takeEntry } from './entries.ts';

/**
 * Ranks the attempts of `--candidates`, and takes the best. Gives its number, or null if they were interrupted. Their
 * work is then kept, and the next iteration calls only the agents that had not finished.
 */
export async function compareCandidates(context: PhaseContext, ends: readonly CandidateEnd[]): Promise<number | null> {
  const { step, snapshot } = context;
  const { rootKey } = attemptOf(context);
  const all = ends.map((end, index) => {
    const own = step.ofCandidate(index + 1);
    return { end, own: { run: own.run, step: own, snapshot: loadOwnSnapshot(own) } };
  });
  const green = all.filter(({ end, own }) => !end && attemptOf(own).isGreen).map(({ own }) => own);
  const contenders: Contender[] = [];
  for (const { end, own } of all) contenders.push(await contenderOf(own, end, green));
  const isCut = step.isInterrupted() || ends.every((end) => end && !end.counts);
  const entries = all.map(({ end, own }) => entryOf(own, !end));
  for (const { own } of all) await leaveCheckouts(own);
  snapshot.heard.notesSeen = Math.max(...all.map(({ own }) => own.snapshot.heard.notesSeen));

  const earlier = stateOf(snapshot.tasks, rootKey).contest;
  const contest: Contest = { entries, inHand: null, since: earlier?.inHand === null ? earlier.since : step.iteration };
  updateTask(snapshot.tasks, rootKey, { contest });
  if (isCut) return null;
  contest.entries = rank(contenders).flatMap(({ number, standing, isInRunning }) =>
    entries.filter((entry) => entry.number === number).map((entry) => ({ ...entry, standing, isWaiting: isInRunning })),
  );
  for (const { number, standing } of contest.entries)
    step.logDecision(`candidate-${number}`, `candidate ${number}: ${standing}`);
  await takeNext(context, contest, contest.entries[0]);
  return contest.inHand;
}

async function contenderOf(own: PhaseContext, end: CandidateEnd, green: readonly PhaseContext[]): Promise<Contender> {
  const attempt = attemptOf(own);
  const { base, commit } = candidateInHand(own);
  const isGreen = green.includes(own);
  const fails: Contender['fails'] = [];
  for (const other of isGreen ? green.filter((one) => one !== own) : []) {
    const test = await failsTestsOf(own, other);
    if (test) fails.push({ number: other.run.candidate ?? 0, test: oneLine(test, 160) });
  }
  const files = splitZero(await own.run.repo.git(['diff-tree', '-r', '-z', '--numstat', base, commit])).map((row) =>
    row.split('\t'),
  );
  const { value = 0, best = 0 } = (isGreen && attempt.findings?.measured) || {};
  const source = files.filter(([, , path = '']) => !isTestFile(path));
  return {
    number: own.run.candidate ?? 0,
    fault: isGreen ? null : oneLine(end?.why ?? faultOf(own, attempt), 300),
    isFinished: !end,
    fails,
    gain: Math.abs(value - best),
    hasChanges: files.length > 0,
    appeals: attempt.findings?.appeals.length ?? 0,
    hasTests: source.length < files.length,
    size: source.reduce((sum, [added, removed]) => sum + (Number(added) || 0) + (Number(removed) || 0), 0),
  };
}

function faultOf(context: PhaseContext, attempt: Attempt): string {
  return attempt.findings?.problem
    ? describeProblem(context, attempt, attempt.findings)
    : (attempt.obstacle ?? 'it was not checked');
}

async function takeNext(
  context: PhaseContext,
  contest: Contest,
  entry: Contest['entries'][number] | undefined,
): Promise<void> {
  if (!entry) return;
  entry.isWaiting = false;
  contest.inHand = entry.number;
  await takeEntry(context, entry);
}

/** If the candidate in hand has fallen and another waits, takes that one, with the tests that the review has brought. */
export async function takeNextCandidate(context: PhaseContext): Promise<boolean> {
  const { step, snapshot } = context;
  const attempt = attemptOf(context);
  const { review, findings, obstacle, rootKey } = attempt;
  const { contest } = stateOf(snapshot.tasks, rootKey);
  const fallen = contest?.entries.find(({ number }) => number === contest.inHand);
  const next = contest?.entries.find(({ isWaiting }) => isWaiting);
  const isRefused = review && !isApproval(review);
  if (!contest || !fallen || !next || obstacle || !(isRefused || findings?.problem)) return false;
  fallen.standing = oneLine(isRefused ? `the reviewer refused it: ${review.why}` : faultOf(context, attempt), 300);
  step.logDecision(`fell-${fallen.number}`, `candidate ${fallen.number} is out, so candidate ${next.number} is next`);
  keepObjection(context, attempt);
  // An appeal was the other one's to make.
  updateTask(snapshot.tasks, rootKey, {
    objections: objectionsTo(context, attempt).map(({ appeal: _, ...one }) => one),
  });
  await takeNext(context, contest, next);
  if (isRefused) attempt.remarks.push(`A reviewer said of another attempt at this task: ${oneLine(review.why, 600)}`);
  return true;
}

/** Tells how each candidate has ended, and what it cost. `failure` is why the one in hand is not done, if it is not. */
export function closeContest(context: PhaseContext, contest: Contest, failure: string | null): void {
  const { run, step, snapshot } = context;
  const { rootKey } = attemptOf(context);
  const calls = run.journal.calls.filter((call) => call.run === run.definition.key && call.iteration >= contest.since);
  const standings = contest.entries.map(({ number, standing, isWaiting }): Standing => {
    const own = calls.filter(({ candidate }) => candidate === number);
    const { adapter, model } = agentFor(run.options, 'implement', {
      strong: false,
      model: null,
      fallback: false,
      candidate: number,
    });
    const isInHand = number === contest.inHand;
    const ending = isInHand
      ? failure
        ? `the next attempt builds on it: ${failure}`
        : standing
      : `${standing}${isWaiting ? ', and needed no review' : ''}`;
    return {
      number,
      agent: [own.at(-1)?.agent ?? adapter.name, own.at(-1)?.model ?? model].filter(Boolean).join(':'),
      hasWon: isInHand && !failure,
      why: ending,
      costUsd: own.reduce<number | null>((sum, { costUsd }) => addCost(sum, costUsd), null),
    };
  });
  step.emit('candidates', { type: 'candidates', standings });
  updateTask(snapshot.tasks, rootKey, { contest: undefined });
  dropFolders(run);
}

/** Puts the work of a contest that was interrupted on the line's tip. One that conflicts with it begins again. */
export async function updateContest({ step, snapshot }: PhaseContext, key: string): Promise<void> {
  const { contest } = stateOf(snapshot.tasks, key);
  for (const entry of contest?.entries.filter(({ isWaiting }) => isWaiting || contest.inHand === null) ?? []) {
    const onTop = await putOnTop(
      step,
      entry.task.candidate,
      snapshot.line.tip,
      attemptRef(step.ofCandidate(entry.number)),
    );
    entry.task.candidate = onTop.candidate;
    if (contest && onTop.conflicts.length > 0) contest.entries = contest.entries.filter((one) => one !== entry);
  }
}
