import { Context } from '@temporalio/activity';
import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { RunStatus } from '../../core/status/status.ts';
import { resultOf } from '../../system/temporal-result.ts';

/** Waits for a loop's workflow to end. Gives null if the wait was cut off, by a server that is down or a worker that shuts down. */
export async function awaitLoop(workflowId: string, isSealed = false): Promise<RunStatus | null> {
  const { client, cancellationSignal } = Context.current();
  try {
    return await client.withAbortSignal(cancellationSignal, () => resultOf(client, workflowId, isSealed));
  } catch (error) {
    if (error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError) throw error;
    return null;
  }
}
