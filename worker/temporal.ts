import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import {
  DefaultLogger,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import { messageOf } from '../core/errors.ts';
import { SEARCH_ATTRIBUTES } from '../core/temporal/names.ts';
import { shipped } from '../system/disk/shipped.ts';
import { startGitThroughShells } from '../system/git/git.ts';
import type { Cluster } from './cluster.ts';

const CONNECT_PATIENCE_MS = 20_000;
const RETENTION_SECONDS = 90 * 86_400;
const INDEXED_TYPES = { Keyword: 2, Double: 4 } as const;

export interface TemporalConnection {
  cluster: Cluster;
  connection: NativeConnection;
  client: Client;
  dataConverter: DataConverter;
}

/** Sets this process up as a worker. */
export function installRuntime(): void {
  startGitThroughShells();
  Runtime.install({
    logger: new DefaultLogger('ERROR'),
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }) } },
  });
}

export async function connectTemporal(cluster: Cluster, dataConverter: DataConverter): Promise<TemporalConnection> {
  for (const started = performance.now(); ; await sleep(50)) {
    try {
      const connection = await NativeConnection.connect(cluster.connection);
      const client = new Client({ connection, namespace: cluster.namespace, dataConverter });
      return { cluster, connection, client, dataConverter };
    } catch (error) {
      if (cluster.embedded && performance.now() - started < CONNECT_PATIENCE_MS) continue;
      throw new Error(`Temporal at ${cluster.connection.address} cannot be reached: ${messageOf(error)}`);
    }
  }
}

export function createWorker(
  { cluster, connection, dataConverter }: TemporalConnection,
  taskQueue: string,
  work: { activities?: object; workflows?: boolean },
  more: Partial<WorkerOptions> = {},
): Promise<Worker> {
  return Worker.create({
    connection,
    namespace: cluster.namespace,
    dataConverter,
    taskQueue,
    activities: work.activities,
    workflowBundle: work.workflows ? { codePath: shipped('dist', 'workflows.js') } : undefined,
    maxHeartbeatThrottleInterval: cluster.heartbeatMs,
    stickyQueueScheduleToStartTimeout: 1000,
    maxCachedWorkflows: 200,
    // An activity mostly waits, for a process or for one of the agent slots, which are what limits the work.
    maxConcurrentActivityTaskExecutions: 2000,
    maxConcurrentActivityTaskPolls: 2,
    maxConcurrentWorkflowTaskPolls: 4,
    ...more,
  });
}

/**
 * Registers the search attributes, and says whether workflows may set them: setting an unknown one would stall a run.
 * A cluster takes a while to learn of new ones, so there they are used from the next worker on.
 */
export async function prepareNamespace({ cluster, connection, client }: TemporalConnection): Promise<boolean> {
  const { namespace, embedded } = cluster;
  try {
    const known = (await connection.operatorService.listSearchAttributes({ namespace })).customAttributes ?? {};
    const missing = Object.entries(SEARCH_ATTRIBUTES).filter(([name]) => !(name in known));
    if (missing.length === 0) return true;
    // The dev server forgets a closed run after a day.
    if (embedded)
      await connection.workflowService.updateNamespace({
        namespace,
        config: { workflowExecutionRetentionTtl: { seconds: RETENTION_SECONDS as never } },
      });
    await connection.operatorService.addSearchAttributes({
      namespace,
      searchAttributes: Object.fromEntries(missing.map(([name, type]) => [name, INDEXED_TYPES[type]])),
    });
    return embedded;
  } catch {
    // Temporal Cloud refuses the operator service to an API key. A query by the attributes works only if they exist.
    const query = Object.keys(SEARCH_ATTRIBUTES).map((name) => `${name} IS NOT NULL`);
    return client.workflow.count(query.join(' AND ')).then(
      () => true,
      () => false,
    );
  }
}
