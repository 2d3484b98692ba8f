import { UsageError } from '../../core/errors.ts';
import { isLive } from '../../core/status/status.ts';
import { accept as acceptTask, skip as skipTask } from '../decide.ts';
import { findLocal, type RunRef, runHere } from '../runs.ts';
import { signal, stopAndWait } from '../signal.ts';
import { print } from './output.ts';

interface Flags {
  now?: boolean;
  always?: boolean;
  undo?: boolean;
  component?: string;
  model?: string;
  note?: string;
}

function labelOf(run: RunRef | string, { component }: Flags): string {
  return `${component ? `${component} of ` : ''}${typeof run === 'string' ? run : run.name}`;
}

export async function stop(name: string | undefined, flags: Flags): Promise<number> {
  const run = name ?? runHere('live');
  const local = findLocal(run);
  const state = local?.state();
  if (state && !isLive(state)) print(`${labelOf(run, {})} has already ended (${state}).`);
  else if (local?.definition.ownWorker && !flags.component && (flags.now || state === 'escalated')) {
    await stopAndWait(local);
    print(`Stopped ${labelOf(run, flags)}. Continue it with \`ralph resume ${local.definition.name}\`.`);
  } else {
    await signal(run, 'stop', flags);
    print(
      `${labelOf(run, flags)} stops ${flags.now ? 'now' : 'after the iteration in hand. To end the agent at once, add --now'}.`,
    );
  }
  return 0;
}

export function cancel(name: string | undefined, flags: Flags): Promise<number> {
  return stop(name, { ...flags, now: true });
}

export async function escalate(name: string | undefined, flags: Flags): Promise<number> {
  const run = name ?? runHere('live');
  await signal(run, 'escalate', flags);
  print(
    `From its next iteration, ${labelOf(run, flags)} diagnoses and then uses ${flags.model ?? 'the stronger model, if it has one'}.`,
  );
  return 0;
}

export async function steer(first: string | undefined, second: string | undefined, flags: Flags): Promise<number> {
  const note = second ?? first;
  if (!note?.trim() || (second === undefined && findLocal(note)))
    throw new UsageError('Give the text for the next prompt: ralph steer [NAME] "TEXT".');
  const run = second === undefined ? runHere('resumable') : (first ?? '');
  await signal(run, 'steer', { ...flags, note });
  const when = isLive(findLocal(run)?.state() ?? 'running') ? '' : ', once it is resumed';
  print(`${flags.always ? 'Every further' : 'The next'} prompt of ${labelOf(run, flags)} will have it${when}.`);
  return 0;
}

/** The command `skip` or `accept`, whose NAME may be left out. */
function deciding(choice: 'skip' | 'accept') {
  return async (first: string | undefined, second: string | undefined, { component, undo }: Flags): Promise<number> => {
    const task = second ?? first;
    if (!task?.trim())
      throw new UsageError(`Name the task: ralph ${choice} [NAME] TASK. \`ralph status NAME\` lists them.`);
    const run = second === undefined ? runHere('resumable') : (first ?? '');
    print((await (choice === 'skip' ? skipTask : acceptTask)(run, task, { component, undo })).text);
    return 0;
  };
}

export const skip = deciding('skip');
export const accept = deciding('accept');
