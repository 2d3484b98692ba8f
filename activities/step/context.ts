import type { Attempt } from '../../store/attempt.ts';
import type { Candidate } from '../../store/candidate.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { noWorkOn, stateOf } from '../../store/task-state.ts';
import type { Run } from './run.ts';
import type { Step } from './step.ts';

/** What a phase works with. Its changes to the snapshot are stored together with its result. */
export interface PhaseContext {
  readonly run: Run;
  readonly step: Step;
  readonly snapshot: Snapshot;
}

export function attemptOf({ snapshot }: PhaseContext): Attempt {
  if (!snapshot.attempt) throw new Error('No task is in hand.');
  return snapshot.attempt;
}

/** The latest work on the task in hand. */
export function candidateInHand({ snapshot: { tasks, current, line } }: PhaseContext): Candidate {
  return (current && stateOf(tasks, current).candidate) || noWorkOn(line.tip);
}
