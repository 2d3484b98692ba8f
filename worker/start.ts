import type { PreparedInput } from '../core/temporal/input.ts';
import { SHARED_QUEUE } from '../core/temporal/names.ts';
import { escapeMarkdown, oneLine } from '../core/text.ts';
import type { RunDefinition } from '../store/definition.ts';
import { inputFor } from './privacy.ts';

/** A worker that dies in a workflow task holds the run up for this long. */
export const WORKFLOW_TASK_TIMEOUT_MS = 3000;

/** How the workflow of a run that is already on disk is started. */
export function workflowStart(definition: RunDefinition, more: Pick<PreparedInput, 'inbox' | 'escalated'> = {}) {
  const { job, key, queue, name, workflowId, ownWorker, workdir } = definition;
  const type = job.build ? 'composedBuild' : 'ralphLoop';
  const options = {
    workflowId,
    taskQueue: ownWorker ? queue : SHARED_QUEUE,
    args: [inputFor(definition, type, workflowId, { run: key, queue: ownWorker ? undefined : queue, ...more })],
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT_MS,
    staticSummary: escapeMarkdown(
      oneLine(`${name}: ${job.build ? 'a composed build' : (job.tasks[0]?.title ?? 'a plan')} in ${workdir}`, 180),
    ),
  };
  return { type, options };
}
