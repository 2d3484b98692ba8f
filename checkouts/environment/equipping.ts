import type { Place } from '../../system/confinement.ts';
import type { Clone } from '../clone.ts';
import type { Tracked } from '../git/tracked.ts';
import type { State } from './state.ts';

/** Runs a shell command in a place, durably and at most once for each `name`. */
export type RunSetup = (
  place: Place,
  name: string,
  command: string,
  env?: Record<string, string | undefined>,
) => Promise<{ green: boolean; interrupted: boolean; summary: string; output: string }>;

export interface Equipped {
  /** For the log. Each is given once. */
  notes: string[];
  warnings: string[];
  failure: { command: string; summary: string; output: string; interrupted: boolean } | null;
}

/** What the steps of one `equip` have in common. */
export interface Equipping {
  clone: Clone;
  /** The root of the clone, and that of the person's folder. */
  root: string;
  origin: string;
  tracked: Tracked;
  /** What git ignores in the person's folder, from its root. */
  ignored: readonly string[];
  /** The paths of `--share`, from the root. */
  shared: readonly string[];
  state: State;
  isNewHolder: boolean;
  /** What has run in the clone since the last time is to leave no trace. */
  restores: boolean;
  /** Stores the state. */
  save(): void;
  report: Pick<Equipped, 'notes' | 'warnings'>;
}
