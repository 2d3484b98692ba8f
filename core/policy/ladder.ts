import type { Recorded, TaskRef } from '../status/outcomes.ts';
import { count } from '../text.ts';
import type { Limits, LoopState, TaskHistory } from './state.ts';

// The stall ladder: two failures, then a diagnosis with one targeted change, then the stronger model with a
// fresh start, then giving up.

const WORKS_REMEMBERED = 6;

/** How the next iteration is to go about its task. */
export interface Approach {
  /** Why a diagnosis comes first, if one does. */
  wonder: string | null;
  /** `none` when finished work only awaits its checks. */
  role: 'implement' | 'reflect' | 'none';
  /** It is the last attempt, and begins from the clean commit. */
  isAfresh: boolean;
  strong: boolean;
  model: string | null;
}

export function approachTo(task: TaskRef, state: LoopState, limits: Limits): Approach {
  const history = historyOf(task, state);
  const usual = { isAfresh: false, strong: state.strong !== null, model: state.strong?.model ?? null };
  if (state.diagnose) return { wonder: 'a person asked for it', role: 'implement', ...usual };
  if (state.workDone && state.trouble?.task.key === task.key) return { wonder: null, role: 'none', ...usual };
  if (history.stall && history.reflected === 'no') return { wonder: history.stall, role: 'reflect', ...usual };
  const isLast = history.failures === limits.maxFailures - 1 || history.idle === limits.maxNoProgress - 1;
  // A person's message and a reviewer's follow-up are about the work as it is.
  const isAfresh = isLast && history.reflected !== 'no' && !state.hasNewMessage && !history.isFollowedUp;
  return { wonder: null, role: 'implement', ...usual, isAfresh };
}

export function historyOf(task: TaskRef, state: LoopState): TaskHistory {
  if (state.trouble?.task.key === task.key) return state.trouble;
  return { task, failures: 0, idle: 0, stall: null, reflected: 'no', why: '', signature: null, works: [] };
}

/** Notes that an iteration was made with this approach. */
export function withApproach(history: TaskHistory, approach: Approach): TaskHistory {
  if (approach.role === 'reflect') return { ...history, reflected: 'just' };
  return history.reflected === 'just' && approach.role !== 'none' ? { ...history, reflected: 'earlier' } : history;
}

/** Updates a task's history after an attempt that did not finish it. */
export function withUnfinishedAttempt(history: TaskHistory, attempt: Recorded): TaskHistory {
  const repeat = repetition(history, attempt);
  const seen: TaskHistory = {
    ...history,
    why: attempt.why,
    signature: attempt.signature,
    works: [...history.works.filter((work) => work !== attempt.work), attempt.work].slice(-WORKS_REMEMBERED),
  };
  // An open-ended task is expected to stay red for a while. It fails only by standing still or going in circles.
  if (attempt.result === 'unfinished' && attempt.changed && !repeat) {
    return { ...seen, failures: 0, idle: 0, stall: null, reflected: 'no' };
  }
  return withFailure(seen, repeat, attempt.changed);
}

/** Counts a failure. The `reflect` iteration after a diagnosis counts towards no cap. */
export function withFailure(history: TaskHistory, stall: string | null, changed: boolean): TaskHistory {
  const counted = history.reflected === 'just' ? 0 : 1;
  const failures = history.failures + counted;
  return {
    ...history,
    isFollowedUp: undefined,
    failures,
    idle: changed ? 0 : history.idle + counted,
    stall: history.stall ?? stall ?? (failures >= 2 ? 'the same task failed twice' : null),
  };
}

function repetition(history: TaskHistory, attempt: Recorded): string | null {
  if (attempt.changed && history.works.slice(0, -1).includes(attempt.work)) return 'the tree is oscillating';
  return attempt.signature && attempt.signature === history.signature ? 'the same error came again' : null;
}

/** How many attempts at a metric may be thrown away in a row. */
export function patienceOf({ maxFailures, maxNoProgress }: Pick<Limits, 'maxFailures' | 'maxNoProgress'>): number {
  return Math.max(maxFailures, maxNoProgress);
}

/** Why the task is given up, or null while there is something left to try. */
export function reasonToGiveUp(history: TaskHistory, limits: Limits): string | null {
  if (history.idle >= limits.maxNoProgress) return `no progress in ${count(history.idle, 'attempt')}: ${history.why}`;
  if (history.failures >= limits.maxFailures)
    return `${count(history.failures, 'consecutive failure')}: ${history.why}`;
  return null;
}
