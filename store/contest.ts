import { z } from 'zod';
import { candidateSchema } from './candidate.ts';
import { heldEditSchema, saidSchema } from './said.ts';

/** What one of several attempts at a task has made. It is all that the loop needs to take that attempt for its own. */
const entrySchema = z.object({
  /** From 1, as in `RALPH_CANDIDATE`. */
  number: z.number(),
  /** Its agent has given a final message, so it is not called again. */
  isFinished: z.boolean(),
  task: z.object({
    candidate: candidateSchema,
    manifest: z.array(z.string()).optional(),
    movedPlan: z.string().optional(),
    handoff: z.string().optional(),
    discarded: candidateSchema.optional(),
  }),
  attempt: z.object({
    said: saidSchema.nullable(),
    notes: z.array(z.string()),
    refusals: z.array(z.string()),
    remarks: z.array(z.string()),
    denied: z.array(z.string()).optional(),
    heldEdits: z.array(heldEditSchema).optional(),
  }),
  outputs: z.record(z.string(), z.boolean()),
  invalidations: z.array(z.string()),
  /** Why it has its place, or why it is out. */
  standing: z.string(),
  /** It has passed the checks, and waits for its review. */
  isWaiting: z.boolean(),
});
export type Entry = z.infer<typeof entrySchema>;

/** The attempts of `--candidates` at one task. Once they are ranked, the best comes first. */
export const contestSchema = z.object({
  entries: z.array(entrySchema),
  /** The number of the one that the loop has taken. Null while they are still at work. */
  inHand: z.number().nullable(),
  /** The iteration in which it began. */
  since: z.number(),
});
export type Contest = z.infer<typeof contestSchema>;
