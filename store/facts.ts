import { join } from 'node:path';
import type { CheckResult } from '../activities/checks/check.ts';
import type { Judgement, Review } from '../core/answers.ts';
import type { BuildState } from '../core/build.ts';
import type { LoopState } from '../core/state.ts';
import type { Task } from '../core/task.ts';
import { readStored } from '../system/disk/json.ts';
import type { Change, GitEntry } from '../system/git/repo.ts';
import type { RunDefinition } from './definition.ts';
import { runDirectory } from './home.ts';

/** What Analyze pinned for an iteration, and what the later phases found. */
export interface Attempt {
  task: Task;
  rootKey: string;
  gates: string[];
  suite: string | null;
  /** The task's check can fail, is no other task's, and is neither a gate nor the suite. */
  checkIsOwn: boolean;
  /** The plan around the task, for the prompt. */
  position: string;
  notes: string[];
  startedAt: number;
  /** The end of the implementing agent's final message, and what was read from all of it. */
  said: {
    text: string;
    promised: boolean;
    review: Review | null;
    lesson: string | null;
    subject: string | null;
  } | null;
  /** What the agent did that fails the attempt. */
  refusals: string[];
  /** What the next prompt should know, although it fails nothing. */
  remarks: string[];
  findings: ValidationReport | null;
  judgement: Judgement | null;
  review: Review | null;
}

export interface ValidationReport {
  head: string;
  tree: string;
  /** What a commit would hold. */
  changes: Change[];
  /** Whether any of it is the agent's. */
  worked: boolean;
  /** Changes to existing tests, which stand only if the reviewer accepts them. */
  testChanges: { change: Change | null; what: string }[];
  drift: string[];
  checks: CheckResult[];
  /** The checks left the work as they found it. */
  steady: boolean;
  /** Why the attempt is not green, or null. */
  problem: string | null;
  unfinished: boolean;
}

/**
 * What a loop knows that is too large or too private for its history. An activity changes a copy, and the copy is
 * stored together with the activity's result, so a repeated activity either finds both or neither.
 */
export interface Facts {
  state: LoopState | BuildState | null;
  results: Record<string, unknown>;
  /** Tasks that are in no plan file. */
  added: Task[];
  blocked: Record<string, string>;
  /** The work of tasks that were given up, by task key. */
  parked: Record<string, { ref: string; changes: Change[] }>;
  /** The key of the task in hand. */
  current: string | null;
  picked: string | null;
  attempt: Attempt | null;
  /** Paths that agents have changed since the last commit: as they first found them, and as they left them. */
  touched: Record<string, { before: GitEntry; after: GitEntry }>;
  /** Changed paths that the manifest did not declare. They stay in the tree and out of every commit. */
  strays: string[];
  manifest: string[] | null;
  /** Source files that agents have added where git ignores them. */
  ignored: string[];
  lastWork: string | null;
  /** What the next prompt for a task says about its last failure, by task key. */
  feedback: Record<string, string>;
  /** Keys of tasks whose check was seen red without any agent's work, so that green now means something. */
  redAtRest: string[];
  remarks: string[];
  diagnosis: string | null;
  handoff: string | null;
  /** One line for each of the latest iterations. */
  recent: string[];
  invalidations: string[];
  /** Those that a new plan has been written for. */
  answeredInvalidations: string[];
  /** Commands known to be green on a commit. */
  green: { commit: string; commands: string[] };
  suite: { green: boolean; passed: number | null; empty: boolean };
  contextWindow: number | null;
  /** Judgements of holdout scenarios, by file. */
  scores: Record<string, Judgement & { commit: string; best: number }>;
  /** The planning agent's answer, and what was wrong with the one before. */
  draft: { text: string; problem: string } | null;
  planned: boolean;
  lastPullRequest: string | null;
  /** What the memories file promised for "next time" when the run began. */
  commitments: string[];
  lessons: string[];
}

export function blankFacts(added: Task[]): Facts {
  return {
    state: null,
    results: {},
    added,
    blocked: {},
    parked: {},
    current: null,
    picked: null,
    attempt: null,
    touched: {},
    strays: [],
    manifest: null,
    ignored: [],
    lastWork: null,
    feedback: {},
    redAtRest: [],
    remarks: [],
    diagnosis: null,
    handoff: null,
    recent: [],
    invalidations: [],
    answeredInvalidations: [],
    green: { commit: '', commands: [] },
    suite: { green: false, passed: null, empty: false },
    contextWindow: null,
    scores: {},
    draft: null,
    planned: false,
    lastPullRequest: null,
    commitments: [],
    lessons: [],
  };
}

export function loadFacts(home: string, definition: RunDefinition): Facts {
  const stored = readStored<Facts>(join(runDirectory(home, definition.key), 'facts.json'));
  return { ...blankFacts(structuredClone(definition.job.tasks)), ...stored };
}
