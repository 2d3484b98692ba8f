import { distinct } from '../core/lists.ts';
import type { Message } from '../core/policy/inbox.ts';
import { addDecision, type Decision, decisionsOf } from './decisions.ts';
import { type RunDefinition, readDefinition } from './definition.ts';
import { loadSnapshot } from './snapshot.ts';
import type { Heard } from './snapshot-sections.ts';

// A person's notes. They are kept with the decisions on a run or a build, and a prompt reads them there as it is made.

export type Note = Extract<Decision, { kind: 'note' }> & { position: number };

/** Stores a message's note for a run, a build or one loop of a build, unless the same one is waiting for an agent already. */
export async function addNote(home: string, loop: RunDefinition, message: Message): Promise<void> {
  const { note, always = false, component = loop.child?.component } = message;
  if (!note) return;
  const run = loop.child ? readDefinition(home, loop.child.build) : loop;
  await addDecision(home, run.key, () => {
    const waiting = run.job.build ? [] : unseenNotes(home, run, loadSnapshot(home, run).heard);
    const isRepeated = waiting.some((one) => one.note === note && one.always === always);
    return isRepeated ? null : { kind: 'note', note, always, component };
  });
}

/** Every note that was ever meant for a loop, oldest first. */
export function notesFor(home: string, { key, child }: RunDefinition): Note[] {
  return decisionsOf(home, child?.build ?? key).flatMap((decision, position) => {
    if (decision.kind !== 'note' || (decision.component && child && decision.component !== child.component)) return [];
    return [{ ...decision, position }];
  });
}

/** The notes that no implementing agent of this loop has had. */
export function unseenNotes(home: string, loop: RunDefinition, heard: Readonly<Heard>): Note[] {
  return notesFor(home, loop).filter(({ position }) => position >= heard.notesSeen);
}

/** Of these notes, the texts that belong in a prompt now. */
export function inForce(notes: readonly Note[], { notesOver }: Readonly<Heard>): string[] {
  return distinct(notes.filter(({ always, position }) => always || position >= notesOver).map(({ note }) => note));
}
