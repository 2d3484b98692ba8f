import { join } from 'node:path';
import * as z from 'zod';

// What a run asks of the terminal that started it. It asks with an event, and finds the reply among the decisions.

/** The id of the rehearsal's one question: whether the run may be done while tests that failed before it still fail. */
export const KNOWN_FAILURES = 'known-failures';

export const MOST_QUESTIONS = 5;

export const replySchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['yes', 'no']) }),
  /** An empty answer leaves the choice to the planner. */
  z.object({ kind: z.literal('answers'), answers: z.array(z.string()) }),
  /** `text` is the draft, with any edits of the person's. */
  z.object({ kind: z.literal('approve'), text: z.string() }),
  z.object({ kind: z.literal('revise'), text: z.string(), words: z.string() }),
  z.object({ kind: z.literal('stop') }),
  /** Nobody answered in time. */
  z.object({ kind: z.literal('away') }),
]);
export type Reply = z.infer<typeof replySchema>;

export const draftFile = (runFolder: string): string => join(runFolder, 'draft.md');
