import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../core/errors.ts';
import { type Message, NOTE_LIMIT, readMessage, type SignalName } from '../core/inbox.ts';
import { isLive } from '../core/status.ts';
import { listSome } from '../core/text.ts';
import { addDecision, type Decision } from '../store/decisions.ts';
import { loadFacts } from '../store/facts.ts';
import { authorize } from '../store/messages.ts';
import type { StoredRun } from '../store/runs.ts';
import { ensureWorker, workflowStart } from '../worker/index.ts';
import { findLocal, noSuchRun, type RunRef } from './runs.ts';
import { remoteAddress, workflowIdOf } from './status.ts';
import { result } from './watch.ts';

export function checkMessage({ note = '', component }: Message, local: StoredRun | null): void {
  if (note.length > NOTE_LIMIT)
    throw new UsageError(
      `A note may have ${NOTE_LIMIT} characters, and this has ${note.length}. Put the rest in a file that it names.`,
    );
  const names = local?.definition.job.build?.components.map(({ name }) => name) ?? [];
  if (!component || !local || (names.length > 0 && [...names, 'integration'].includes(component))) return;
  throw new UsageError(
    `The run has no component "${component}".${names.length > 0 ? ` Its components are ${listSome(names)}.` : ''}`,
  );
}

/**
 * Sends a signal. It is kept by the server, so it reaches a run whose worker is down as soon as one is back. A note for
 * a run that has ended is kept until it is resumed.
 */
export async function signal(run: RunRef | string, name: SignalName, message: Message = {}): Promise<void> {
  const local = findLocal(run);
  checkMessage(message, local);
  const state = local?.state();
  const { note, always = false, component } = readMessage(message);
  if (local && state && !isLive(state) && state !== 'done' && name === 'steer' && note && !component) {
    const isWaiting = (one: Decision, position: number): boolean =>
      one.kind === 'note' &&
      one.note === note &&
      one.always === always &&
      !(position in loadFacts(local.home, local.definition).decisionsTaken);
    await addDecision(local.home, local.definition.key, (earlier) =>
      earlier.some(isWaiting) ? null : { kind: 'note', note, always },
    );
    return;
  }
  if (local && state && !isLive(state)) {
    throw new UsageError(
      `The run ${local.definition.name} has ended (${state}).${state === 'done' ? '' : ` Continue it with \`ralph resume ${local.definition.name}\`.`}`,
    );
  }
  if (local && name !== 'stop' && name !== 'skip' && name !== 'accept') authorize(local, name, message);
  const address = local ? local.definition.cluster : remoteAddress(run);
  const { unlessMissing, withClient } = await import('./temporal.ts');
  await withClient(address, async (client) => {
    const sent = await unlessMissing(
      client.workflow.getHandle(local?.definition.workflowId ?? workflowIdOf(run)).signal(name, message),
    );
    if (sent !== null) return;
    if (!local) throw noSuchRun(run);
    // The run is on disk, but its workflow was never started or has been lost.
    const { type, options } = workflowStart(local.definition);
    if (isLive(local.state()))
      await client.workflow.signalWithStart(type, { ...options, signal: name, signalArgs: [message] });
  });
  const wakes = name === 'stop' || (name !== 'steer' && state === 'escalated');
  if (local && wakes && isLive(local.state())) await ensureWorker(local.home, local.definition);
}

/** Stops a run, and waits until it has ended. */
export async function stopAndWait(local: StoredRun): Promise<void> {
  if (!isLive(local.state())) return;
  await signal(local.definition, 'stop', { now: true });
  // An escalated run still reads as escalated until its worker has taken the signal.
  while (isLive((await result(local.definition)).state)) await sleep(50);
}
