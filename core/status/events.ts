import type { CallEnd, Recorded, Role, Verdict } from './outcomes.ts';
import type { ComponentSummary, Phase, RunStatus } from './status.ts';

export interface Tokens {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

/** One agent call, as a line of COSTS.jsonl. */
export interface LedgerEntry {
  version: 1;
  id: string;
  time: string;
  run: string;
  component: string | null;
  iteration: number;
  task: string | null;
  /** Under `--candidates`, the attempt that it was for. */
  candidate?: number;
  role: Role;
  agent: string;
  model: string | null;
  outcome: CallEnd['kind'];
  exitCode: number | null;
  durationMs: number;
  tokens: Tokens | null;
  costUsd: number | null;
  /** The agent did not report the cost. It was worked out from tokens, or where there are none from the duration. */
  estimated: boolean;
}

/**
 * Marks a warning that is treated apart. `iteration-cap` is dropped once the run is resumed or done, and `red-suite`
 * once the suite is green or the run is done. `saved-copy` names a copy, `accepted-change` a guarded change that the
 * reviewer or the task let stand, `flake` a test that failed once, and `dependency` one that a task added. The closing summary
 * lists those by themselves.
 */
export const WARNING_KINDS = [
  'iteration-cap',
  'red-suite',
  'saved-copy',
  'accepted-change',
  'flake',
  'dependency',
] as const;
export type WarningKind = (typeof WARNING_KINDS)[number];

export interface Warning {
  text: string;
  kind?: WarningKind;
  /** The file that it says is left out. The warning is over once a commit has that file. */
  leftOut?: string;
  /** In a view, the id of the task or of the component that it is about. */
  task?: string;
}

/** How one of the attempts of `--candidates` has ended. */
export interface Standing {
  number: number;
  agent: string;
  hasWon: boolean;
  why: string;
  costUsd: number | null;
}

/** A page as a browser showed it, or a file that was left in `RALPH_ARTIFACTS`. */
export interface Picture {
  label: string;
  /** Its name among the run's pictures. Null if there is none, and a note then says why. */
  file: string | null;
  /** What is wrong with it, such as a console error. */
  notes: string[];
}

/** Everything that happens in a run. The terminal, `status`, the run log and the report all read this one stream. */
export type RunEventBody =
  | { type: 'started'; resumed: boolean }
  | { type: 'iteration'; task: string; title: string; done: number; total: number }
  /** What a task asks for, given once, since the plan may be gone by the time that the run is read. */
  | { type: 'task'; task: string; title: string; request: string }
  /** The end of an implementer's final message. */
  | { type: 'said'; text: string }
  /** An implementer's prompt has these of a person's notes, known by their positions among the decisions. */
  | { type: 'noted'; positions: number[] }
  /** The work of these tasks has been dropped, or is to be redone. */
  | { type: 'undone'; tasks: string[] }
  /** A step between iterations begins, such as the final checks. */
  | { type: 'section'; text: string }
  | { type: 'phase'; phase: Phase }
  | { type: 'calling'; role: Role; agent: string; model: string | null }
  | { type: 'activity'; text: string }
  | { type: 'called'; call: LedgerEntry; why: string }
  | { type: 'checking'; command: string }
  | { type: 'checked'; command: string; green: boolean; summary: string; durationMs: number }
  | { type: 'verdict'; verdict: Verdict | null; why: string; inline: boolean }
  | {
      type: 'recorded';
      result: Recorded['result'];
      why: string;
      commit: string | null;
      done: number;
      total: number;
      /** Files of the commit that a warning said were left out. */
      takenIn?: string[];
      /** The attempt was at a metric, so it was kept or thrown away. */
      isMeasured?: boolean;
    }
  | { type: 'candidates'; standings: Standing[] }
  | { type: 'pictures'; before: Picture[]; after: Picture[] }
  /** `standing` is the best so far, with the start and the target. */
  | { type: 'measured'; text: string; standing: string }
  /** The engine decided something: a stall, a rotation, a blocked or added task, a score. */
  | { type: 'decision'; text: string }
  /** Something a person should know. The closing summary repeats these. */
  | ({ type: 'warning' } & Warning)
  /** The run waits a short while for a yes or no from the terminal that started it. */
  | { type: 'question'; text: string; until: number }
  /** The planner has questions for that terminal, or with none a draft to show. `id` names the reply. */
  | { type: 'dialogue'; id: string; questions: string[] }
  /** `until` is null while it waits for another run, or for news of its pull request. */
  | { type: 'waiting'; why: string; until: number | null }
  | { type: 'component'; summary: ComponentSummary; stage: string }
  | { type: 'ended'; status: RunStatus; handoff: string[] };

export type RunEvent = RunEventBody & {
  version: 1;
  /** Unique within the run. An activity that is repeated writes no event twice. */
  key: string;
  at: number;
  iteration: number;
  component?: string;
  candidate?: number;
};

export function addCost(total: number | null, cost: number | null): number | null {
  return cost === null ? total : Math.round(((total ?? 0) + cost) * 1e6) / 1e6;
}
