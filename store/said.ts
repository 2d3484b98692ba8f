import { z } from 'zod';
import { pictureSchema, reviewSchema } from './schemas.ts';

/** The end of an implementing agent's final message, and what was read from all of it. */
export const saidSchema = z.object({
  text: z.string(),
  promised: z.boolean(),
  /** It wrote an escalation to the STOP file. */
  asksForPerson: z.boolean().optional(),
  review: reviewSchema.nullable(),
  lesson: z.string().nullable(),
  appeal: z.string().nullish(),
  doubts: z.array(z.string()).optional(),
  subject: z.string().nullable(),
  /** What it left in `RALPH_ARTIFACTS`. */
  pictures: z.array(pictureSchema).optional(),
});

/** An agent's edit to its copy of the plan, its notes or a log, which the run's own file is to take. */
export const heldEditSchema = z.object({
  source: z.string(),
  sourceStamp: z.string().nullable(),
  rule: z.string(),
  /** The new text, or what a log has gained. */
  text: z.string(),
  /** The whole file in its own encoding, in Base64. */
  bytes: z.string(),
});
export type HeldEdit = z.infer<typeof heldEditSchema>;
