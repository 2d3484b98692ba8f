import * as z from 'zod';
import { changeSchema } from '../system/git/repo.ts';
import { candidateSchema } from './candidate.ts';
import { measuredSchema } from './metric.ts';
import { objectionSchema } from './objection.ts';
import { proofSchema } from './proof.ts';
import { heldEditSchema, saidSchema } from './said.ts';
import { judgementSchema, pictureSchema, reviewSchema, taskSchema } from './schemas.ts';

export const checkResultSchema = z.object({
  command: z.string(),
  green: z.boolean(),
  interrupted: z.boolean(),
  /** Such as `exit 1` or `12 tests passed`. */
  summary: z.string(),
  passed: z.number().nullable(),
  /** It exited 0, and its runner selected no tests. */
  empty: z.boolean(),
  durationMs: z.number(),
  /** The id under which the names of its tests are stored, if its runner gives any. */
  tests: z.string().optional(),
  /** Why its tests are worse than on the last commit. That fails an attempt, whatever the exit status. */
  breaks: z.string().optional(),
  /** Tests that no longer run, where a change to the tests can account for that. */
  lost: z.array(z.string()).optional(),
  /** It is red only by failures from before the run, which the person has accepted. */
  isAcceptedRed: z.boolean().optional(),
  /** The tests that failed in a first run of it, and passed in this second one. */
  flaked: z.array(z.string()).optional(),
  /** It did not run, since the checkout's set-up failed. `breaks` says how. */
  isSetup: z.boolean().optional(),
  /** It failed, and says that a port was taken. */
  isPortTaken: z.boolean().optional(),
  /** What the services printed while it failed. */
  serviceLogs: z.string().optional(),
  /** What it left in `RALPH_ARTIFACTS`. */
  pictures: z.array(pictureSchema).optional(),
  /** It did not end by itself. `watcher` is a command that waits for files to change. */
  hung: z.enum(['timeout', 'watcher']).optional(),
  /** The end of the output, for a red check or a reviewer. */
  output: z.string(),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

export const startingChecksSchema = z.object({
  /** The gates that are red. */
  red: z.array(checkResultSchema),
  suite: checkResultSchema.nullable(),
  interrupted: z.boolean(),
  /** The ids of the results of those gates that name their tests, by command. */
  gateTests: z.record(z.string(), z.string()).optional(),
  /** What would stop the run later on, with its fix. */
  obstacle: z.string().optional(),
  /** Names an obstacle that a person may pass, by resuming as it is. */
  passable: z.string().optional(),
});
export type StartingChecks = z.infer<typeof startingChecksSchema>;

/** What the guards, the checks and the proof have found about a candidate. */
export const validationReportSchema = z.object({
  /** The task's work, without what its manifest leaves out and with what the checks reformatted. */
  candidate: candidateSchema,
  changes: z.array(changeSchema),
  /** The changed paths that the manifest does not declare. */
  undeclared: z.array(z.string()),
  /** Changes to existing tests, to what a check runs, or to the spec. They stand only if the reviewer accepts them. */
  appeals: z.array(
    z.object({
      change: changeSchema.nullable(),
      what: z.string(),
      /** For a reviewer's test, the commit that has it as it was written. */
      since: z.string().optional(),
    }),
  ),
  /** Such changes in files that the task names. They need no ruling, and are listed for the person. */
  askedFor: z.array(z.string()).optional(),
  drift: z.array(z.string()),
  checks: z.array(checkResultSchema),
  /** The task or an appeal changes existing tests, or how they are run. */
  changesTests: z.boolean(),
  proof: proofSchema.optional(),
  /** The proof is left to the review's phase. */
  isProvenBesideReview: z.boolean().optional(),
  /** For a follow-up, the same without only its own part of the work. */
  ownProof: proofSchema.optional(),
  pictures: z.object({ before: z.array(pictureSchema), after: z.array(pictureSchema) }).optional(),
  measured: measuredSchema.optional(),
  /** Why the attempt is not green, or null. */
  problem: z.string().nullable(),
  unfinished: z.boolean(),
});
export type ValidationReport = z.infer<typeof validationReportSchema>;

/** What Analyze pinned for an iteration, and what the later phases found. */
export const attemptSchema = z.object({
  /** The last review ended without a verdict, so the next one is not asked in the same words. */
  lackedVerdict: z.boolean().optional(),
  /** The number of its step. */
  serial: z.number(),
  /** The position of the decision by which a person has accepted this very work. No agent is called for it. */
  acceptedBy: z.number().optional(),
  /** Its guards and checks have passed, so only a reviewer or a judge can still refuse it. */
  isGreen: z.boolean().optional(),
  task: taskSchema,
  rootKey: z.string(),
  gates: z.array(z.string()),
  suite: z.string().nullable(),
  /** The task's check can fail, is no other task's, and is neither a gate nor the suite. */
  checkIsOwn: z.boolean(),
  /** The plan around the task, for the prompt. */
  position: z.string(),
  notes: z.array(z.string()),
  startedAt: z.number(),
  said: saidSchema.nullable(),
  /** Of one of several candidates. They count only if it is taken. */
  heldEdits: z.array(heldEditSchema).optional(),
  /** What the agent did that fails the attempt. */
  refusals: z.array(z.string()),
  /** The commands that the agent was denied. */
  denied: z.array(z.string()).optional(),
  /** A denial keeps the task from being done, so a person is asked, and the agent is then called again. */
  isDenied: z.boolean().optional(),

  /** Remarks for the next prompt, which do not fail the attempt. */
  remarks: z.array(z.string()),
  /** Why a person must look before the work is judged, such as a denied command. */
  obstacle: z.string().optional(),
  findings: validationReportSchema.nullable(),
  /** The tests with which its review objects, and how they failed. */
  objection: objectionSchema.extend({ failure: z.string() }).optional(),
  judgement: judgementSchema.nullable(),
  review: reviewSchema.nullable(),
});
export type Attempt = z.infer<typeof attemptSchema>;
