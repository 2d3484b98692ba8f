import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { WorkerHost } from '../activities/host.ts';
import { createActivities } from '../activities/index.ts';
import { OpenRuns } from '../activities/open-runs.ts';
import { isLive } from '../core/status/status.ts';
import { findDefinition, readDefinition } from '../store/definition.ts';
import { makeHome, runDirectory } from '../store/home.ts';
import { watchDisk } from '../store/reserve.ts';
import { StoredRun } from '../store/runs.ts';
import { isRunning } from '../system/process/identity.ts';
import { closeWithWorkflow } from './closing.ts';
import { clusterAt } from './cluster.ts';
import { dataConverterFor } from './codec.ts';
import { startKeeper } from './keeper.ts';
import { awaitMigration } from './migration/calls.ts';
import { readWorker, unregisterWorker } from './registry.ts';
import { ensureServer, readServer } from './server.ts';
import { agentSlots } from './slots.ts';
import { workflowStart } from './start.ts';
import {
  connectTemporal,
  createWorker,
  installRuntime,
  prepareNamespace,
  type TemporalConnection,
} from './temporal.ts';

// The worker of one run. It starts the run's workflow if nobody has, serves it, and exits when it closes.
// Its arguments are RALPH_HOME and the run's key.

const WATCH_MS = 500;
const SERVER_HEALTHY_MS = 3000;
const DEFINITION_PATIENCE_MS = 20_000;
const [home = '', key = ''] = process.argv.slice(2);
// It is started ahead of its run, so that it is loaded by the time that the run has been checked.
while (!findDefinition(home, key)) {
  if (performance.now() > DEFINITION_PATIENCE_MS) process.exit(0);
  await sleep(10);
}
const definition = readDefinition(home, key);

makeHome(home);
watchDisk(home);
startKeeper(home, definition);
installRuntime();
const isPrivate = (): boolean => definition.isPrivate;
const temporal = await connectTemporal(await clusterAt(home, definition.cluster), dataConverterFor(home, isPrivate));
const searchAttributes = prepareNamespace(temporal);
const host: WorkerHost = {
  home,
  queue: definition.queue,
  directories: [definition.workdir],
  given: {},
  makesPrivateRuns: definition.isPrivate,
  isPrivate,
  slots: agentSlots(Number.POSITIVE_INFINITY),
  heartbeatMs: temporal.cluster.heartbeatMs,
  searchAttributes: () => searchAttributes,
  beforeOpen: (opened: string): Promise<void> => awaitMigration(host, runs, opened),
};
const run = new StoredRun(home, definition);
const runs = new OpenRuns(host);
const [worker] = await Promise.all([
  createWorker(temporal, definition.queue, { activities: createActivities(host, runs), workflows: true }),
  startWorkflow(temporal),
]);
void watchSurroundings(temporal);
await Promise.race([worker.run(), closeWithWorkflow(temporal.client, run, runs)]);
unregisterWorker(home, definition.queue);
process.exit(0);

async function startWorkflow({ client }: TemporalConnection): Promise<void> {
  if (!isLive(run.state())) return;
  const { type, options } = workflowStart(definition);
  try {
    await client.workflow.start(type, { ...options, workflowIdReusePolicy: 'REJECT_DUPLICATE' });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/** Brings back an embedded server that has died, and exits if another worker has replaced this one. */
async function watchSurroundings({ cluster }: TemporalConnection): Promise<void> {
  for (let restartedAt = Number.NEGATIVE_INFINITY; ; ) {
    await sleep(WATCH_MS);
    if (!existsSync(runDirectory(home, key)) || readWorker(home, definition.queue)?.process.pid !== process.pid)
      process.exit(0);
    if (!cluster.embedded || isRunning(readServer(home)?.process)) continue;
    // The keeper takes over, with its pauses, if the server does not start or keeps dying.
    const isLooping = performance.now() - restartedAt < SERVER_HEALTHY_MS;
    restartedAt = performance.now();
    if (isLooping || (await ensureServer(home).catch(() => null)) !== cluster.connection.address) process.exit(1);
  }
}
