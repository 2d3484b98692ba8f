import { z } from 'zod';
import { EVIDENCE } from '../core/tasks/evidence.ts';
import { fingerprint } from '../system/git/repo.ts';
import type { Candidate } from './candidate.ts';
import { candidateSchema } from './candidate.ts';
import { contestSchema } from './contest.ts';
import { objectionSchema } from './objection.ts';
import { doubtSchema, proofSummarySchema } from './schemas.ts';

export function noWorkOn(base: string): Candidate {
  return { base, commit: base, work: fingerprint([]) };
}

/** What a run knows of one task. Of a task that is done, it keeps only `done`. */
export const taskStateSchema = z
  .object({
    /** The latest work, which is not verified. The next attempt builds on it. */
    candidate: candidateSchema,
    /** The `work` of the last attempt that was judged. */
    judgedWork: z.string(),
    objections: z.array(objectionSchema),
    contest: contestSchema,
    /** The work that was set aside when its last attempt began afresh. */
    discarded: candidateSchema,
    /** A person's edits are a part of its work. */
    isHelped: z.boolean(),
    /** The work whose review added the latest follow-up. */
    followedUp: candidateSchema,
    /** The paths that its agents have declared as their work. */
    manifest: z.array(z.string()),

    /** The path from the root to which its agent has moved the plan. */
    movedPlan: z.string(),
    /** What the next prompt says about the last failure. */
    feedback: z.string(),
    diagnosis: z.string(),
    handoff: z.string(),
    /** The commands that the agent was denied in the last attempt. */
    denied: z.array(z.string()),
    /** Its check was seen red with no work on it. A later green then shows a real change. */
    failedBeforeWork: z.boolean(),
    /** It was done and is open again, whatever a plan says that the run cannot write to. */
    isReopened: z.boolean(),
    /** A person has had it reopened. `isKept` means that its earlier work is still there, since later work needs it. */
    redone: z.object({ commit: z.string().nullable(), isKept: z.boolean() }),
    /** A person has had its work taken out. This was its last commit. */
    dropped: z.object({ id: z.string(), commit: z.string().nullable() }),
    /** What the implementers of its green attempts could not check. */
    doubts: z.array(doubtSchema),
    /** Why it was given up. */
    blocked: z.string(),
    /** What the agent asked in its last message. */
    question: z.string(),
    /** The last attempt that was green and was not approved. A person can accept it. */
    refused: z.object({ iteration: z.number(), candidate: candidateSchema, why: z.string() }),
    done: z.object({
      commit: z.string().nullable(),
      evidence: z.enum(EVIDENCE).nullable(),
      proof: proofSummarySchema.nullish(),
      doubts: z.array(doubtSchema).optional(),
      /** What its agent said, if it came from a pull request and changed nothing. */
      answer: z.string().optional(),
      /** It counts as done whatever the plan says, until the run has ended with its tick in the person's plan. */
      isTickDue: z.boolean(),
    }),
  })
  .partial();
export type TaskState = z.infer<typeof taskStateSchema>;

/** By task key. A task and its follow-ups share the task's state, until they are done. */
export type TaskStates = Record<string, TaskState>;

/** A task's state, to be read. */
export function stateOf(tasks: Readonly<TaskStates>, key: string): Readonly<TaskState> {
  return (Object.hasOwn(tasks, key) && tasks[key]) || {};
}

/** Sets some of a task's fields. `undefined` removes one. */
export function updateTask(tasks: TaskStates, key: string, change: TaskState): void {
  tasks[key] = { ...stateOf(tasks, key), ...change };
}

/** The keys of the tasks that have a field, each with its value. */
export function tasksWith<Field extends keyof TaskState>(
  tasks: Readonly<TaskStates>,
  field: Field,
): [key: string, value: NonNullable<TaskState[Field]>][] {
  return Object.entries(tasks).flatMap(([key, { [field]: value }]) => (value ? [[key, value]] : []));
}

export function ticksDue(tasks: Readonly<TaskStates>): string[] {
  return tasksWith(tasks, 'done').flatMap(([key, { isTickDue }]) => (isTickDue ? key : []));
}
