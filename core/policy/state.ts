import type { Options } from '../options/options.ts';
import type { TaskRef } from '../status/outcomes.ts';
import type { Ending } from '../status/status.ts';

/** The part of the options that the policy decides by. */
export interface Limits
  extends Pick<
    Options,
    | 'maxIterations'
    | 'maxFailures'
    | 'maxNoProgress'
    | 'maxTotalCostUsd'
    | 'maxDuration'
    | 'rotateAfter'
    | 'sleep'
    | 'retryDelay'
  > {
  hasStrongModel: boolean;
  hasFallback: boolean;
  hasReviewAgent: boolean;
  canReplan: boolean;
  candidates: number;
  followsPullRequest: boolean;
}

/** The failures and stalls of the task in hand. */
export interface TaskHistory {
  task: TaskRef;
  failures: number;
  idle: number;
  /** Why the task counts as stalled. */
  stall: string | null;
  reflected: 'no' | 'just' | 'earlier';
  why: string;
  signature: string | null;
  /** Fingerprints of the latest distinct states of the work, to detect a return to an earlier one. */
  works: string[];
  /** The last attempt was green, and its review has asked for more. */
  isFollowedUp?: boolean;
}

/** A step that must happen before the next iteration. */
export type PendingStep =
  | { kind: 'plan'; why: string | null }
  | { kind: 'baseline' }
  /** All that `ralph review` does. */
  | { kind: 'review' }
  | { kind: 'checkpoint'; final: boolean }
  /** `history` is the task's, for the case that a person's message earns it another attempt. */
  | { kind: 'block'; task: TaskRef; why: string; history: TaskHistory }
  | { kind: 'sleep' }
  /** All work is done, and the pull request is looked at. `quietMs` is how long it has brought no work. */
  | { kind: 'follow'; quietMs: number };

export interface LoopState {
  serial: number;
  iterations: number;
  costUsd: number | null;
  sharedCostUsd: number | null;
  /** Time spent running or waiting on timers, up to the last step. Time spent waiting for a person is not in it. */
  elapsedMs: number;
  due: PendingStep[];
  /** The history of the task in hand, once it has failed or been interrupted. */
  trouble: TaskHistory | null;
  /** Set while the stronger model is in use. */
  strong: { successes: number; model: string | null } | null;
  /** A person asked for a diagnosis. */
  diagnose: boolean;
  /** The agent has finished work that is still to be judged. */
  workDone: boolean;
  /** A note or an escalation has come that no implementing agent has been given yet. */
  hasNewMessage: boolean;
  /** Tasks given up since the last one that was verified. */
  givenUp: number;
  stalledTasks: number;
  replans: number;
  reopened: Record<string, number>;
  bestScore: number | null;
  /** When each limited agent, by its `AgentChoice`, may be called again. */
  limitedUntil: Record<string, number>;
  /** False once a task was finished that no command checked. */
  checked: boolean;
  ending: Ending | null;
}

export type AgentChoice = 'main' | 'review' | 'fallback' | `candidate-${number}`;

export function initialState(due: PendingStep[]): LoopState {
  return {
    serial: 1,
    iterations: 0,
    costUsd: null,
    sharedCostUsd: null,
    elapsedMs: 0,
    due,
    trouble: null,
    strong: null,
    diagnose: false,
    workDone: false,
    hasNewMessage: false,
    givenUp: 0,
    stalledTasks: 0,
    replans: 0,
    reopened: {},
    bestScore: null,
    limitedUntil: {},
    checked: true,
    ending: null,
  };
}
