import type { BuildState } from '../policy/build.ts';
import type { Inbox } from '../policy/inbox.ts';
import type { Limits, LoopState } from '../policy/state.ts';
import type { Backlog } from '../status/outcomes.ts';
import type { RunStatus } from '../status/status.ts';

/** A run that a client or a parent build has already set up on the worker's machine. */
export interface PreparedInput {
  run: string;
  /** The task queue of the worker that has the workspace. The default is the workflow's own. */
  queue?: string;
  inbox?: Inbox;
  /** The status with which an earlier execution has escalated. This one goes on waiting for a person. */
  escalated?: RunStatus;
}

/** A run for a long-lived worker to set up. It can name no command. */
export interface RemoteInput {
  /** An absolute path on the worker's machine. */
  workdir: string;
  name?: string;
  task?: string;
  /** A plan, or for `composedBuild` a compose file, inside `workdir`. */
  file?: string;
  options?: object;
}

/** What a run hands to its next execution when it continues as new. */
export interface Carried<State> {
  state: State;
  status: RunStatus;
  shape: string;
  /** Of a build: the components whose loops are still at work, each with its loop's run key. */
  loops?: [name: string, run: string][];
}

export type RunInput<State> = (PreparedInput & { carried?: Carried<State> }) | RemoteInput;

/** What a workflow learns when it opens its run. */
export interface OpenedRun extends Backlog {
  name: string;
  limits: Limits;
  parallel: number;
  /** A component reports an escalation to its build, which does the waiting. */
  isComponent: boolean;
  searchAttributes: boolean;
  /** How often the worker's heartbeats are to reach the server. */
  heartbeatMs: number;
  needsPlan: boolean;
  /** A note is stored that no implementer has had yet. */
  hasNote: boolean;
  /** The components of a build that a person has skipped. */
  skipped: string[];
  /** It still waits for the run that `--after` names. */
  isQueued: boolean;
  /** The run had ended, and is open only for a merge, a drop or a redo. */
  hasAmendment: boolean;
  /** The run is a `ralph review`. */
  onlyReviews: boolean;
  /** The state in which an earlier execution ended. */
  saved: LoopState | BuildState | null;
}

/**
 * Why a workflow reads its run's limits: for a first start or a resume, because a decision on one task has ended an
 * escalation, or while it goes on as it was.
 */
export type Occasion = 'started' | 'decided' | 'continued';
