import { join } from 'node:path';
import * as z from 'zod';
import { readRebuildable, writeStored } from '../system/disk/json.ts';

// How the terminal that started a run takes part in writing its plan. The run asks with an event, and the answer is a file.

export const MOST_QUESTIONS = 5;

const replySchema = z.discriminatedUnion('kind', [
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
const replyFile = (runFolder: string, id: string): string => join(runFolder, `reply-${id}.json`);

export function writeReply(runFolder: string, id: string, reply: Reply): void {
  writeStored(replyFile(runFolder, id), { reply });
}

/** Null while there is none. */
export function readReply(runFolder: string, id: string): Reply | null {
  return readRebuildable(replyFile(runFolder, id), z.object({ reply: replySchema }))?.reply ?? null;
}
