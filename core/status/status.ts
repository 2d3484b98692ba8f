import type { FreshCheckout } from '../tasks/evidence.ts';
import type { MetricStatus } from '../tasks/metric.ts';
import type { TaskSummary } from '../tasks/task.ts';

export type EndState = 'done' | 'failed' | 'escalated' | 'exhausted' | 'stopped';
export type RunState = EndState | 'running' | 'waiting';
export type Phase = 'analyze' | 'implement' | 'validate' | 'review' | 'record';

export interface Ending {
  state: EndState;
  reason: string;
}

export interface ComponentSummary {
  name: string;
  state: RunState | 'pending' | 'blocked';
  iterations: number;
  reason?: string;
}

/** The result of a run, and the answer to the `status` query. */
export interface RunStatus {
  name: string;
  workflowId: string;
  state: RunState;
  reason: string;
  phase: Phase | null;
  iterations: number;
  verified: boolean;
  costUsd: number | null;
  tasks: TaskSummary[];
  components: ComponentSummary[];
  /** The tests that failed before the run and still do. A history holds no names, so the query lacks this. */
  knownFailures?: string[];
  /** Null before the end. */
  freshCheckout?: FreshCheckout | null;
  /** Where the work lands. Null on a detached HEAD, and in a folder without git. */
  branch?: string | null;
  /** The URL of the latest one that the run has opened. The query lacks this. */
  pullRequest?: string | null;
  /** The name of the run that `--after` names. The query lacks this. */
  after?: string | null;
  /** Null without `--metric`, and before the start is measured. The query lacks this. */
  metric?: MetricStatus | null;
}

export function isActive(state: RunState): boolean {
  return state === 'running' || state === 'waiting';
}

/** Whether the workflow is still open. An escalated run waits for a person. */
export function isLive(state: RunState): boolean {
  return isActive(state) || state === 'escalated';
}

export function blankStatus(name: string, workflowId: string): RunStatus {
  return {
    name,
    workflowId,
    state: 'running',
    reason: '',
    phase: null,
    iterations: 0,
    verified: false,
    costUsd: null,
    tasks: [],
    components: [],
  };
}

/**
 * How a run ends whose workflow was terminated or lost. With a worker of its own it has `failed`, so that the
 * `ralph run` that follows it exits 1. On a long-lived worker, terminating is a way to stop it.
 */
export function endedFromOutside(ownWorker: boolean, how: string): Ending {
  return { state: ownWorker ? 'failed' : 'stopped', reason: `the workflow was ended from outside: ${how}` };
}
