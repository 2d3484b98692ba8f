import { Client, Connection } from '@temporalio/client';
import { messageOf } from '../core/errors.ts';
import { blankStatus, endedFromOutside, isLive, type RunStatus } from '../core/status/status.ts';
import { SHARED_QUEUE } from '../core/temporal/names.ts';
import { ralphHome } from '../store/home.ts';
import { resultOf } from '../system/temporal-result.ts';
import { dataConverterFor } from '../worker/codec.ts';
import { unlessMissing } from '../worker/executions.ts';
import { clusterAt, privacyOf } from '../worker/index.ts';

// The only module of the client that loads the Temporal SDK. It is imported on demand, since most commands do without.

export { isWorkflowOpen, unlessMissing } from '../worker/executions.ts';

type RemoteStatus = RunStatus & { workerAlive: boolean };

const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 2000;

/** `address` is null for the embedded server. */
export async function withClient<T>(address: string | null, work: (client: Client) => Promise<T>): Promise<T> {
  const home = ralphHome();
  const cluster = await clusterAt(home, address);
  const dataConverter = dataConverterFor(home, (workflowId) => privacyOf(home, address, workflowId).isPrivate);
  const connection = await Connection.connect({ ...cluster.connection, connectTimeout: CONNECT_TIMEOUT_MS }).catch(
    (error: unknown) => {
      throw new Error(`Temporal at ${cluster.connection.address} cannot be reached: ${messageOf(error)}`);
    },
  );
  try {
    return await work(new Client({ connection, namespace: cluster.namespace, dataConverter }));
  } finally {
    await connection.close();
  }
}

/** A run's status from Temporal alone: its result, its answer to the query, or with no worker its memo. */
export function remoteStatus(address: string | null, workflowId: string): Promise<RemoteStatus | null> {
  return withClient(address, async (client) => {
    const handle = client.workflow.getHandle(workflowId);
    const description = await unlessMissing(handle.describe());
    if (!description) return null;
    if (description.status.name === 'COMPLETED') {
      const { isPrivate } = privacyOf(ralphHome(), address, workflowId);
      return { ...(await resultOf(client, workflowId, isPrivate)), workerAlive: false };
    }
    const noted = {
      ...blankStatus(workflowId, workflowId),
      ...(description.memo?.status as Partial<RunStatus>),
      workerAlive: false,
    };
    if (description.status.name !== 'RUNNING') {
      const ending = endedFromOutside(description.taskQueue !== SHARED_QUEUE, description.status.name.toLowerCase());
      return isLive(noted.state) ? { ...noted, ...ending, phase: null } : noted;
    }
    const answer = await client
      .withDeadline(Date.now() + QUERY_TIMEOUT_MS, () => handle.query<RunStatus>('status'))
      .catch(() => null);
    return answer ? { ...answer, workerAlive: true } : noted;
  });
}
