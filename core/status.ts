import type { TaskSummary } from './task.ts';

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
}

export const EXIT_USAGE = 2;
export const EXIT_INTERRUPTED = 130;
export const EXIT_CODES: Record<RunState, number> = {
  done: 0,
  failed: 1,
  escalated: 3,
  exhausted: 4,
  stopped: 5,
  running: 0,
  waiting: 0,
};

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

/** The stretch of a long list in which the work is now. */
export function aroundFirstOpen<T>(rows: readonly T[], stateOf: (row: T) => string, limit: number): T[] {
  const first = Math.max(0, Math.min(rows.findIndex((row) => stateOf(row) !== 'done') - 5, rows.length - limit));
  return rows.slice(first, first + limit);
}

export const SEARCH_ATTRIBUTES = { RalphState: 'Keyword', RalphTask: 'Keyword', RalphCostUsd: 'Double' } as const;

/** The task queue on which long-lived workers take runs that were started elsewhere. */
export const SHARED_QUEUE = 'ralph';

/** The task queue of the workers that serve a directory and everything under it. */
export function directoryQueue(directory: string): string {
  return `ralph@${directory}`;
}
