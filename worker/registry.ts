import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { endAllServices } from '../checkouts/services.ts';
import manifest from '../package.json' with { type: 'json' };
import type { RunDefinition } from '../store/definition.ts';
import { lastWorkerFile, runDirectory } from '../store/home.ts';
import { listDirectory } from '../system/disk/files.ts';
import { FORMAT_VERSION, RUN_FORMAT, readRebuildable, writeStored } from '../system/disk/json.ts';
import { shipped } from '../system/disk/shipped.ts';
import { endAllUnder } from '../system/process/durable.ts';
import { isRunning, processIdSchema } from '../system/process/identity.ts';
import { withLock } from '../system/process/lock.ts';
import { endProcess, hasEnded, startInBackground } from './background.ts';
import { endServer, withServerLock } from './server.ts';

// The workers of an installation, a file each, named after the worker's task queue. A worker that was killed leaves
// its file behind, and one that was ended on purpose does not.

export const workerEntrySchema = z.object({
  process: processIdSchema,
  queue: z.string(),
  /** The key of its run. Null for a long-lived worker. */
  run: z.string().nullable(),
  embedded: z.boolean(),
  /** It is long-lived, and its runs are not private. */
  takesAnyone: z.boolean().optional(),
  /** The format of the runs that it serves. */
  format: z.number().default(FORMAT_VERSION),
});
export type WorkerEntry = z.infer<typeof workerEntrySchema>;

/** Starting a process costs time in proportion to its parent's memory, so a worker collects its garbage early. */
const SMALL_HEAP = ['--max-semi-space-size=2', '--heap-growing-percent=20'];

const WORKER_EXIT_MS = 5000;

export const workerFile = (home: string, queue: string): string => join(home, 'workers', `${queue}.json`);

export function readWorker(home: string, queue: string): WorkerEntry | null {
  return readRebuildable(workerFile(home, queue), workerEntrySchema);
}

export function registerWorker(home: string, worker: Omit<WorkerEntry, 'format'>): void {
  writeStored(workerFile(home, worker.queue), { ...worker, format: RUN_FORMAT, release: manifest.version });
}

export function unregisterWorker(home: string, queue: string): void {
  rmSync(workerFile(home, queue), { force: true });
}

export function allWorkers(home: string): WorkerEntry[] {
  const files = listDirectory(join(home, 'workers')).filter((name) => name.endsWith('.json'));
  return files.flatMap((name) => readRebuildable(join(home, 'workers', name), workerEntrySchema) ?? []);
}

export function workerLog(home: string, { key }: RunDefinition): string {
  return join(runDirectory(home, key), 'worker.log');
}

/** Runs `work` while nobody else starts a worker on this queue. */
export function withWorkerLock<T>(home: string, queue: string, work: () => Promise<T>): Promise<T> {
  return withLock(`${workerFile(home, queue)}.lock`, work);
}

/** Starts a run's own worker, with this process's environment, unless it has a live one. */
export async function ensureWorker(home: string, definition: RunDefinition): Promise<void> {
  if (!definition.ownWorker) return;
  await withWorkerLock(home, definition.queue, async () => {
    if (isRunning(readWorker(home, definition.queue)?.process)) return;
    const started = startInBackground(
      [
        process.execPath,
        ...SMALL_HEAP,
        ...(process.env.RALPH_DEBUG ? ['--enable-source-maps'] : []),
        shipped('dist', 'worker.js'),
        home,
        definition.key,
      ],
      workerLog(home, definition),
    );
    writeStored(lastWorkerFile(home, definition.key), started);
    registerWorker(home, {
      process: started,
      queue: definition.queue,
      run: definition.key,
      embedded: definition.cluster === null,
    });
  });
}

/** Waits for the process of a run's own worker to be gone, which is a moment after it has unregistered. */
export async function workerGone(home: string, definition: RunDefinition): Promise<void> {
  await hasEnded(readRebuildable(lastWorkerFile(home, definition.key), processIdSchema), WORKER_EXIT_MS);
}

export async function endWorker(home: string, queue: string): Promise<void> {
  const worker = readWorker(home, queue);
  unregisterWorker(home, queue);
  await endProcess(worker?.process, 2000);
}

/** Ends the embedded server, its workers, and the agents and checks that they started. Their runs can be resumed. */
export async function stopServer(home: string): Promise<void> {
  await Promise.all(
    allWorkers(home)
      .filter(({ embedded }) => embedded)
      .map(async ({ queue, run }) => {
        await endWorker(home, queue);
        if (run) await endRunProcesses(home, run);
      }),
  );
  await withServerLock(home, () => endServer(home));
}

export async function endRunProcesses(home: string, key: string): Promise<void> {
  const directory = runDirectory(home, key);
  const loops = listDirectory(join(directory, 'loops')).map((id) => join(directory, 'loops', id));
  for (const folder of [directory, ...loops]) {
    await endAllUnder(join(folder, 'steps'));
    await endAllServices(folder);
  }
}
