import { formatDuration } from '../duration.ts';
import type { Checkpoint, Interruption, PullRequestNews, Recorded, Scored, TaskRef } from '../status/outcomes.ts';
import type { Ending } from '../status/status.ts';
import { count, dollars } from '../text.ts';
import type { Inbox } from './inbox.ts';
import {
  type Approach,
  historyOf,
  patienceOf,
  reasonToGiveUp,
  withApproach,
  withFailure,
  withUnfinishedAttempt,
} from './ladder.ts';
import type { Limits, LoopState, PendingStep, TaskHistory } from './state.ts';

// Every decision of the loop, as pure functions of its state and what just happened.

const STEADY_SUCCESSES = 2;
const MAX_GIVEN_UP_IN_A_ROW = 3;
const MAX_REOPENINGS = 3;
const MAX_REPLANS = 2;
const REPLAN_AT_INVALIDATIONS = 3;
const REPLAN_AT_STALLED_TASKS = 2;

export type NextStep = PendingStep | { kind: 'iterate' } | { kind: 'end'; ending: Ending };

export function decideNextStep(state: LoopState, limits: Limits, stop: Inbox['stop']): NextStep {
  const [due] = state.due;
  if (due?.kind === 'block') return due;
  if (state.ending) return { kind: 'end', ending: state.ending };
  // The final checks run despite a plain stop or a cap on iterations or cost, so that a finished run ends as done.
  const closing = due?.kind === 'checkpoint' && due.final && stop !== 'now' && !timeCap(state.elapsedMs, limits);
  if (closing) return due;
  // Looking at a pull request costs nothing, so of the caps only that on time ends it.
  const isFree = due?.kind === 'follow';
  const ending = stopOrCap(isFree ? { ...state, sharedCostUsd: null } : state, limits, stop);
  if (ending) return { kind: 'end', ending };
  if (isFree) return due;
  if (due?.kind === 'baseline' || due?.kind === 'checkpoint' || due?.kind === 'review') return due;
  const capped = iterationCap(state.iterations, limits);
  return capped ? { kind: 'end', ending: capped } : (due ?? { kind: 'iterate' });
}

export function stopOrCap(state: LoopState, limits: Limits, stop: Inbox['stop']): Ending | null {
  return (stop && STOPPED) ?? timeCap(state.elapsedMs, limits) ?? costCap(state.sharedCostUsd, limits);
}

/** The judging or the final review was interrupted. The step stays due, so that `resume` does what is left. */
export function afterUnjudged(state: LoopState, why: string, limits: Limits, stop: Inbox['stop']): LoopState {
  const escalation: Ending = { state: 'escalated', reason: why };
  return { ...state, ending: state.ending ?? stopOrCap(state, limits, stop) ?? escalation };
}

export const STOPPED: Ending = { state: 'stopped', reason: 'stopped on request' };

function exhausted(cap: string): Ending {
  return { state: 'exhausted', reason: `reached the cap of ${cap} with work left` };
}

function iterationCap(iterations: number, { maxIterations: cap }: Pick<Limits, 'maxIterations'>): Ending | null {
  return cap > 0 && iterations >= cap ? exhausted(`${count(cap, 'iteration')} (--max-iterations)`) : null;
}

export function timeCap(elapsedMs: number, { maxDuration }: Pick<Limits, 'maxDuration'>): Ending | null {
  return maxDuration && elapsedMs >= maxDuration ? exhausted(`${formatDuration(maxDuration)} (--max-duration)`) : null;
}

export function costCap(costUsd: number | null, { maxTotalCostUsd }: Pick<Limits, 'maxTotalCostUsd'>): Ending | null {
  if (!maxTotalCostUsd || (costUsd ?? 0) < maxTotalCostUsd) return null;
  return exhausted(`${dollars(maxTotalCostUsd)} in cost (--max-total-cost-usd)`);
}

/** Applies the notes and the escalation that people have sent since the last step. */
export function afterMessages(state: LoopState, inbox: Pick<Inbox, 'hasNote' | 'escalation'>): LoopState {
  // A note is for the agent, so the agent is called even where finished work was waiting.
  if (!inbox.escalation) return inbox.hasNote ? { ...state, workDone: false, hasNewMessage: true } : state;
  return {
    ...state,
    hasNewMessage: true,
    diagnose: true,
    trouble: null,
    strong: { successes: 0, model: inbox.escalation.model },
  };
}

/**
 * The state in which a task that was about to be given up gets another attempt, since a person has sent a message that
 * no agent has seen. Null if that is not the case. A note earns one attempt, and an escalation a fresh set.
 */
export function withAnotherAttempt(state: LoopState): LoopState | null {
  const [due] = state.due;
  if (due?.kind !== 'block' || !state.hasNewMessage) return null;
  return { ...afterPendingStep(state), trouble: state.diagnose ? null : due.history };
}

/** A person has looked at the run, so every task gets a fresh set of attempts. */
export function afterResume(state: LoopState): LoopState {
  const trouble = state.workDone ? state.trouble : null;
  return { ...state, ending: null, trouble, givenUp: 0, reopened: {}, bestScore: null, limitedUntil: {} };
}

export interface IterationOutcome {
  task: TaskRef;
  approach: Approach;
  interruption: Interruption | null;
  recorded: Recorded;
}

export function afterIteration(before: LoopState, attempt: IterationOutcome, limits: Limits): LoopState {
  const { recorded, interruption, approach, task } = attempt;
  const state: LoopState = {
    ...before,
    iterations: before.iterations + 1,
    ending: recorded.ending ?? before.ending,
    due: limits.sleep > 0 ? [{ kind: 'sleep' }] : [],
  };
  if (recorded.result === 'cut') {
    return {
      ...state,
      trouble: historyOf(task, before),
      workDone: !recorded.needsAgent && (interruption?.workDone ?? true),
    };
  }
  const history = withApproach(historyOf(task, before), approach);
  const judged = { ...state, diagnose: false, workDone: false, hasNewMessage: false };
  if (recorded.isMeasured && recorded.result !== 'verified') return afterMiss(judged, history, recorded.why, limits);
  if (recorded.result === 'follow-up') return { ...judged, trouble: { ...history, isFollowedUp: true } };
  if (recorded.result !== 'verified')
    return afterFailedAttempt(judged, withUnfinishedAttempt(history, recorded), limits);
  return afterSuccess({ ...judged, trouble: recorded.provisional ? history : null }, recorded, limits);
}

function afterSuccess(state: LoopState, recorded: Recorded, limits: Limits): LoopState {
  const successes = (state.strong?.successes ?? 0) + (recorded.provisional ? 0 : 1);
  const next: LoopState = {
    ...state,
    givenUp: 0,
    checked: state.checked && recorded.checked,
    strong: state.strong && successes < STEADY_SUCCESSES ? { ...state.strong, successes } : null,
  };
  if (recorded.remaining === 0) {
    // A STOP file written along with the last task stops nothing.
    const ending = next.ending?.state === 'stopped' ? null : next.ending;
    return { ...next, ending, due: [{ kind: 'checkpoint', final: true }] };
  }
  const piledUp = recorded.invalidations >= REPLAN_AT_INVALIDATIONS;
  const due: PendingStep[] = [
    ...(recorded.phaseEnded ? [{ kind: 'checkpoint', final: false } as const] : []),
    ...(piledUp ? replan(next, limits, `${recorded.invalidations} notes say that it no longer holds`) : []),
    ...next.due,
  ];
  return { ...next, due };
}

/** After a failed attempt, gives the task up or moves to the strong model, as the stall ladder says. */
function afterFailedAttempt(state: LoopState, history: TaskHistory, limits: Limits): LoopState {
  const why = reasonToGiveUp(history, limits);
  if (why) return { ...state, trouble: null, due: [{ kind: 'block', task: history.task, why, history }] };
  const needsStrong = history.reflected !== 'no' || state.strong !== null;
  return {
    ...state,
    trouble: history,
    strong: needsStrong ? { successes: 0, model: state.strong?.model ?? null } : null,
  };
}

/** An attempt at a metric that is thrown away is no stall, and needs no diagnosis. The last one goes to the strong model. */
function afterMiss(state: LoopState, before: TaskHistory, why: string, limits: Limits): LoopState {
  const history = { ...before, failures: before.failures + 1, why };
  const left = patienceOf(limits) - history.failures;
  if (left > 0)
    return { ...state, trouble: history, strong: state.strong ?? (left === 1 ? { successes: 0, model: null } : null) };
  const reason = `${count(history.failures, 'attempt')} in a row without a gain. The last: ${why}`;
  return { ...state, trouble: null, due: [{ kind: 'block', task: history.task, why: reason, history }] };
}

/** The step that was due is over. */
export function afterPendingStep(state: LoopState): LoopState {
  return { ...state, due: state.due.slice(1) };
}

/** `stuck` is the escalation that applies when no other task can be worked on. */
export function afterBlock(before: LoopState, stuck: Ending | null, why: string, limits: Limits): LoopState {
  const state = {
    ...afterPendingStep(before),
    strong: null,
    givenUp: before.givenUp + 1,
    stalledTasks: before.stalledTasks + 1,
  };
  if (state.ending) return state;
  if (state.givenUp >= MAX_GIVEN_UP_IN_A_ROW) {
    const reason = `${state.givenUp} tasks in a row were given up, the last after ${why}`;
    return { ...state, ending: { state: 'escalated', reason } };
  }
  const several = state.stalledTasks >= REPLAN_AT_STALLED_TASKS;
  const due = several ? replan(state, limits, `${state.stalledTasks} tasks have stalled`) : [];
  return { ...state, due, ending: due.length > 0 ? null : stuck };
}

function replan(state: LoopState, limits: Limits, why: string): PendingStep[] {
  return limits.canReplan && state.replans < MAX_REPLANS ? [{ kind: 'plan', why }] : [];
}

export function afterPlan(state: LoopState, regenerated: boolean): LoopState {
  return { ...afterPendingStep(state), stalledTasks: 0, replans: state.replans + (regenerated ? 1 : 0) };
}

export function afterCheckpoint(state: LoopState, checkpoint: Checkpoint): LoopState {
  switch (checkpoint.kind) {
    case 'wait':
    case 'interrupted':
      return state;
    case 'halt':
      return { ...state, ending: checkpoint.ending };
    case 'green':
      return afterPendingStep(state);
    case 'reopened': {
      const reopened = { ...state.reopened };
      for (const key of checkpoint.keys) reopened[key] = (reopened[key] ?? 0) + 1;
      const circling = checkpoint.keys.find((key) => (reopened[key] ?? 0) > MAX_REOPENINGS);
      const reason = `the check of "${circling}" keeps breaking after it is fixed: it may be flaky, or at odds with another`;
      return { ...afterPendingStep(state), reopened, ending: circling ? { state: 'escalated', reason } : state.ending };
    }
  }
}

export function afterShortfall(before: LoopState, short: Scored & { kind: 'short' }, limits: Limits): LoopState {
  const state = afterPendingStep(before);
  // Reaching a later tier is progress whatever the score there.
  const reached = short.tier * 1000 + short.score;
  if (state.bestScore === null || reached > state.bestScore) return { ...state, bestScore: reached, trouble: null };
  const why = `the score of tier ${short.tier} stays at ${short.score}`;
  return afterFailedAttempt(
    state,
    withFailure({ ...historyOf(short.task, state), why }, 'the score is flat', true),
    limits,
  );
}

/** The only way to `done`: the final checks were green, and no task is left. */
export function afterFinalGreen(before: LoopState, green: Checkpoint & { kind: 'green' }, limits: Limits): LoopState {
  if (green.remaining > 0) return afterPendingStep(before);
  const state = { ...afterPendingStep(before), checked: before.checked && green.checked };
  return limits.followsPullRequest ? { ...state, due: [{ kind: 'follow', quietMs: 0 }] } : asDone(state);
}

function asDone(state: LoopState, more = ''): LoopState {
  const reason = state.checked
    ? 'every task is done, and the final checks passed'
    : 'every task is done, but no command could check all of the work';
  return { ...state, ending: { state: 'done', reason: reason + more } };
}

export function afterLookAtPullRequest(state: LoopState, news: PullRequestNews, quietMs: number): LoopState {
  switch (news.kind) {
    case 'wait':
      return { ...state, due: [{ kind: 'follow', quietMs }] };
    case 'halt':
      return { ...state, ending: news.ending };
    case 'work':
      return {
        ...state,
        due: news.remaining > 0 ? [] : [{ kind: 'checkpoint', final: true }],
        reopened: {},
        givenUp: 0,
      };
    case 'over':
      return asDone({ ...state, due: [] }, `. ${news.why}`);
  }
}

/** The cap that would end a resumed run before it has done anything, or null. */
export function reachedCap(
  spent: { iterations: number; costUsd: number | null; elapsedMs: number },
  caps: Pick<Limits, 'maxIterations' | 'maxTotalCostUsd' | 'maxDuration'>,
): Ending | null {
  return timeCap(spent.elapsedMs, caps) ?? costCap(spent.costUsd, caps) ?? iterationCap(spent.iterations, caps);
}
