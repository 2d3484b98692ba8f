import { type Client, WorkflowNotFoundError } from '@temporalio/client';

export async function unlessMissing<T>(answer: Promise<T>): Promise<T | null> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return null;
    throw error;
  }
}

export async function isWorkflowOpen(client: Client, workflowId: string): Promise<boolean> {
  return (await unlessMissing(client.workflow.getHandle(workflowId).describe()))?.status.name === 'RUNNING';
}
