import { join } from 'node:path';
import * as z from 'zod';
import { EVIDENCE, FRESH_CHECKOUT } from '../core/evidence.ts';
import type { Task } from '../core/task.ts';
import { readWithBackup, writeWithBackup } from '../system/disk/json.ts';
import { changeSchema, gitEntrySchema } from '../system/git/repo.ts';
import { attemptSchema, startingChecksSchema } from './attempt.ts';
import type { RunDefinition } from './definition.ts';
import { runDirectory } from './home.ts';
import {
  buildStateSchema,
  findingSchema,
  judgementSchema,
  loopStateSchema,
  reviewSchema,
  taskSchema,
} from './schemas.ts';

/**
 * What a loop knows that is too large or too private for its history. A phase changes a copy, and the copy is
 * stored together with the activity's result, so a repeated activity either finds both or neither.
 */
export const factsSchema = z.object({
  /** The workflow's state at the start of the latest iteration, or at its ending. `resume` starts from it. */
  state: z.union([loopStateSchema, buildStateSchema]).nullable(),
  /** The results of this step's activities, by cache key. They go back to the workflow unread. */
  results: z.record(z.string(), z.unknown()),
  /** Tasks that are in no plan file. */
  added: z.array(taskSchema),
  /** Why each blocked task was given up, by task key. */
  blocked: z.record(z.string(), z.string()),
  /** The work of tasks that were given up, by task key. */
  parked: z.record(
    z.string(),
    z.object({ ref: z.string(), changes: z.array(changeSchema), copy: z.string().nullish() }),
  ),
  /** The key of the task in hand. */
  current: z.string().nullable(),
  /** The id of the task that an agent chose under `--pick agent`. */
  picked: z.string().nullable(),
  attempt: attemptSchema.nullable(),
  /** Paths that agents have changed since the last commit: as they first found them, and as they left them. */
  touched: z.record(z.string(), z.object({ before: gitEntrySchema, after: gitEntrySchema })),
  /** Changed paths that the manifest did not declare. They stay in the tree and out of every commit. */
  strays: z.array(z.string()),
  manifest: z.array(z.string()).nullable(),
  /** The commit that `touched` is relative to. */
  head: z.string().nullable(),
  /** A person's commit has, or may have, taken some of the work on the task in hand with it. */
  workWasCommitted: z.boolean(),
  /** Tracked files that a person had edited when they resumed the run. They join the next commit. */
  handedOver: z.array(z.string()),
  /** Source files that agents have added where git ignores them. */
  ignored: z.array(z.string()),
  /** The fingerprint of the work at the end of the last attempt. */
  lastWork: z.string().nullable(),
  /** What the next prompt for a task says about its last failure, by task key. */
  feedback: z.record(z.string(), z.string()),
  /**
   * Keys of tasks whose check was seen red with no agent's work in the tree. A later green then shows a real change.
   */
  redAtRest: z.array(z.string()),
  remarks: z.array(z.string()),
  diagnosis: z.string().nullable(),
  handoff: z.string().nullable(),
  /** One line for each of the latest iterations. */
  recent: z.array(z.string()),
  /** Agents' `[INVALIDATES: …]` notes, which say that the plan is wrong. */
  invalidations: z.array(z.string()),
  /** The invalidations for which a new plan has already been written. */
  answeredInvalidations: z.array(z.string()),
  /** Commands known to be green on a commit. */
  green: z.object({ commit: z.string(), commands: z.array(z.string()) }),
  suite: z.object({ green: z.boolean(), passed: z.number().nullable(), empty: z.boolean() }),
  /** The `--test-cmd` that `suite` is about. It is empty for a detected command, and null before the first iteration. */
  suiteGiven: z.string().nullable(),
  /** The results, by id, of the test command and of the gates on the last commit on which they were run. */
  baseline: z
    .object({
      commit: z.string(),
      command: z.string().nullable(),
      suite: z.string().nullable(),
      gates: z.record(z.string(), z.string()),
    })
    .nullable(),
  /** The detected test commands that have been green. Each stays required, even if it is no longer detected. */
  greenTests: z.array(z.string()),
  /** Whether known failures were accepted when the repair tasks were made. */
  acceptsFailures: z.boolean(),
  /** What shows that each task is done, by its key. For a compose file, by component. */
  evidence: z.record(z.string(), z.enum(EVIDENCE)),
  /** How the final checks went in a fresh checkout, and which commit and commands that was for. */
  freshCheckout: z.object({ of: z.string(), state: z.enum(FRESH_CHECKOUT) }).nullable(),
  /** Judgements of holdout scenarios, by file. */
  scores: z.record(z.string(), judgementSchema.extend({ commit: z.string(), best: z.number() })),
  /** The planning agent's answer, and what was wrong with the one before. */
  draft: z.object({ text: z.string(), problem: z.string() }).nullable(),
  /** How far the dialogue about the first plan is. `shown` is a draft that awaits approval, and `revision` what was said of it. */
  dialogue: z.object({ hasAsked: z.boolean(), shown: z.string().nullable(), revision: z.string().nullable() }),
  planned: z.boolean(),
  lastPullRequest: z.string().nullable(),
  /** What the memories file promised for "next time" when the run began. */
  commitments: z.array(z.string()),
  lessons: z.array(z.string()),
  /** What the rehearsal found on a commit, so that it need not run again after the plan is written. */
  rehearsed: z.object({ commit: z.string(), checks: startingChecksSchema }).nullable(),
  /** The test command that a person has been asked about because it hung. */
  askedAboutHang: z.string().nullable(),
  /** The commands that the agent was denied in the last attempt at the task in hand. */
  denied: z.array(z.string()),
  /** An implementing agent has had the notes before this position in the decisions. */
  notesSeen: z.number(),
  /** The notes before this position were for a task that is over. */
  notesOver: z.number(),
  /** What became of each of a person's notes, by its text. */
  noteOutcomes: z.array(z.object({ note: z.string(), outcome: z.string() })),
  /** The last RUGGED verdict, and what it was given for. The same work is not paid to be reviewed twice. */
  approval: z.object({ of: z.string(), review: reviewSchema }).nullable(),
  /** Each open task's last attempt that was green and was not approved, by task key. A person can accept it. */
  refused: z.record(z.string(), z.object({ iteration: z.number(), changes: z.array(changeSchema), why: z.string() })),
  /** What the agent asked in its last message on each open task, by task key. */
  questions: z.record(z.string(), z.string()),
  /** The decisions that have had their effect, by their position, each with the activity that took it. */
  decisionsTaken: z.record(z.string(), z.string()),
  /** The gates that were red at the start, and those of them that do not count because a person skipped their repair. */
  redGates: z.array(z.string()),
  waivedGates: z.array(z.string()),
  /** For tasks from a tracker: the writes that it is owed and that it has, and why it could not be reached. */
  tracker: z.object({
    isMirrored: z.boolean(),
    owed: z.array(z.object({ reference: z.string(), sha: z.string(), evidence: z.array(z.string()) })),
    written: z.array(z.string()),
    failedWrites: z.number(),
    trouble: z
      .object({ why: z.string(), retryAt: z.number().nullable(), needsPerson: z.boolean(), waits: z.number() })
      .nullable(),
  }),
  /** The latest review of the whole diff, and how many there have been. */
  branchReview: z.object({ commit: z.string(), round: z.number(), findings: z.array(findingSchema) }).nullable(),
});
export type Facts = z.infer<typeof factsSchema>;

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
    head: null,
    workWasCommitted: false,
    handedOver: [],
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
    suiteGiven: null,
    baseline: null,
    greenTests: [],
    acceptsFailures: false,
    evidence: {},
    freshCheckout: null,
    scores: {},
    draft: null,
    planned: false,
    lastPullRequest: null,
    commitments: [],
    lessons: [],
    rehearsed: null,
    askedAboutHang: null,
    denied: [],
    notesSeen: 0,
    notesOver: 0,
    noteOutcomes: [],
    approval: null,
    branchReview: null,
    dialogue: { hasAsked: false, shown: null, revision: null },
    refused: {},
    questions: {},
    decisionsTaken: {},
    redGates: [],
    waivedGates: [],
    tracker: { isMirrored: false, owed: [], written: [], failedWrites: 0, trouble: null },
  };
}

/** A fact that is newer than the stored run has its blank value. */
export function loadFacts(home: string, definition: RunDefinition): Facts {
  const stored = readWithBackup(factsFile(home, definition), storedFactsSchema);
  return { ...blankFacts(structuredClone(definition.job.tasks)), ...stored };
}

export function writeFacts(home: string, definition: RunDefinition, facts: Facts): void {
  writeWithBackup(factsFile(home, definition), facts);
}

const storedFactsSchema = factsSchema.partial();
const factsFile = (home: string, { key }: RunDefinition): string => join(runDirectory(home, key), 'facts.json');
