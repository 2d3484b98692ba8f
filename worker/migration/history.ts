import { join } from 'node:path';
import type { WorkflowHandle } from '@temporalio/client';
import { type Message, readMessage } from '../../core/policy/inbox.ts';
import { listDirectory, readText } from '../../system/disk/files.ts';
import { parseJsonObject } from '../../system/disk/json.ts';

// Old releases kept a signal in the workflow's history alone, until the next iteration saved it in the facts.

type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;
type Payloads = { payloads?: { data?: Uint8Array | null }[] | null } | null | undefined;

export interface OldSignal extends Message {
  name: string;
}

export function notesIn({ notes = [], standing = [] }: { notes?: string[]; standing?: string[] }): OldSignal[] {
  return [...new Set([...standing, ...notes])].map((note) => ({
    name: 'steer',
    note,
    always: standing.includes(note),
  }));
}

/** The signals of an execution that no saved state has taken in. */
export function signalsInHand({ events }: History): OldSignal[] {
  const inbox = Object(contentOf(events?.[0]?.workflowExecutionStartedEventAttributes?.input)).inbox;
  let signals = notesIn(inbox ?? {}).map((signal) => ({ signal, at: 0 }));
  const analyses = new Set<number>();
  for (const event of events ?? []) {
    const { workflowExecutionSignaledEventAttributes: signalled, activityTaskCompletedEventAttributes: completed } =
      event;
    const at = Number(event.eventId);
    if (event.activityTaskScheduledEventAttributes?.activityType?.name === 'analyze') analyses.add(at);
    const scheduledAt = Number(completed?.scheduledEventId);
    // A `stop` is kept in no state, and holds until the execution ends.
    if (analyses.has(scheduledAt))
      signals = signals.filter((one) => one.at > scheduledAt || one.signal.name === 'stop');
    const name = signalled?.signalName ?? '';
    if (['steer', 'escalate', 'resume', 'stop'].includes(name))
      signals.push({ at, signal: { ...readMessage('steer', contentOf(signalled?.input)), name } });
  }
  return signals.map(({ signal }) => signal);
}

/** Anyone could signal a private run of 0.2.0. What its owner sent, they had first written to its folder. */
export function isOwners(runFolder: string, { name, note }: OldSignal): boolean {
  const folder = join(runFolder, 'messages');
  const sent = listDirectory(folder).map((file) => parseJsonObject(readText(join(folder, file))));
  return name === 'stop' || sent.some((one) => one && one.note === note);
}

function contentOf(input: Payloads): unknown {
  return parseJsonObject(`{"value": ${Buffer.from(input?.payloads?.[0]?.data ?? [])}}`)?.value;
}
