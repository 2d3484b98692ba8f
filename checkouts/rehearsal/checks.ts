import type { Place } from '../../system/confinement.ts';

export interface Outcome {
  green: boolean;
  output: string;
  /** The names of its failing tests, if its runner gives them. */
  failed: string[] | null;
}

/** A check as it went in the checkout, on the starting commit. */
export interface Rehearsed extends Outcome {
  command: string;
  isSuite: boolean;
  /** That run was traced, so no other is needed for it. */
  isTraced?: boolean;
}

/** Runs a check in a place, durably and at most once for each `name`. */
export type RunCheck = (place: Place, name: string, command: string) => Promise<Outcome & { interrupted: boolean }>;

export interface Mismatch {
  /** The cause and the fix. */
  obstacle: string;
  /** The checkout is sound, so a person who resumes without a change has chosen to go on. */
  mayGoOn: boolean;
}
