import { join } from 'node:path';
import { formatDuration } from '../../core/duration.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { type CommandSpec, confine } from '../../system/confinement.ts';
import { type ProcessResult, runDurably, wasLaunched } from '../../system/process/durable.ts';
import { trimOutput } from '../../system/process/output.ts';
import type { Stage } from '../step/step.ts';

const MAX_LIVES = 3;

/** Runs a command to its end, again if it was lost in a crash. `patienceMs` is how long it may outlast a stop. */
export async function runCommand(
  stage: Stage,
  id: string,
  command: CommandSpec,
  {
    within,
    patienceMs = 0,
    beforeRerun,
  }: { within?: RunDefinition; patienceMs?: number; beforeRerun?: () => Promise<boolean> } = {},
): Promise<{ finished: ProcessResult; output: string }> {
  const { run } = stage;
  for (let life = 1; ; life++) {
    const directory = stage.path(`${id}.${life}`);
    if (!patienceMs && !wasLaunched(directory) && stage.isInterrupted()) {
      return { finished: { end: 'halt', exitCode: null, durationMs: 0 }, output: '' };
    }
    const finished = await runDurably(directory, () => confine(run.home, within ?? run.definition, command), {
      timeoutMs: run.options.checkTimeout,
      poll: (awakeMs) => (awakeMs >= patienceMs && stage.isInterrupted() ? 'halt' : null),
    });
    if (finished.end === 'lost' && life < MAX_LIVES && ((await beforeRerun?.()) ?? true)) continue;
    const output = [join(directory, 'stdout'), join(directory, 'stderr')].map(trimOutput).join('');
    return { finished, output };
  }
}

export function describeEnd({ end, exitCode }: ProcessResult, { run }: Stage): string {
  if (end === 'timeout') return `timed out after ${formatDuration(run.options.checkTimeout)}`;
  if (end === 'flood') return 'printed more than 2 GiB';
  return end === 'exited' ? `exit ${exitCode}` : end === 'lost' ? 'killed' : 'interrupted';
}
