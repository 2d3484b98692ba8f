import { UsageError } from '../../core/errors.ts';
import { drop as dropTask, merge as mergeRun, type RedoOptions, redo as redoTask } from '../amend.ts';
import type { DecisionResult } from '../decide.ts';
import { findLocal, type RunRef, refOf, requireLocal, runHere } from '../runs.ts';
import { type FollowFlags, follow } from './follow.ts';
import { print, printJson } from './output.ts';

async function tell(work: Promise<DecisionResult>, json: boolean | undefined): Promise<number> {
  // Checks can take minutes, and silence would look like a hang.
  const slow = setTimeout(
    () => print('Checking the result first. `ralph logs --follow` shows that.', 'quiet', process.stderr),
    3000,
  );
  const result = await work.finally(() => clearTimeout(slow));
  if (json) printJson(result);
  else print(result.text);
  return 0;
}

export function merge(name: string | undefined, { json }: { json?: boolean }): Promise<number> {
  return tell(mergeRun(name ?? runHere('latest')), json);
}

export function drop(
  first: string | undefined,
  second: string | undefined,
  { json }: { json?: boolean },
): Promise<number> {
  const task = second ?? first;
  if (!task?.trim()) throw new UsageError('Name the task: ralph drop [NAME] TASK. `ralph status NAME` lists them.');
  return tell(dropTask(second === undefined ? runHere('latest') : (first ?? ''), task), json);
}

export function redo(
  first: string | undefined,
  second: string | undefined,
  third: string | undefined,
  flags: RedoOptions & FollowFlags,
): Promise<number> {
  // Of two words, the first is the run if there is one of that name.
  const isNamed = third !== undefined || (second !== undefined && findLocal(first ?? '') !== null);
  const [task, note = flags.note] = isNamed ? [second, third] : [first, second];
  if (!task?.trim())
    throw new UsageError('Name the task: ralph redo [NAME] TASK [TEXT]. `ralph status NAME` lists them.');
  const run: RunRef = isNamed ? refOf(requireLocal(first ?? '').definition) : runHere('latest');
  const begin = async (say: (text: string) => void): Promise<RunRef> => {
    const { text } = await redoTask(run, task, { ...flags, note });
    // Otherwise the log that is followed has it.
    if (flags.detach) say(text);
    return run;
  };
  return follow(begin, { ...flags, isResumed: true });
}
