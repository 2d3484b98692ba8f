import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { OpenRuns } from '../activities/open-runs.ts';
import { messageOf } from '../core/errors.ts';
import { type Ending, endedFromOutside, isLive, type RunStatus } from '../core/status/status.ts';
import { Journal } from '../store/journal.ts';
import type { StoredRun } from '../store/runs.ts';
import { viewOf } from '../store/view.ts';
import { resultOf } from '../system/temporal-result.ts';
import { isWorkflowOpen } from './executions.ts';
import { endRunProcesses } from './registry.ts';

const RETRY_MS = 500;

/**
 * Waits for a run's workflow to close, and then closes the run in the store unless the workflow has. A workflow that
 * was terminated, or whose last activity failed, has neither written its ending nor ended its processes.
 */
export async function closeWithWorkflow(
  client: Client,
  run: StoredRun,
  runs: OpenRuns,
  signal?: AbortSignal,
): Promise<void> {
  const { home, definition } = run;
  const outcome = await outcomeOf(client, run, signal);
  if (outcome) await endLeftLoops(client, run);
  if (!outcome || !isLive(run.state())) return;
  await runs.abandon(definition.key);
  await endRunProcesses(home, definition.key);
  const status: RunStatus = { ...viewOf(home, definition).status, phase: null, ...outcome };
  const handoff = [`Continue with: ralph resume ${definition.name}`];
  new Journal(run.directory, definition.files.logs).add(`closed/${Date.now()}`, 0, { type: 'ended', status, handoff });
}

/** Temporal ends a build's loops with the build, except those that were to outlive one of its executions. */
async function endLeftLoops(client: Client, { home, definition }: StoredRun): Promise<void> {
  if (!definition.job.build) return;
  for (const { name } of viewOf(home, definition).status.components.filter(({ state }) => state === 'running'))
    await client.workflow
      .getHandle(`${definition.workflowId}/${name}`)
      .terminate('Its build has ended.')
      .catch(() => undefined);
}

/** The workflow's result, or the ending of one that has none. Null if the signal aborts the wait. */
async function outcomeOf(client: Client, run: StoredRun, signal?: AbortSignal): Promise<RunStatus | Ending | null> {
  const { workflowId, ownWorker, isPrivate } = run.definition;
  const wait = (): Promise<RunStatus> => resultOf(client, workflowId, isPrivate);
  for (; !signal?.aborted; await sleep(RETRY_MS)) {
    const outcome = await (signal ? client.withAbortSignal(signal, wait) : wait()).catch((error: unknown) =>
      error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError
        ? endedFromOutside(ownWorker, messageOf(error))
        : null,
    );
    // A run that reads as live may have been resumed since, in a new execution.
    if (outcome && !(isLive(run.state()) && (await isWorkflowOpen(client, workflowId).catch(() => true))))
      return outcome;
  }
  return null;
}
