import type { Client } from '@temporalio/client';
import { EMPTY_INBOX, receive } from '../core/policy/inbox.ts';
import { isLive } from '../core/status/status.ts';
import { changeDefinition, loopsOf } from '../store/definition.ts';
import { findRun, listRuns, type StoredRun } from '../store/runs.ts';
import { viewOf } from '../store/view.ts';
import { isRunning } from '../system/process/identity.ts';
import {
  endWorker,
  ensureWorker,
  privacyOnRestart,
  readWorker,
  withWorkerLock,
  workflowStart,
} from '../worker/index.ts';
import { awaitsMigration, beginMigration, finishMigration } from '../worker/migration/index.ts';
import { findLocal, type RunRef } from './runs.ts';

// Whatever acts on a run of an earlier release comes here first. What only reads one does not.

/** A long-lived worker is the person's to end. Until they do, its runs are reached as those of another machine are. */
export function hasOldService({ home, definition }: StoredRun): boolean {
  const worker = definition.ownWorker ? null : readWorker(home, definition.queue);
  return worker?.format === 1 && isRunning(worker.process);
}

/** `findLocal` for a run that is to be told something. */
export async function findToInstruct(run: RunRef | string): Promise<StoredRun | null> {
  const local = findLocal(run);
  if (!local || local.state() === 'done') return local;
  return hasOldService(local) && isLive(local.state()) ? null : migrated(local);
}

/** For a long-lived worker that is about to start. */
export async function migrateServedRuns(): Promise<void> {
  for (const run of listRuns())
    if (!run.definition.ownWorker && isLive(run.state()) && !hasOldService(run)) await migrated(run);
}

/** For a run that has ended, and whose unfinished work the next one is to take over. */
export async function migrateWithWork(run: StoredRun): Promise<void> {
  await migrated(run);
  await finishMigration(run.home, run.definition.key);
}

/**
 * The run in today's format, with a new workflow in place of an old one, and a new worker in place of a live old one.
 * Its unfinished work stays where it is until a worker opens it.
 */
export async function migrated(run: StoredRun): Promise<StoredRun> {
  const { home, definition } = run;
  const { key, queue, ownWorker } = definition;
  const hadWorker = awaitsMigration(home, key) && (await withWorkerLock(home, queue, () => takeOver(run)));
  const current = findRun(home, key) ?? run;
  if (hadWorker && ownWorker && isLive(run.state())) await ensureWorker(home, current.definition);
  return current;
}

/** Says whether the old worker was alive. */
async function takeOver(run: StoredRun): Promise<boolean> {
  const { home, definition } = run;
  const { key, queue, ownWorker, cluster } = definition;
  if (!awaitsMigration(home, key)) return false;
  const { unlessMissing, withClient } = await import('./temporal.ts');
  const hadWorker = isRunning(readWorker(home, queue)?.process);
  const begin = async (client: Client): Promise<void> => {
    if (ownWorker) await endWorker(home, queue);
    await beginMigration(home, key, client, async (stop) => {
      for (const { workflowId } of [definition, ...loopsOf(home, key)])
        await unlessMissing(client.workflow.getHandle(workflowId).terminate('The run goes on with a newer release.'));
      const current = changeDefinition(home, key, (stored) => privacyOnRestart(home, stored));
      const { status } = viewOf(home, current);
      if (!isLive(status.state)) return;
      const inbox = stop ? receive(EMPTY_INBOX, 'stop', stop) : EMPTY_INBOX;
      const { type, options } = workflowStart(current, {
        inbox,
        escalated: status.state === 'escalated' ? status : undefined,
      });
      await client.workflow.start(type, options);
    });
  };
  await withClient(cluster, begin);
  return hadWorker;
}
