import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UsageError } from '../core/errors.ts';
import type { GivenOptions } from '../core/options/options.ts';
import { parseRemote } from '../core/options/sources.ts';
import { isActive, isLive } from '../core/status/status.ts';
import { ownedByError } from '../project/starting/create.ts';
import { setAmendment } from '../store/decisions.ts';
import { changeDefinition, isQueued } from '../store/definition.ts';
import { lastOwner, withOwnershipLock } from '../store/ownership.ts';
import { findRun, listRuns, type StoredRun } from '../store/runs.ts';
import { isRunning, type ProcessId } from '../system/process/identity.ts';
import {
  endWorker,
  ensureWorker,
  launchServer,
  messageFor,
  privacyOnRestart,
  readWorker,
  workflowStart,
} from '../worker/index.ts';
import { findToInstruct, hasOldService, migrated } from './migrate.ts';
import { parseChanges, reconfigure } from './reconfigure.ts';
import { type RunRef, refOf } from './runs.ts';
import { checkMessage, signal, storeForNotice } from './signal.ts';
import { status } from './status.ts';

const START_PATIENCE_MS = 60_000;

export interface ResumeOptions extends GivenOptions {
  note?: string;
}

/**
 * Continues a run after a crash, a stop, an escalation or a cap, and returns once it is going again. `asker` is for the
 * command line, where a person can answer the planner.
 */
export async function resume(
  run: RunRef | string,
  { note, json: _json, detach: _detach, ...flags }: ResumeOptions = {},
  asker: ProcessId | null = null,
): Promise<RunRef> {
  const local = await findToInstruct(run);
  checkMessage({ note }, local);
  if (!local) return resumeRemote(run, note, flags);
  const { home, definition } = local;
  if (local.state() === 'done') return refOf(definition);
  if (hasOldService(local))
    throw new UsageError(
      `The worker that serves ${definition.name} is of an earlier release. Start \`ralph worker\` again, then resume.`,
    );
  const changes = parseChanges(flags);
  await reconfigure(local, changes, asker);
  await reviveAhead(local);
  // Of several commands at once, one restarts the run under this lock, and the others then find it going.
  const wasActive =
    isActive(local.state()) || (await withOwnershipLock(home, definition, (take) => reopen(local, note, take)));
  if (!wasActive) return refOf(definition);
  const endsWait = local.state() === 'waiting' && isRunning(readWorker(home, definition.queue)?.process);
  if (definition.cluster === null) await launchServer(home);
  await ensureWorker(home, definition);
  // After a crash, a new worker is enough. The signal is for a note, for new options, or to end a wait.
  if (note || Object.keys(changes).length > 0 || endsWait) await signal(definition, 'resume', { note });
  return refOf(definition);
}

/** A reboot that has cut off a queued run has cut off those that it waits for too. */
async function reviveAhead({ home, definition }: StoredRun): Promise<void> {
  const ahead = isQueued(definition) ? findRun(home, definition.after?.key ?? '') : null;
  if (!ahead || !isActive(ahead.state())) return;
  await reviveAhead(ahead);
  if (!isRunning(readWorker(home, ahead.definition.queue)?.process))
    await ensureWorker(home, (await migrated(ahead)).definition);
}

/** Starts a run again that has ended or escalated. Gives true if it turns out to be going already. */
async function reopen(run: StoredRun, note: string | undefined, take: (key: string) => void): Promise<boolean> {
  const { home, definition } = run;
  if (isActive(run.state())) return true;
  const isOpen = run.state() === 'escalated';
  if (!isOpen) await letClose(run);
  if (run.state() === 'done') return false;
  const owner = otherOwner(run);
  if (owner && !isQueued(definition)) throw ownedByError(owner);
  if (!isQueued(definition)) take(definition.key);
  // One that failed halfway goes on. Any other is from a command that was ended before the run took it up.
  if (run.state() !== 'failed') await setAmendment(home, definition.key, null);
  await restart(run, note);
  return false;
}

/** The live run that has taken this one's branch, if one has. */
export function otherOwner({ home, definition }: StoredRun): StoredRun | null {
  const owner = lastOwner(home, definition);
  return owner && owner.definition.key !== definition.key && isLive(owner.state()) ? owner : null;
}

/** What `resumeAll` did about one run. `error` says why it could not be brought back. */
export interface Resumed extends RunRef {
  error: string | null;
}

/** Brings back every run of this installation whose worker a crash or reboot ended. An escalated one goes on waiting. */
export async function resumeAll(): Promise<Resumed[]> {
  const results: Resumed[] = [];
  for (const run of listRuns().toReversed()) {
    const { home, definition } = run;
    if (!definition.ownWorker || !isLive(run.state()) || isRunning(readWorker(home, definition.queue)?.process))
      continue;
    const back =
      run.state() === 'escalated'
        ? migrated(run).then((one) => ensureWorker(home, one.definition))
        : resume(definition);
    results.push({ ...refOf(definition), error: await back.then(() => null, messageOf) });
  }
  return results;
}

/** Waits for the workflow to close. A crash can come after the ending is in the journal and before that. */
export async function letClose({ home, definition }: StoredRun): Promise<void> {
  const { isWorkflowOpen, withClient } = await import('./temporal.ts');
  await withClient(definition.cluster, async (client) => {
    for (; await isWorkflowOpen(client, definition.workflowId); await sleep(100)) await ensureWorker(home, definition);
  });
}

export async function restart(run: StoredRun, note?: string): Promise<void> {
  const { home, definition } = run;
  if (run.state() !== 'escalated')
    Object.assign(
      definition,
      changeDefinition(home, definition.key, (stored) => privacyOnRestart(home, stored)),
    );
  const events = run.events('now');
  // The new worker gets this shell's environment, in which the person may have put a key right.
  if (definition.ownWorker) await endWorker(home, definition.queue);
  const body = await storeForNotice(run, 'resume', { note });
  const message = messageFor(definition, 'resume', definition.workflowId, body);
  const { type, options } = workflowStart(definition);
  const { withClient } = await import('./temporal.ts');
  await withClient(definition.cluster, (client) =>
    client.workflow.signalWithStart(type, { ...options, signal: 'resume', signalArgs: [message] }),
  );
  for (const started = performance.now(); performance.now() - started < START_PATIENCE_MS; await sleep(25)) {
    if ([...events.read()].some((event) => event.type === 'started' || event.type === 'ended')) return;
    await ensureWorker(home, definition);
  }
  throw new Error(`No worker has taken ${definition.name} up. It goes on as soon as one does.`);
}

async function resumeRemote(run: RunRef | string, note: string | undefined, options: object): Promise<RunRef> {
  parseRemote(options);
  const before = await status(run);
  if (!isLive(before.state))
    throw new UsageError(
      `The run ${before.name} has ended (${before.state}). Resume it on the machine that has its workspace.`,
    );
  await signal(run, 'resume', { note, options });
  for (let looks = 0; looks < 40 && (await status(run)).state === 'escalated'; looks++) await sleep(250);
  return { name: before.name, workflowId: before.workflowId };
}
