import { Client, Connection, WorkflowNotFoundError } from '@temporalio/client';
import { messageOf } from '../core/errors.ts';
import { blankStatus, isLive, type RunStatus } from '../core/status.ts';
import { ralphHome } from '../store/home.ts';
import { clusterAt } from '../worker/index.ts';

// The only module of the client that loads the Temporal SDK. It is imported on demand, since most commands do without.

const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 2000;

/** `address` is null for the embedded server. */
export async function withClient<T>(address: string | null, work: (client: Client) => Promise<T>): Promise<T> {
  const cluster = await clusterAt(ralphHome(), address);
  const connection = await Connection.connect({ ...cluster.connection, connectTimeout: CONNECT_TIMEOUT_MS }).catch(
    (error: unknown) => {
      throw new Error(`Temporal at ${cluster.connection.address} cannot be reached: ${messageOf(error)}`);
    },
  );
  try {
    return await work(new Client({ connection, namespace: cluster.namespace }));
  } finally {
    await connection.close();
  }
}

export async function unlessMissing<T>(answer: Promise<T>): Promise<T | null> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return null;
    throw error;
  }
}

export async function isOpen(client: Client, workflowId: string): Promise<boolean> {
  return (await unlessMissing(client.workflow.getHandle(workflowId).describe()))?.status.name === 'RUNNING';
}

/** A run's status from Temporal alone: its result, its answer to the query, or with no worker its memo. */
export async function remoteStatus(
  client: Client,
  workflowId: string,
): Promise<(RunStatus & { workerAlive: boolean }) | null> {
  const handle = client.workflow.getHandle(workflowId);
  const description = await unlessMissing(handle.describe());
  if (!description) return null;
  if (description.status.name === 'COMPLETED') return { ...((await handle.result()) as RunStatus), workerAlive: false };
  const noted = {
    ...blankStatus(workflowId, workflowId),
    ...(description.memo?.status as Partial<RunStatus>),
    workerAlive: false,
  };
  if (description.status.name !== 'RUNNING') {
    return isLive(noted.state)
      ? { ...noted, state: 'failed', reason: `the workflow is ${description.status.name.toLowerCase()}` }
      : noted;
  }
  const answer = await client
    .withDeadline(Date.now() + QUERY_TIMEOUT_MS, () => handle.query<RunStatus>('status'))
    .catch(() => null);
  return answer ? { ...answer, workerAlive: true } : noted;
}
