import { randomBytes } from 'node:crypto';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import type { WorkerHost } from '../activities/host.ts';
import { createActivities } from '../activities/index.ts';
import { OpenRuns } from '../activities/open-runs.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { type ParsedOptions, wantsPrivacy } from '../core/options/options.ts';
import { isLive } from '../core/status/status.ts';
import { directoryQueue, SHARED_QUEUE } from '../core/temporal/names.ts';
import { findDefinition } from '../store/definition.ts';
import { makeHome } from '../store/home.ts';
import { watchDisk } from '../store/reserve.ts';
import { listRuns, type StoredRun } from '../store/runs.ts';
import { digest } from '../system/disk/digest.ts';
import { isDirectory } from '../system/disk/files.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import { realPath } from '../system/disk/paths.ts';
import { identify, isRunning } from '../system/process/identity.ts';
import { clusterAddress } from '../system/temporal-profile.ts';
import { closeWithWorkflow } from './closing.ts';
import { clusterAt, forManyRuns } from './cluster.ts';
import { dataConverterFor, type PrivacyRule } from './codec.ts';
import { awaitMigration } from './migration/calls.ts';
import { belongsTo } from './privacy.ts';
import { allWorkers, readWorker, registerWorker, unregisterWorker } from './registry.ts';
import { agentSlots } from './slots.ts';
import { connectTemporal, createWorker, installRuntime, prepareNamespace } from './temporal.ts';

export interface Service {
  home: string;
  directories: string[];
  maxAgents: number;
  /** Options for every run that it serves. */
  given: ParsedOptions;
}

export interface Serving {
  address: string;
  directories: string[];
  /** Settles when the worker has ended. */
  ended: Promise<void>;
  /** Takes no more work, and lets the calls and checks in hand finish. */
  drain(): void;
}

/** A long-lived worker for runs that are started elsewhere. */
export async function serve({ home, directories: named, maxAgents, given }: Service): Promise<Serving> {
  const directories = [...new Set(named.map((directory) => realPath(resolve(directory))))].sort();
  const missing = directories.find((directory) => !isDirectory(directory));
  if (missing) throw new UsageError(`There is no folder at ${missing}. Correct --workdir.`);
  makeHome(home);
  watchDisk(home);
  // The same after a restart, so that the runs whose workspaces are here come back to it.
  const queue = `ralph-host-${digest([installationId(home), ...directories].join('\0'))}`;
  if (isRunning(readWorker(home, queue)?.process))
    throw new UsageError(`A worker already serves ${directories.join(', ')}.`);
  installRuntime();
  const address = clusterAddress();
  const isPrivate = wantsPrivacy(given, address);
  checkPrivacy(home, address, isPrivate);
  const rule = privacyRuleOf(home, address, isPrivate);
  const temporal = await connectTemporal(forManyRuns(await clusterAt(home, address)), dataConverterFor(home, rule));
  const { embedded } = temporal.cluster;
  registerWorker(home, { process: identify(process.pid), queue, run: null, embedded, takesAnyone: !isPrivate });
  let known = await prepareNamespace(temporal);
  const startedAt = Date.now();
  const searchAttributes = async (): Promise<boolean> => {
    if (!known && Date.now() - startedAt > 60_000) known = await prepareNamespace(temporal);
    return known;
  };
  const watched = new Set<string>();
  const shuttingDown = new AbortController();
  const onRunOpened = (run: StoredRun): void => {
    const { key } = run.definition;
    if (watched.has(key)) return;
    watched.add(key);
    closeWithWorkflow(temporal.client, run, runs, shuttingDown.signal)
      .catch((error: unknown) => console.error(`${key} could not be closed: ${messageOf(error)}`))
      .finally(() => watched.delete(key));
  };
  const { heartbeatMs } = temporal.cluster;
  const host: WorkerHost = {
    home,
    queue,
    directories,
    given,
    makesPrivateRuns: isPrivate,
    isPrivate: rule,
    slots: agentSlots(maxAgents),
    heartbeatMs,
    searchAttributes,
    onRunOpened,
    beforeOpen: (key) => awaitMigration(host, runs, key),
  };
  const runs = new OpenRuns(host);
  const activities = createActivities(host, runs);
  // A workflow may have been terminated while this worker was down.
  for (const run of listRuns(home)) {
    if (run.definition.queue === queue && run.definition.cluster === address && isLive(run.state())) onRunOpened(run);
  }
  const aliases = [...new Set([...directories, ...named.map((directory) => resolve(directory))])];
  const workers = await Promise.all([
    createWorker(temporal, SHARED_QUEUE, { workflows: true }),
    createWorker(temporal, queue, { activities }, { maxConcurrentActivityTaskPolls: 8 }),
    ...aliases.map((directory) =>
      createWorker(
        temporal,
        directoryQueue(directory),
        { activities: { claim: activities.claim } },
        { maxConcurrentActivityTaskPolls: 1 },
      ),
    ),
  ]);
  const ended = Promise.all(workers.map((worker) => worker.run())).then(async () => {
    shuttingDown.abort();
    await temporal.connection.close();
    unregisterWorker(home, queue);
  });
  const drain = (): void => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  return { address: temporal.cluster.connection.address, directories, ended, drain };
}

/** Long-lived workers share one task queue, so they must all be able to read what is on it. */
function checkPrivacy(home: string, address: string | null, isPrivate: boolean): void {
  if (address !== null && isPrivate)
    throw new UsageError('On a cluster, its own login decides who may start a run. Leave --private out.');
  const others = allWorkers(home).filter((one) => one.run === null && one.embedded && address === null);
  for (const { process, queue, takesAnyone = true } of others) {
    if (!isRunning(process)) unregisterWorker(home, queue);
    else if (takesAnyone === isPrivate)
      throw new UsageError(
        `The worker with process id ${process.pid} is ${isPrivate ? 'not ' : ''}private, and all on one server must agree. End it, or ${isPrivate ? 'add' : 'leave out'} --no-private.`,
      );
  }
}

/** A run that was begun with the other setting keeps it until its execution ends. */
function privacyRuleOf(home: string, address: string | null, isPrivate: boolean): PrivacyRule {
  const begun = listRuns(home).filter((run) => {
    const { ownWorker, cluster } = run.definition;
    return !ownWorker && cluster === address && run.definition.isPrivate !== isPrivate && isLive(run.state());
  });
  return (workflowId) => {
    const run = begun.find(({ definition }) => belongsTo(definition, workflowId));
    return (run && findDefinition(home, run.definition.key)?.isPrivate) ?? isPrivate;
  };
}

function installationId(home: string): string {
  const file = join(home, 'installation.json');
  const installation = readRebuildable(file, z.object({ id: z.string() })) ?? { id: randomBytes(8).toString('hex') };
  writeStored(file, installation);
  return installation.id;
}
