import { join } from 'node:path';
import type { Equipped } from '../../checkouts/environment/equipping.ts';
import type { ServiceFailure, Services } from '../../checkouts/services.ts';
import { formatDuration } from '../../core/duration.ts';
import { oneLine } from '../../core/text.ts';
import { type CommandSpec, confine, type Place } from '../../system/confinement.ts';
import { isFile, listDirectory, readText, wasWrittenSince } from '../../system/disk/files.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { type ProcessResult, runDurably, wasLaunched } from '../../system/process/durable.ts';
import { trimOutput } from '../../system/process/output.ts';
import type { Step } from '../step/step.ts';
import { servicesFor } from './services.ts';

const MAX_LOSSES = 3;
/** A file in a command's folder which says that its result no longer counts. */
const RUN_AGAIN = 'run-again';

export interface CommandOptions {
  /** How long the command may go on after a stop. */
  patienceMs?: number;
  /** It gets the project's services, freshly reset. */
  hasServices?: boolean;
  /** The command is known never to end, so it is ended once it has printed nothing for this long. */
  quietMs?: number;
  /** Called with the command's folder while all of its output is still there. */
  beforeTrim?: (directory: string) => Promise<void>;
  /** Called before the command is started, with whether it was lost in a crash. False keeps it from starting. */
  beforeLaunch?: (wasLost: boolean) => Promise<boolean>;
}

export interface Ran {
  finished: ProcessResult;
  output: string;
  launch: number;
  /** The command was not started, since a service did not. */
  failure?: ServiceFailure;
  /** What the services printed, if the command failed. */
  serviceLogs?: string;
}

/** `urls` are those of the services, by name. */
type Command = CommandSpec | ((directory: string, urls: Record<string, string>) => CommandSpec);

/** Runs a command to its end, at most once per step and id, unless it was lost in a crash. */
export async function runCommand(
  step: Step,
  place: Place,
  id: string,
  command: Command,
  options: CommandOptions = {},
): Promise<Ran> {
  const services = options.hasServices ? servicesFor(step, place, id) : null;
  try {
    const ran = await launchUntilEnded(step, place, id, command, { ...options, services });
    return ran.finished.exitCode === 0 ? ran : { ...ran, serviceLogs: services?.logs(1500) };
  } finally {
    await services?.end();
  }
}

async function launchUntilEnded(
  step: Step,
  place: Place,
  id: string,
  command: Command,
  { patienceMs = 0, quietMs, beforeLaunch, beforeTrim, services }: CommandOptions & { services: Services | null },
): Promise<Ran> {
  for (let launch = 1, losses = 0; ; launch++) {
    step.run.throwIfAbandoned();
    const directory = step.path(`${id}.${launch}`);
    if (isFile(join(directory, RUN_AGAIN))) continue;
    const unstarted = (end: 'halt' | 'lost'): Ran => ({
      finished: { end, exitCode: null, durationMs: 0 },
      output: '',
      launch,
    });
    if (!wasLaunched(directory)) {
      if (!patienceMs && step.isInterrupted()) return unstarted('halt');
      if (beforeLaunch && !(await beforeLaunch(losses > 0))) return unstarted('lost');
      const failure = await services?.start();
      step.run.throwIfAbandoned();
      if (failure) return step.isInterrupted() ? unstarted('halt') : { ...unstarted('lost'), failure };
    }
    const finished = await runDurably(
      directory,
      () => {
        const spec = typeof command === 'function' ? command(directory, services?.urls ?? {}) : command;
        return confine(place, { ...spec, env: { ...spec.env, ...services?.env } });
      },
      {
        timeoutMs: step.run.options.checkTimeout,
        poll(awakeMs) {
          if (awakeMs < patienceMs) return null;
          step.run.throwIfAbandoned();
          if (step.isInterrupted()) return 'halt';
          return quietMs && awakeMs > quietMs && !wasWrittenSince(join(directory, 'stdout'), Date.now() - quietMs)
            ? 'timeout'
            : null;
        },
      },
    );
    if (finished.end === 'lost' && ++losses < MAX_LOSSES) continue;
    await beforeTrim?.(directory);
    const output = [join(directory, 'stdout'), join(directory, 'stderr')].map(trimOutput).join('');
    return { finished, output, launch };
  }
}

export function describeEnd({ end, exitCode }: ProcessResult, timeoutMs: number): string {
  if (end === 'timeout') return `timed out after ${formatDuration(timeoutMs)}`;
  if (end === 'flood') return 'printed more than 2 GiB';
  return end === 'exited' ? `exit ${exitCode}` : end === 'lost' ? 'killed' : 'interrupted';
}

/**
 * Has the commands of a step that failed run again when the step is repeated. A person who resumes a run has usually
 * removed the cause. Agent calls never look at this mark, since they cost money.
 */
export function expireFailedCommands(stepFolder: string): void {
  for (const directory of listDirectory(stepFolder).map((name) => join(stepFolder, name))) {
    if (Number(readText(join(directory, 'exit'))) > 0 || readText(join(directory, 'cause')) === 'timeout')
      writeAtomically(join(directory, RUN_AGAIN), '');
  }
}

export function describeFailedSetup({ command, summary, output }: NonNullable<Equipped['failure']>): string {
  return `setup command failed (${summary}): ${oneLine(output.slice(-400), 400)} The command was \`${oneLine(command)}\`. Resume once it works, or with another --setup`;
}
