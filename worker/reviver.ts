import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { backoff } from '../core/policy/retries.ts';
import { deliver } from '../project/notifications/delivery.ts';
import { eventsFile } from '../store/events.ts';
import { Journal } from '../store/journal.ts';
import { findRun, type StoredRun } from '../store/runs.ts';
import { readText, sizeOf } from '../system/disk/files.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import { isRunning, type ProcessId } from '../system/process/identity.ts';
import { hasEnded } from './background.ts';
import { keptFile } from './keeper.ts';
import { ensureWorker, readWorker, workerLog } from './registry.ts';

// What a run's keeper becomes when the worker has died. It starts another, with growing pauses, and notifies if that
// keeps failing. Its arguments are RALPH_HOME and the run's key.

const FIRST_PAUSE_MS = 1000;
const MAX_RESTARTS = 5;
/** A worker that has lived this long did start, even if the run was waiting and wrote no event. */
const HEALTHY_MS = 120_000;

const [home = '', key = ''] = process.argv.slice(2);
const found = findRun(home, key);
if (found) await revive(found);

async function revive(run: StoredRun): Promise<void> {
  const { definition } = run;
  const worker = (): ProcessId | undefined => readWorker(home, definition.queue)?.process;
  const isNeeded = (): boolean => worker() !== undefined && !isRunning(worker());
  await hasEnded(worker(), 1000);
  while (isNeeded()) {
    const restarts = countRestart(run);
    if (restarts > MAX_RESTARTS) return giveUp(run);
    if (restarts > 1) await sleep(backoff(FIRST_PAUSE_MS, restarts - 1, 0));
    if (!isNeeded()) return;
    console.error(
      `${new Date().toISOString()} The worker has died. Starting it again, try ${restarts} of ${MAX_RESTARTS}.`,
    );
    await ensureWorker(home, definition);
    // The new worker is watched from here until it has a keeper of its own.
    const isKept = (): boolean => readText(keptFile(home, key)) === String(worker()?.pid);
    while (isRunning(worker()) && !isKept()) await sleep(100);
    if (isKept()) return;
  }
}

/** Counts this restart, and gives how many there have been since the run last got anywhere. */
function countRestart({ directory }: StoredRun): number {
  const file = join(directory, 'restarts.json');
  const last = readRebuildable(file, z.object({ restarts: z.number(), events: z.number(), at: z.number() }));
  const events = sizeOf(eventsFile(directory));
  const restarts = last?.events === events && Date.now() - last.at < HEALTHY_MS ? last.restarts + 1 : 1;
  try {
    writeStored(file, { restarts, events, at: Date.now() });
    return restarts;
  } catch {
    // On a full disk no worker could go on.
    return MAX_RESTARTS + 1;
  }
}

/** The run stays as it is, with no worker, so that `resume` can go on with it. */
async function giveUp(run: StoredRun): Promise<void> {
  const { definition } = run;
  const reason = `the run's worker keeps dying, and is not started again. Its log is ${workerLog(home, definition)}`;
  const handoff = [`Continue with: ralph resume ${definition.name}`];
  const status = { ...run.status(), reason, workerAlive: false, handoff };
  const delivery = { key: `no-worker-${Date.now()}`, runFolder: run.directory, processFolder: run.directory };
  await deliver(definition, status, { ...delivery, warn: console.error });
  new Journal(run.directory, definition.files.logs).add(`no-worker/${Date.now()}`, 0, {
    type: 'decision',
    text: reason,
  });
}
