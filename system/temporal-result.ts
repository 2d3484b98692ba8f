import type { Client } from '@temporalio/client';
import { blankStatus, type RunStatus } from '../core/status/status.ts';
import { ADDRESS, letterTo, NOT_FROM_OWNER } from '../core/temporal/letters.ts';

/** Waits for a workflow's result. A sealed workflow that somebody else's worker has completed counts as failed. */
export async function resultOf(client: Client, workflowId: string, isPrivate: boolean): Promise<RunStatus> {
  if (!isPrivate) return client.workflow.getHandle(workflowId).result();
  const { runId, raw } = await client.workflow.getHandle(workflowId).describe();
  const result: unknown = await client.workflow.getHandle(workflowId, runId).result();
  const letter = letterTo<RunStatus>(ADDRESS.result(raw.workflowExecutionInfo?.firstRunId ?? ''), result);
  const reason = `the workflow's result was refused: ${NOT_FROM_OWNER}`;
  return letter?.body ?? { ...blankStatus(workflowId, workflowId), state: 'failed', reason };
}
