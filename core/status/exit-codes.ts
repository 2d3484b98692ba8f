import type { RunState } from './status.ts';

export const EXIT_USAGE = 2;

export const EXIT_INTERRUPTED = 130;
export const EXIT_TERMINATED = 143;

export const EXIT_CODES: Record<RunState, number> = {
  done: 0,
  failed: 1,
  escalated: 3,
  exhausted: 4,
  stopped: 5,
  running: 0,
  waiting: 0,
};
