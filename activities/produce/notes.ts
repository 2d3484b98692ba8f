import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import * as z from 'zod';
import { distinct } from '../../core/lists.ts';
import { HAS_SIGNALS_IN_HAND } from '../../core/temporal/names.ts';
import { bulleted } from '../../project/prompts/views.ts';
import { inForce, notesFor } from '../../store/notes.ts';
import { redact } from '../../system/secrets.ts';
import { type Call, callName } from '../calls/call.ts';
import type { PhaseContext } from '../step/context.ts';

// Brings a person's notes into prompts. They are read as a prompt is made, so a call that is made again has the latest.

type Prompted = Pick<Call, 'order' | 'role' | 'prompt'>;

const SIGNALS_PATIENCE_MS = 10_000;
const FOR_A_JUDGE =
  'The implementer may not have seen these. What they ask of this task is part of it: judge the work by that, and leave the changes to the next implementer.';
const FOR_ANY_OTHER = 'Follow these where they bear on your job.';

const givenSchema = z.object({ notes: z.array(z.string()), seen: z.number() });
const cacheName = (call: Prompted): string => `${callName(call)}.notes`;

export function currentNotes({ run, snapshot }: PhaseContext): string[] {
  return inForce(notesFor(run.home, run.definition), snapshot.heard);
}

/** Makes a call's prompt. Notes that its template has no place for, or that came too late for that place, go at its end. */
export async function promptWithNotes(context: PhaseContext, call: Prompted): Promise<string> {
  const { run, step, snapshot } = context;
  await signalledNotesStored();
  const all = notesFor(run.home, run.definition);
  const last = all.at(-1);
  if (!last) return call.prompt();
  const notes = inForce(all, snapshot.heard);
  for (const { note, position } of all)
    run.emit(`note/${position}`, step.iteration, { type: 'decision', text: `note from a person: ${note}` });
  if (call.role === 'implement' || call.role === 'reflect') {
    step.cache(cacheName(call), { notes, seen: last.position + 1 });
    recordGivenNotes(context, call);
    const positions = all.map(({ position }) => position);
    run.emit(`noted/${last.position}`, step.iteration, { type: 'noted', positions });
  }
  const prompt = await call.prompt();
  const missing = notes.map((note) => redact(bulleted([note]))).filter((item) => !prompt.includes(item));
  if (missing.length === 0) return prompt;
  const lead = call.role === 'review' || call.role === 'judge' ? FOR_A_JUDGE : FOR_ANY_OTHER;
  return `${prompt}\n## Notes from the person who runs this work\n\n${lead}\n\n${missing.join('\n')}\n`;
}

/** A worker that comes back gets a call to make again, and the signals that it missed, at the same moment. */
async function signalledNotesStored(): Promise<void> {
  const { client, info } = Context.current();
  if (info.attempt === 1) return;
  const deadline = Date.now() + SIGNALS_PATIENCE_MS;
  const workflow = client.workflow.getHandle(info.workflowExecution?.workflowId ?? '');
  const ask = (): Promise<boolean> => client.withDeadline(deadline, () => workflow.query<boolean>(HAS_SIGNALS_IN_HAND));
  while (await ask().catch(() => false)) await sleep(20);
}

/** Puts into the snapshot which notes an implementer's prompt had, also if an earlier worker made that prompt. */
export function recordGivenNotes({ step, snapshot }: PhaseContext, call: Prompted): void {
  const given = step.cached(cacheName(call), givenSchema)?.value;
  if (!given || !snapshot.attempt) return;
  snapshot.attempt.notes = distinct([...snapshot.attempt.notes, ...given.notes]);
  snapshot.heard.notesSeen = given.seen;
}

/** The task in hand is over, and with it the notes that its implementer had. */
export function retireNotes({ snapshot }: PhaseContext): void {
  snapshot.heard.notesOver = snapshot.heard.notesSeen;
}
