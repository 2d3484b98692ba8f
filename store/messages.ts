import { parseRemote } from '../core/options/sources.ts';
import { isChoice, type Message, type Receipt, type SignalName, TAKEN } from '../core/policy/inbox.ts';
import { decideOnTask } from './decide.ts';
import { changeDefinition, withGiven } from './definition.ts';
import { addNote } from './notes.ts';
import type { StoredRun } from './runs.ts';

// The one door for what a person says to a run, whether by a command, a page, a tool of Temporal's or at the terminal.
// It is stored here before anyone is told that it was heard, and is read when it is next needed. A workflow gets only a
// `Notice` that something has come.

export { addReply as storeReply } from './decisions.ts';

/** Stores a message's note, options or decision. If it is refused, this throws why, and nothing is stored. */
export async function storeMessage(run: StoredRun, signal: SignalName, message: Message): Promise<Receipt> {
  if (isChoice(signal)) return decideOnTask(run, signal, message);
  const { home, definition } = run;
  const options = parseRemote(message.options ?? {});
  // A build's loops go by the build's options.
  if (Object.keys(options).length > 0)
    changeDefinition(home, definition.child?.build ?? definition.key, (stored) => withGiven(stored, options));
  await addNote(home, definition, message);
  return TAKEN;
}
