import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../core/errors.ts';
import {
  hasContent,
  type Message,
  NOTE_LIMIT,
  type Notice,
  noticeOf,
  readMessage,
  type SignalName,
  TAKEN,
} from '../core/policy/inbox.ts';
import { isLive } from '../core/status/status.ts';
import { listSome } from '../core/text.ts';
import { noteStop } from '../store/decisions.ts';
import { ralphHome } from '../store/home.ts';
import { storeMessage } from '../store/messages.ts';
import type { StoredRun } from '../store/runs.ts';
import { ensureWorker, messageFor, privacyOf, workflowStart } from '../worker/index.ts';
import { haltOldProcesses } from '../worker/migration/index.ts';
import { findToInstruct } from './migrate.ts';
import { noSuchRun, type RunRef } from './runs.ts';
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

/** Stores what a message says, and gives what is left to tell the workflow. */
export async function storeForNotice(run: StoredRun, name: SignalName, payload: unknown): Promise<Notice> {
  const message = readMessage(name, payload);
  return noticeOf(message, hasContent(name, message) ? await storeMessage(run, name, message) : TAKEN);
}

/**
 * Sends a signal. It is kept by the server, so it reaches a run whose worker is down as soon as one is back. A note is
 * stored first, so the next prompt has it whatever becomes of the signal, also once an ended run is resumed.
 */
export async function signal(run: RunRef | string, name: SignalName, message: Message & Notice = {}): Promise<void> {
  const local = await findToInstruct(run);
  checkMessage(message, local);
  const state = local?.state();
  const home = ralphHome();
  if (local && state && !isLive(state)) {
    if (state !== 'done' && name === 'steer') return void (await storeForNotice(local, name, message));
    throw new UsageError(
      `The run ${local.definition.name} has ended (${state}).${state === 'done' ? '' : ` Continue it with \`ralph resume ${local.definition.name}\`.`}`,
    );
  }
  const address = local ? local.definition.cluster : remoteAddress(run);
  const workflowId = local?.definition.workflowId ?? workflowIdOf(run);
  const privacy = local?.definition ?? privacyOf(home, address, workflowId);
  const body = local ? await storeForNotice(local, name, message) : message;
  const payload = messageFor(privacy, name, workflowId, body);
  if (local && name === 'stop' && !message.component) await noteStop(home, local.definition.key);
  if (local && name === 'stop' && message.now) haltOldProcesses(home, local.definition.key, message.component);
  const { unlessMissing, withClient } = await import('./temporal.ts');
  await withClient(address, async (client) => {
    if ((await unlessMissing(client.workflow.getHandle(workflowId).signal(name, payload))) !== null) return;
    if (!local) throw noSuchRun(run);
    // The run is on disk, but its workflow was never started or has been lost.
    const { type, options } = workflowStart(local.definition);
    if (isLive(local.state()))
      await client.workflow.signalWithStart(type, { ...options, signal: name, signalArgs: [payload] });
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
