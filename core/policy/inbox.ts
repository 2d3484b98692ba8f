import { clip } from '../text.ts';

export const NOTE_LIMIT = 8000;

export const SIGNALS = ['stop', 'escalate', 'resume', 'steer', 'skip', 'accept'] as const;
export type SignalName = (typeof SIGNALS)[number];
export type Choice = 'skip' | 'accept';

/** The payload of any signal. Each signal reads the fields that concern it, and a bare string is the note. */
export interface Message {
  now?: boolean;
  note?: string;
  /** With `steer`: the note holds for the rest of the run, and not only for the task in hand. */
  always?: boolean;
  model?: string;
  component?: string;
  /** New caps, with `resume`. */
  options?: object;
  /** The id of the task, with `skip` and `accept`. */
  task?: string;
  /** With `skip`: it takes an earlier skip back. */
  undo?: boolean;
}

/** What a workflow learns of a message once its content is stored. It is itself a valid payload. */
export interface Notice extends Pick<Message, 'now' | 'model' | 'component'> {
  hasNote?: boolean;
  /** A task has been skipped or accepted, so an escalated run can try to go on. */
  hasDecision?: boolean;
}

/** The answer to a message. An Update gives it to its sender. */
export interface Receipt {
  ok: boolean;
  /** What a `skip` or an `accept` has decided, or why a message was refused. */
  text: string;
  /** False if the same was decided before. */
  changed: boolean;
  /** The decision may remove what an escalated run is waiting for. */
  resumesRun: boolean;
}

export const TAKEN: Receipt = { ok: true, text: '', changed: true, resumesRun: false };

export function refusal(text: string): Receipt {
  return { ok: false, text, changed: false, resumesRun: false };
}

/** What the workflow has been told and has not yet acted on. It is carried over when a run continues as new. */
export interface Inbox {
  stop: 'soon' | 'now' | null;
  escalation: { model: string | null } | null;
  resume: boolean;
  /** A note has been stored that no implementer may have had yet. */
  hasNote: boolean;
  hasDecision: boolean;
}

export const EMPTY_INBOX: Inbox = { stop: null, escalation: null, resume: false, hasNote: false, hasDecision: false };

export function isChoice(signal: string): signal is Choice {
  return signal === 'skip' || signal === 'accept';
}

/** Anyone can send anything from the Temporal UI, so a field of the wrong type is left out and nothing is thrown. */
export function readMessage(signal: SignalName, payload: unknown): Message & Notice {
  if (typeof payload === 'string') return readMessage(signal, { [isChoice(signal) ? 'task' : 'note']: payload });
  if (!isRecord(payload)) return {};
  const text = (value: unknown, limit: number): string | undefined =>
    typeof value === 'string' && value.trim() ? clip(value.trim(), limit) : undefined;
  return {
    now: payload.now === true,
    note: signal === 'stop' || isChoice(signal) ? undefined : text(payload.note ?? payload.text, NOTE_LIMIT),
    always: payload.always === true || undefined,
    model: /^\w[\w.:/@[\]-]*$/.exec(text(payload.model, 200) ?? '')?.[0],
    component: text(payload.component, 200),
    options: signal === 'resume' && isRecord(payload.options) ? payload.options : undefined,
    task: text(typeof payload.task === 'number' ? String(payload.task) : payload.task, 200),
    undo: payload.undo === true || undefined,
    hasNote: payload.hasNote === true || undefined,
    hasDecision: payload.hasDecision === true || undefined,
  };
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether a message has something for the run's store, and is not only a notice. */
export function hasContent(signal: SignalName, message: Message & Notice): boolean {
  return Boolean(message.note || message.options) || (isChoice(signal) && !message.hasDecision);
}

export function noticeOf(message: Message & Notice, { resumesRun }: Receipt): Notice {
  const { now, model, component, note, hasNote, hasDecision } = message;
  return { now, model, component, hasNote: hasNote || Boolean(note), hasDecision: hasDecision || resumesRun };
}

export function receive(before: Inbox, signal: SignalName, notice: Notice): Inbox {
  const inbox = { ...before, hasNote: before.hasNote || Boolean(notice.hasNote) };
  switch (signal) {
    case 'stop':
      return { ...inbox, stop: notice.now || inbox.stop === 'now' ? 'now' : 'soon' };
    case 'skip':
    case 'accept':
      return { ...inbox, hasDecision: inbox.hasDecision || Boolean(notice.hasDecision) };
    case 'steer':
      return inbox;
    case 'escalate':
      return { ...inbox, escalation: { model: notice.model ?? null } };
    case 'resume':
      return { ...inbox, resume: true };
  }
}
