import { NOTIFY_TIMEOUT_MS } from '../../core/options.ts';
import type { RunStatus } from '../../core/status.ts';
import { toTaskSummary } from '../../core/task.ts';
import { readDefinition } from '../../store/definition.ts';
import { tasksToShow } from '../../store/tasks.ts';
import { knownFailuresOf } from '../../store/tests.ts';
import { runDurably } from '../../system/process/durable.ts';
import type { PhaseContext } from '../phases/context.ts';
import type { Step } from '../step/step.ts';

/** Runs `--notify` once for each `key`. The command is the user's own, and runs outside any sandbox. */
export async function notify(
  step: Step,
  payload: object,
  key: string,
  definition = step.run.definition,
): Promise<void> {
  const { options, origin } = definition;
  if (!options.notify) return;
  const launch = {
    argv: ['sh', '-c', options.notify],
    cwd: origin,
    env: process.env,
    stdin: `${JSON.stringify(payload)}\n`,
  };
  const { end, exitCode } = await runDurably(step.path(`notify-${key}`), () => launch, {
    timeoutMs: NOTIFY_TIMEOUT_MS,
    poll: () => null,
  });
  if (exitCode !== 0) step.run.warn(`the --notify command failed (${end === 'exited' ? `exit ${exitCode}` : end})`);
}

/** Tells the person of trouble that does not end the run. A component speaks in its build's name. */
export async function alert(
  { run, step, facts }: PhaseContext,
  brief: Omit<RunStatus, 'tasks'>,
  key: string,
): Promise<void> {
  const { child } = run.definition;
  const whole = child ? readDefinition(run.home, child.build) : run.definition;
  run.warn(brief.reason);
  const status: RunStatus = {
    ...brief,
    name: whole.name,
    workflowId: whole.workflowId,
    tasks: (tasksToShow(run, facts) ?? []).map(toTaskSummary),
  };
  await notify(step, { ...status, knownFailures: knownFailuresOf(run, facts), handoff: [] }, key, whole);
}
