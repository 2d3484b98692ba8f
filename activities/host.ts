import type { ParsedOptions } from '../core/options/options.ts';
import type { StoredRun } from '../store/runs.ts';
import type { Slots } from './step/step.ts';

/** What activities need from the worker that runs them. */
export interface WorkerHost {
  home: string;
  /** This worker's own task queue. */
  queue: string;
  /** The only directories in which it works. */
  directories: string[];
  /** The options that a long-lived worker gives every run. */
  given: ParsedOptions;
  /** Whether it takes new runs only from the owner of `home`. */
  makesPrivateRuns: boolean;
  /** Whether a workflow is private, so that its payloads are sealed. */
  isPrivate(workflowId: string): boolean;
  slots: Slots;
  /** How often its heartbeats are to reach the server. */
  heartbeatMs: number;
  /** Whether the cluster knows the run's search attributes. */
  searchAttributes(): Promise<boolean>;
  /** Awaited before a workflow is told about its run. */
  beforeOpen(key: string): Promise<void>;
  /** Called when an activity first opens a run that is not a child loop. */
  onRunOpened?(run: StoredRun): void;
}
