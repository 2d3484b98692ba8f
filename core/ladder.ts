import type { Recorded, TaskRef } from './outcomes.ts';
import type { Limits, LoopState, TaskHistory } from './state.ts';
import { count } from './text.ts';

// The stall ladder: two failures, then a diagnosis with one targeted change, then the stronger model, then giving up.

const WORKS_REMEMBERED = 6;

/** How the next iteration is to go about its task. */
export interface Approach {
  /** Why a diagnosis comes first, if one does. */
  wonder: string | null;
  /** `none` when finished work only awaits its checks. */
  role: 'implement' | 'reflect' | 'none';
  strong: boolean;
  model: string | null;
}

export function approachTo(task: TaskRef, state: LoopState): Approach {
  const trouble = historyOf(task, state);
  const model = { strong: state.strong !== null, model: state.strong?.model ?? null };
  if (state.diagnose) return { wonder: 'a person asked for it', role: 'implement', ...model };
  if (state.workDone && state.trouble?.task.key === task.key) return { wonder: null, role: 'none', ...model };
  if (trouble.stall && trouble.reflected === 'no') return { wonder: trouble.stall, role: 'reflect', ...model };
  return { wonder: null, role: 'implement', ...model };
}

export function historyOf(task: TaskRef, state: LoopState): TaskHistory {
  if (state.trouble?.task.key === task.key) return state.trouble;
  return { task, failures: 0, idle: 0, stall: null, reflected: 'no', why: '', signature: null, works: [] };
}

/** Notes that an iteration was made with this approach. */
export function withApproach(trouble: TaskHistory, approach: Approach): TaskHistory {
  if (approach.role === 'reflect') return { ...trouble, reflected: 'just' };
  return trouble.reflected === 'just' && approach.role !== 'none' ? { ...trouble, reflected: 'earlier' } : trouble;
}

/** Takes in an attempt that did not finish its task. */
export function withUnfinishedAttempt(trouble: TaskHistory, attempt: Recorded): TaskHistory {
  const repeat = repetition(trouble, attempt);
  const seen: TaskHistory = {
    ...trouble,
    why: attempt.why,
    signature: attempt.signature,
    works: [...trouble.works.filter((work) => work !== attempt.work), attempt.work].slice(-WORKS_REMEMBERED),
  };
  // An open-ended task is expected to stay red for a while. It fails only by standing still or going in circles.
  if (attempt.result === 'unfinished' && attempt.changed && !repeat) {
    return { ...seen, failures: 0, idle: 0, stall: null, reflected: 'no' };
  }
  return withFailure(seen, repeat, attempt.changed);
}

/** The targeted change is a remedy, not an attempt, so it does not count towards the caps. */
export function withFailure(trouble: TaskHistory, stall: string | null, changed: boolean): TaskHistory {
  const counted = trouble.reflected === 'just' ? 0 : 1;
  const failures = trouble.failures + counted;
  return {
    ...trouble,
    failures,
    idle: changed ? 0 : trouble.idle + counted,
    stall: trouble.stall ?? stall ?? (failures >= 2 ? 'the same task failed twice' : null),
  };
}

function repetition(trouble: TaskHistory, attempt: Recorded): string | null {
  if (attempt.changed && trouble.works.slice(0, -1).includes(attempt.work)) return 'the tree is oscillating';
  return attempt.signature && attempt.signature === trouble.signature ? 'the same error came again' : null;
}

/** Why the task is given up, or null while there is something left to try. */
export function reasonToGiveUp(trouble: TaskHistory, limits: Limits): string | null {
  if (trouble.idle >= limits.maxNoProgress) return `no progress in ${count(trouble.idle, 'attempt')}: ${trouble.why}`;
  if (trouble.failures >= limits.maxFailures)
    return `${count(trouble.failures, 'consecutive failure')}: ${trouble.why}`;
  return null;
}
