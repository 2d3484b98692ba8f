import { join } from 'node:path';
import { formatDuration } from '../../core/duration.ts';
import { type CommandSpec, confine, type Place } from '../../system/confinement.ts';
import { type ProcessResult, runDurably, wasLaunched } from '../../system/process/durable.ts';
import { trimOutput } from '../../system/process/output.ts';
import type { Step } from '../step/step.ts';

const MAX_LAUNCHES = 3;

export interface CommandOptions {
  /** How long the command may go on after a stop. */
  patienceMs?: number;
  /** Called before a command that was lost in a crash is started again. False leaves it lost. */
  beforeRerun?: () => Promise<boolean>;
}

/** Runs a command to its end, at most once per step and id, unless it was lost in a crash. */
export async function runCommand(
  step: Step,
  place: Place,
  id: string,
  command: CommandSpec,
  { patienceMs = 0, beforeRerun }: CommandOptions = {},
): Promise<{ finished: ProcessResult; output: string }> {
  for (let launch = 1; ; launch++) {
    step.run.throwIfAbandoned();
    const directory = step.path(`${id}.${launch}`);
    if (!patienceMs && !wasLaunched(directory) && step.isInterrupted()) {
      return { finished: { end: 'halt', exitCode: null, durationMs: 0 }, output: '' };
    }
    const finished = await runDurably(directory, () => confine(place, command), {
      timeoutMs: step.run.options.checkTimeout,
      poll(awakeMs) {
        if (awakeMs < patienceMs) return null;
        step.run.throwIfAbandoned();
        return step.isInterrupted() ? 'halt' : null;
      },
    });
    if (finished.end === 'lost' && launch < MAX_LAUNCHES && ((await beforeRerun?.()) ?? true)) continue;
    const output = [join(directory, 'stdout'), join(directory, 'stderr')].map(trimOutput).join('');
    return { finished, output };
  }
}

export function describeEnd({ end, exitCode }: ProcessResult, timeoutMs: number): string {
  if (end === 'timeout') return `timed out after ${formatDuration(timeoutMs)}`;
  if (end === 'flood') return 'printed more than 2 GiB';
  return end === 'exited' ? `exit ${exitCode}` : end === 'lost' ? 'killed' : 'interrupted';
}
