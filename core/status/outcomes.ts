import type { TaskTable } from '../tasks/task.ts';
import type { Ending } from './status.ts';

// What activities tell the workflow. These go into histories, so they hold small facts.

export type Role = 'implement' | 'review' | 'judge' | 'wonder' | 'reflect' | 'summarize' | 'plan' | 'pick';
export type Verdict = 'RUGGED' | 'FRAGILE' | 'UNKNOWN';

/** One step of a run. Everything that the step's activities leave on disk is keyed by it. */
export interface StepRef {
  run: string;
  serial: number;
  iteration: number;
  /** A digest of the task list that the workflow holds. The rows are sent again only when it changes. */
  shape: string;
  /** Set for the activities of one of the attempts of `--candidates`, from 1. */
  candidate?: number;
  /** How many of those attempts have been refused in this step. */
  round?: number;
}

/** One agent call within a step. */
export interface CallOptions {
  number: number;
  strong: boolean;
  /** A model named by an `escalate` signal. */
  model: string | null;
  fallback: boolean;
  candidate?: number;
}

export type CallEnd =
  | { kind: 'answered' }
  | { kind: 'rotated'; why: string; changed: boolean }
  | { kind: 'limited'; why: string; resetAt: number | null }
  /** The provider is down or out of reach. `lastedMs` is how long the CLI itself had been retrying. */
  | { kind: 'outage'; why: string; lastedMs: number }
  | { kind: 'failed' | 'timeout' | 'fatal' | 'capped' | 'interrupted'; why: string };

export type CallOutcome = CallEnd & Spending;

/** `isDueAgain` means that the reviewer's tests have shown nothing, so it is asked once more. */
export type Reviewed = CallOutcome & { isDueAgain?: boolean };

/** Totals, not increments, so that a repeated activity cannot count anything twice. */
export interface Spending {
  costUsd: number | null;
  /** With the other components of the same build. */
  sharedCostUsd: number | null;
}

export interface TaskRef {
  /** The key of the task, or of the task that it follows up. */
  key: string;
  id: string;
  title: string;
}

/** Why a diagnosis is due. `isAsked` means by a person. */
export interface Stall {
  stall: string;
  isAsked: boolean;
  timeLeftMs: number;
}

export interface Backlog {
  tasks: TaskTable;
  /** How many tasks are not done. */
  remaining: number;
}

export type Analysis =
  /** `isAccepted` means that the tree holds work which a person has accepted, so no agent is needed. */
  | ({ kind: 'task'; task: TaskRef; isAccepted?: boolean; isSingle?: boolean } & Backlog)
  | ({ kind: 'choose' | 'finished' } & Backlog)
  | { kind: 'halt'; ending: Ending; tasks?: TaskTable };

/** `judged` and `reviewed` say whether a judge and a reviewing agent are to be called. */
export type Validation =
  { kind: 'green'; judged: boolean; reviewed: boolean } | { kind: 'red' | 'unfinished' | 'interrupted' };

/** Why an iteration ended before its work could be judged. */
export interface Interruption {
  why: string;
  /** Whether it counts as a failed attempt, as a timeout does and a stop does not. */
  counts: boolean;
  /** The agent had finished, so the next iteration need not call it again. */
  workDone: boolean;
}

/** Why an agent gave no final message, or null if it did. */
export type CandidateEnd = Omit<Interruption, 'workDone'> | null;

export interface Recorded extends Backlog, Spending {
  /** `unfinished` is an open-ended task that is not there yet. */
  result: 'verified' | 'unfinished' | 'follow-up' | 'failed' | 'cut';
  why: string;
  /** Identifies the error, where there was output to identify it by. */
  signature: string | null;
  /** Identifies the uncommitted work. */
  work: string;
  changed: boolean;
  /** Whether a command checked the work. */
  checked: boolean;
  /** Only a later score can tell whether this task did its job. */
  provisional: boolean;
  /** The attempt was at a metric. */
  isMeasured?: boolean;
  phaseEnded: boolean;
  /** The iteration was cut short before the agent could finish, so the next one calls it again. */
  needsAgent?: boolean;
  invalidations: number;
  /** Set by a STOP file, or by a problem that only a person can remove. */
  ending: Ending | null;
}

export type Checkpoint = Backlog &
  (
    | { kind: 'green'; checked: boolean; tiers: number[]; needsReview?: boolean }
    | { kind: 'reopened'; keys: string[] }
    | { kind: 'halt'; ending: Ending }
    /** The tracker of the tasks is down. The checks stay due. */
    | { kind: 'wait'; ms: number; why: string }
    | { kind: 'interrupted' }
  );

export type Scored = Backlog & ({ kind: 'met' } | { kind: 'short'; tier: number; score: number; task: TaskRef });

/** What a look at the run's pull request has found. `work` means new tasks, or new commits to check. */
export type PullRequestNews = Backlog &
  (
    | { kind: 'work' }
    | { kind: 'wait'; ms: number; why: string }
    | { kind: 'over'; why: string }
    | { kind: 'halt'; ending: Ending }
  );

/** How far a merge, a drop or a redo has got. With `again` the branch has moved, and with `redo` the loop takes over. */
export type Amended = 'again' | 'redo' | 'over';
