import type { Attempt } from '../../store/attempt.ts';
import type { Facts } from '../../store/facts.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

/** What a phase works with. Only a phase gets the facts, which are stored together with its result. */
export interface PhaseContext {
  readonly run: Run;
  readonly workspace: Workspace;
  readonly step: Step;
  readonly facts: Facts;
}

export function attemptOf(context: PhaseContext): Attempt {
  const { facts } = context;
  if (!facts.attempt) throw new Error('No task is in hand.');
  return facts.attempt;
}
