import { distinct } from './lists.ts';
import { clip } from './text.ts';

export const NOTE_LIMIT = 8000;
const NOTES_HELD = 20;

export const SIGNALS = ['stop', 'escalate', 'resume', 'steer', 'skip', 'accept'] as const;
export type SignalName = (typeof SIGNALS)[number];

/** The payload of any signal. Each signal reads the fields that concern it, and a bare string is the note. */
export interface Message {
  now?: boolean;
  note?: string;
  /** With `steer`: the note holds for the rest of the run, and not only for the task in hand. */
  always?: boolean;
  /** The note is in the run's store already. */
  isStored?: boolean;
  model?: string;
  component?: string;
  /** New caps, with `resume`. */
  options?: object;
  /** The id of the task, with `skip` and `accept`. */
  task?: string;
  /** With `skip`: it takes an earlier skip back. */
  undo?: boolean;
}

/** The answer to `skip` or `accept`. */
export interface Decided {
  ok: boolean;
  text: string;
  /** False if the same was decided before. */
  changed: boolean;
  /** It may remove what an escalated run is waiting for. */
  getsGoing: boolean;
}

/** What people have asked for and the workflow has not yet acted on. It is carried over when a run continues as new. */
export interface Inbox {
  stop: 'soon' | 'now' | null;
  /** A note has been stored that no implementer may have had yet. */
  hasNote?: boolean;
  /** The notes in a history that an earlier release wrote, which are in no store. */
  notes: string[];
  /** Those notes that hold for the rest of the run. */
  standing?: string[];
  escalation: { model: string | null } | null;
  resume: { options: object } | null;
  /** A task has been skipped or accepted, so an escalated run can try to go on. */
  hasDecision?: boolean;
}

export const EMPTY_INBOX: Inbox = { stop: null, notes: [], escalation: null, resume: null };

/** Anyone can send anything from the Temporal UI, so a field of the wrong type is left out and nothing is thrown. */
export function readMessage(payload: unknown): Message {
  if (typeof payload === 'string') return readMessage({ note: payload });
  if (!isRecord(payload)) return {};
  const text = (value: unknown, limit: number): string | undefined =>
    typeof value === 'string' && value.trim() ? clip(value.trim(), limit) : undefined;
  return {
    now: payload.now === true,
    note: text(payload.note ?? payload.text, NOTE_LIMIT),
    always: payload.always === true || undefined,
    isStored: payload.isStored === true || undefined,
    model: /^\w[\w.:/@[\]-]*$/.exec(text(payload.model, 200) ?? '')?.[0],
    component: text(payload.component, 200),
    options: isRecord(payload.options) ? payload.options : undefined,
    task: text(typeof payload.task === 'number' ? String(payload.task) : payload.task, 200),
    undo: payload.undo === true || undefined,
  };
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function receive(inbox: Inbox, signal: SignalName, message: Message): Inbox {
  if (message.note && message.isStored)
    return receive({ ...inbox, hasNote: true }, signal, { ...message, note: undefined, always: undefined });
  const notes = message.note ? [...inbox.notes, message.note].slice(-NOTES_HELD) : inbox.notes;
  switch (signal) {
    case 'stop':
      return { ...inbox, stop: message.now || inbox.stop === 'now' ? 'now' : 'soon' };
    case 'skip':
    case 'accept':
      return { ...inbox, hasDecision: true };
    case 'steer':
      return message.always
        ? { ...inbox, notes, standing: withStanding(inbox.standing, [message.note]) }
        : { ...inbox, notes };
    case 'escalate':
      return { ...inbox, notes, escalation: { model: message.model ?? null } };
    case 'resume':
      return { ...inbox, notes, resume: { options: { ...inbox.resume?.options, ...message.options } } };
  }
}

/** The notes that hold for the rest of the run, after more have come. */
export function withStanding(earlier: readonly string[] = [], more: readonly (string | undefined)[] = []): string[] {
  return distinct([...earlier, ...more]).slice(-NOTES_HELD);
}
