import { Connection } from '@temporalio/client';
import { onTestFinished } from 'vitest';

export const plainPayload = (value) => ({
  metadata: { encoding: Buffer.from('json/plain') },
  data: Buffer.from(JSON.stringify(value)),
});

/** Temporal's API on a server that the test has started, as it is for somebody with no key. */
export async function strangerAt(address, workflowId) {
  const connection = await Connection.connect({ address });
  onTestFinished(() => connection.close());
  const api = connection.workflowService;
  const namespace = 'default';
  const taskQueue = { name: `ralph-run-${workflowId}` };
  const events = async (runId) =>
    (await api.getWorkflowExecutionHistory({ namespace, execution: { workflowId, runId } })).history.events;
  const attributes = async (kind, runId) =>
    (await events(runId)).flatMap((event) => event[`${kind}EventAttributes`] ?? []);
  return {
    api,
    namespace,
    taskQueue,
    attributes,
    signal: (signalName, input, to = workflowId) =>
      api.signalWorkflowExecution({ namespace, workflowExecution: { workflowId: to }, signalName, input }),
    /** Takes the run's next workflow task, as a worker would, and answers it with these commands. */
    async command(commands) {
      const { taskToken } = await connection.withDeadline(Date.now() + 60_000, () =>
        api.pollWorkflowTaskQueue({ namespace, taskQueue }),
      );
      await api.respondWorkflowTaskCompleted({ namespace, taskToken, commands });
    },
  };
}
