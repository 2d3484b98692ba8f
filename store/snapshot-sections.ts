import { z } from 'zod';
import { FRESH_CHECKOUT } from '../core/tasks/evidence.ts';
import { startingChecksSchema } from './attempt.ts';
import { findingSchema, judgementSchema, pictureSchema, taskSummarySchema } from './schemas.ts';

// The sections of a snapshot. A field that is not stored has its default.

const texts = z.array(z.string()).default(() => []);

/** The run's verified commits, and how far they have landed. `tip` is `landed`, or a descendant of it. */
export const lineSchema = z.object({
  /** The commit on which the next task is built. */
  tip: z.string(),
  /** Where the run last saw its branch. */
  landed: z.string(),
  /** Why the commits between the two have not landed. With `at`, another try is of no use until the branch leaves that commit. */
  obstacle: z.object({ why: z.string(), at: z.string().nullable() }).nullable().default(null),
  /** The commit at which the run has put a branch of its own, to keep those commits safe. */
  keptAt: z.string().nullable().default(null),
  /** The path from the root to which one of those commits moves the plan. */
  movedPlan: z.string().nullable().default(null),
});
export type Line = z.infer<typeof lineSchema>;

/** What is known of the project's checks. */
export const checksSchema = z.object({
  suite: z
    .object({ green: z.boolean(), passed: z.number().nullable(), empty: z.boolean() })
    .default(() => ({ green: false, passed: null, empty: false })),
  /** The `--test-cmd` that `suite` is about. It is empty for a detected command, and null before the first iteration. */
  suiteGiven: z.string().nullable().default(null),
  /** The results, by id, of the test command and of the gates on the last commit on which they were run. */
  baseline: z
    .object({
      commit: z.string(),
      command: z.string().nullable(),
      suite: z.string().nullable(),
      gates: z.record(z.string(), z.string()),
    })
    .nullable()
    .default(null),
  /** What is stable of the tests' names that differ between two runs of one tree. */
  unstableNames: z
    .array(z.object({ start: z.string(), end: z.string(), count: z.number(), recurring: texts }))
    .default(() => []),
  /** The detected test commands that have been green. Each stays required, even if it is no longer detected. */
  greenTests: texts,
  /** Whether known failures were accepted when the repair tasks were made. */
  acceptsFailures: z.boolean().default(false),
  /** The gates that were red at the start, and those of them that do not count because a person skipped their repair. */
  redGates: texts,
  waivedGates: texts,
  /** What the rehearsal found on a commit, so that it need not run again after the plan is written. */
  rehearsed: z.object({ commit: z.string(), checks: startingChecksSchema }).nullable().default(null),
  /** The obstacles of the rehearsal that a person has been told of, and may pass by resuming. */
  toldOf: texts,
  /** What the checks left in `RALPH_ARTIFACTS` on the last commit. */
  pictures: z.array(pictureSchema).default(() => []),
  /** How the final checks went in a fresh checkout, and which commit and commands that was for. */
  fresh: z
    .object({ of: z.string(), state: z.enum(FRESH_CHECKOUT) })
    .nullable()
    .default(null),
});
export type Checks = z.infer<typeof checksSchema>;

export const planningSchema = z.object({
  isPlanned: z.boolean().default(false),
  /** The planning agent's answer, and what was wrong with the one before. */
  draft: z.object({ text: z.string(), problem: z.string() }).nullable().default(null),
  /** How far the dialogue about the first plan is. `shown` is a draft that awaits approval, and `revision` what was said of it. */
  dialogue: z
    .object({ hasAsked: z.boolean(), shown: z.string().nullable(), revision: z.string().nullable() })
    .default(() => ({ hasAsked: false, shown: null, revision: null })),
  /** Agents' `[INVALIDATES: …]` notes, which say that the plan is wrong, and those for which a new one has been written. */
  invalidations: texts,
  answeredInvalidations: texts,
  /** A digest of the plan's tasks and the gates, as they last were while the person's folder was on the run's branch. */
  demands: z.string().nullable().default(null),
  /** The id of the task that an agent chose under `--pick agent`. */
  picked: z.string().nullable().default(null),
});

/** What later prompts and the closing summary say of earlier iterations. */
export const memorySchema = z.object({
  /** One line for each of the latest iterations. */
  recent: texts,
  lessons: texts,
  /** What the engine has to say about the last attempt, other than why it failed. */
  remarks: texts,
  /** What the memories file promised for "next time" when the run began. */
  commitments: texts,
});
export type Memory = z.infer<typeof memorySchema>;

/** How far the run has acted on a person's messages. They are known by their position. */
export const heardSchema = z.object({
  /** An implementing agent has had the notes before this position. */
  notesSeen: z.number().default(0),
  /** The notes before this position were for a task that is over. */
  notesOver: z.number().default(0),
  /** What became of each note, by its text. */
  noteOutcomes: z.array(z.object({ note: z.string(), outcome: z.string() })).default(() => []),
  /** The acceptances that have had their effect. */
  taken: z.array(z.number()).default(() => []),
});
export type Heard = z.infer<typeof heardSchema>;

/** What agents have made of the work as a whole. */
export const judgingSchema = z.object({
  /** Judgements of holdout scenarios, by a digest of the scenario. */
  scores: z
    .record(z.string(), judgementSchema.extend({ commit: z.string(), best: z.number(), name: z.string().optional() }))
    .default(() => ({})),
  /** The work has gone to a person, so the whole diff is not reviewed again. */
  isHandedOver: z.boolean().default(false),
  /** The latest review of the whole diff, and how many there have been. */
  review: z
    .object({ commit: z.string(), round: z.number(), findings: z.array(findingSchema) })
    .nullable()
    .default(null),
});

/** For tasks from a tracker: the writes that it is owed and that it has, and why it could not be reached. */
export const trackerSchema = z.object({
  isMirrored: z.boolean().default(false),
  owed: z.array(z.object({ reference: z.string(), sha: z.string(), evidence: z.array(z.string()) })).default(() => []),
  written: texts,
  failedWrites: z.number().default(0),
  trouble: z
    .object({ why: z.string(), retryAt: z.number().nullable(), needsPerson: z.boolean(), waits: z.number() })
    .nullable()
    .default(null),
});

/** The run's latest pull request, and the commit that its branch was last known to have. */
export const pullRequestSchema = z.object({
  url: z.string(),
  pushed: z.string(),
  state: z.enum(['open', 'merged', 'closed']),
});

/** What `--follow-pr` knows. */
export const followingSchema = z.object({
  /** `--notify` has told of the pull request. */
  isAnnounced: z.boolean().default(false),
  /** The comments, failed jobs and conflicts that have become tasks, or been passed over. */
  seen: texts,
  /** A digest of the pull request at the last full look, and the looks since. */
  stamp: z.string().default(''),
  quickLooks: z.number().default(0),
  /** GitHub has asked not to be called before this time. */
  retryAt: z.number().default(0),
  /** The tasks whose comments still await a reply. `thread` is null for a comment that is on no line. */
  owed: z.array(z.object({ key: z.string(), thread: z.number().nullable(), url: z.string() })).default(() => []),
  /** By job, the tasks that it has had since it was last green. */
  fixes: z.record(z.string(), z.number()).default(() => ({})),
  /** While this task is open, the line's tip has conflict markers and does not land. Its commit gets `parents`. */
  conflict: z
    .object({ key: z.string(), parents: z.array(z.string()) })
    .nullable()
    .default(null),
});
export type Following = z.infer<typeof followingSchema>;

/** A checked change to a branch, for a merge, a drop or a redo. */
export const branchChangeSchema = z.object({
  ref: z.string().nullable(),
  from: z.string(),
  to: z.string(),
  /** `to` does not contain `from`. */
  isRewrite: z.boolean(),
  /** The commits that were made again, each with its new one. */
  remade: z.record(z.string(), z.string()),
});
export type BranchChange = z.infer<typeof branchChangeSchema>;

/** How far the latest merge, drop or redo has got. */
export const amendedSchema = z.object({
  id: z.string(),
  change: branchChangeSchema.nullable(),
  /** The tasks that are done no longer. */
  undone: z.array(z.object({ id: z.string(), keys: z.array(z.string()), commit: z.string().nullable() })),
  /** The ids of the repairs that go with them. Those of a build's integration pass are in no list of tasks. */
  repairs: texts,
  /** For a redo: their work stays, since later work needs it. */
  isKept: z.boolean(),
  /** A command is red afterwards, as it was before that work. */
  leavesRed: z.boolean(),
  /** For the person. With `ok` false, it says why nothing has changed. */
  answer: z.object({ ok: z.boolean(), changed: z.boolean(), text: z.string() }),
  /** The run's tasks once it has landed. */
  tasks: z.array(taskSummarySchema).default(() => []),
  stage: z.enum(['prepared', 'landed', 'over']),
});
export type AmendedState = z.infer<typeof amendedSchema>;
