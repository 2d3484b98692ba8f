import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { type Message, readMessage, type SignalName } from '../core/inbox.ts';
import { isFile, listDirectory, readText } from '../system/disk/files.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import { writeAtomically } from '../system/disk/write.ts';
import type { RunDefinition } from './definition.ts';
import { runDirectory } from './home.ts';
import type { StoredRun } from './runs.ts';

// The server takes signals from anyone on the machine. Before the owner of a private run sends one, their client writes
// it to the run's folder, which only they can do. The workflow acts on a signal only if it is found there.

const sentSchema = z.object({
  signal: z.string(),
  note: z.string().optional(),
  always: z.boolean().optional(),
  model: z.string().optional(),
  component: z.string().optional(),
  options: z.looseObject({}).optional(),
});
type Sent = z.infer<typeof sentSchema>;

/** The message as the workflow will read it, without the fields that are not set. */
function normalized(signal: SignalName, message: Message): Sent {
  const { note, always, model, component, options } = readMessage(message);
  return sentSchema.parse(JSON.parse(JSON.stringify({ signal, note, always, model, component, options })));
}

/** Notes that the owner is about to send this signal. */
export function authorize({ directory, definition }: StoredRun, signal: SignalName, message: Message): void {
  if (definition.isPrivate)
    writeStored(join(directory, 'messages', `${randomBytes(8).toString('hex')}.json`), normalized(signal, message));
}

/**
 * Whether the owner has sent this signal. Each one counts once, so another user cannot repeat it: `receipt` is the same
 * only when the same question is asked again. A build passes messages on to its loops in other combinations, so for a
 * loop it is enough that the owner has sent each part.
 */
export function isAuthorized(
  home: string,
  { key, child }: RunDefinition,
  signal: SignalName,
  message: Message,
  receipt: string,
): boolean {
  const folder = join(runDirectory(home, child?.build ?? key), 'messages');
  const asked = normalized(signal, message);
  const all = listDirectory(folder)
    .filter((name) => name.endsWith('.json'))
    .map((name) => ({ used: join(folder, `${name}.used`), sent: readRebuildable(join(folder, name), sentSchema) }));
  if (child) {
    const has = (...fields: (keyof Sent)[]): boolean =>
      all.some(({ sent }) => fields.every((field) => isDeepStrictEqual(sent?.[field], asked[field])));
    return (!asked.note || has('note')) && (signal === 'steer' || has('signal', 'model', 'options'));
  }
  const matching = all.filter(({ sent }) => isDeepStrictEqual(sent, asked));
  const match = matching.find(({ used }) => readText(used) === receipt) ?? matching.find(({ used }) => !isFile(used));
  if (match) writeAtomically(match.used, receipt);
  return match !== undefined;
}
