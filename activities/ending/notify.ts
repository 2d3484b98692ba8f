import type { Notice } from '../../core/status/notification.ts';
import type { RunStatus } from '../../core/status/status.ts';
import { toTaskSummary } from '../../core/tasks/task.ts';
import { deliver } from '../../project/notifications/delivery.ts';
import { readDefinition } from '../../store/definition.ts';
import { tasksToShow } from '../../store/tasks.ts';
import { knownFailuresOf } from '../../store/tests.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Step } from '../step/step.ts';

/** Acts on `--notify` once for each `key`. */
export function notify(
  { run, directory }: Step,
  notice: Notice & { handoff: string[] },
  key: string,
  definition = run.definition,
): Promise<void> {
  const warn = (text: string): void => run.warn(text);
  return deliver(definition, notice, { key, runFolder: run.directory, processFolder: directory, warn });
}

/** Tells the person of a long wait that does not end the run. A component speaks in its build's name. */
export async function alert(
  { run, step, snapshot }: PhaseContext,
  brief: Omit<RunStatus, 'tasks'>,
  key: string,
): Promise<void> {
  const { child } = run.definition;
  const whole = child ? readDefinition(run.home, child.build) : run.definition;
  const status: RunStatus = {
    ...brief,
    name: whole.name,
    workflowId: whole.workflowId,
    tasks: (tasksToShow(run, snapshot) ?? []).map(toTaskSummary),
  };
  await notify(step, { ...status, knownFailures: knownFailuresOf(run, snapshot.checks), handoff: [] }, key, whole);
}
