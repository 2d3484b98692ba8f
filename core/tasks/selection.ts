import { UsageError } from '../errors.ts';
import { listSome, oneLine } from '../text.ts';
import { isOpen, type Task } from './task.ts';

/** The task that a person means by an id, in any case. `3` is `T3`, and `12` or `#12` is `GH-12`. */
export function findTask<T extends Pick<Task, 'id'>>(tasks: readonly T[], written: string): T {
  const name = written.trim().toLowerCase();
  const number = name.replace(/^#/, '');
  const found = [name, `t${number}`, `gh-${number}`]
    .map((one) => tasks.find(({ id }) => id.toLowerCase() === one))
    .find(Boolean);
  if (found) return found;
  const known =
    tasks.length > 0
      ? `The tasks are ${listSome(
          tasks.map(({ id }) => id),
          20,
        )}.`
      : 'It has none yet.';
  throw new UsageError(`The run has no task "${oneLine(written, 60)}". ${known}`);
}

/** The keys of the tasks that `--only` names, as in `T2,T5..T7`. A range goes by the order of the plan. */
export function selectTasks(tasks: readonly Task[], written: string): string[] {
  const chosen = written
    .replace(/\s*\.\.\s*/g, '..')
    .split(/[,\s]+/)
    .filter(Boolean)
    .flatMap((part) => {
      const [from = 0, to = from] = part.split('..', 2).map((id) => tasks.indexOf(findTask(tasks, id)));
      if (to < from) throw new UsageError(`--only ${part} runs backwards. Name the earlier task first.`);
      return tasks.slice(from, to + 1);
    });
  if (chosen.length === 0) throw new UsageError('--only names no task. Give ids, such as T2,T5..T7.');
  const others = new Set(tasks.filter((task) => isOpen(task) && !chosen.includes(task)).map(({ id }) => id));
  for (const { id, dependsOn } of chosen.filter(isOpen)) {
    const missing = dependsOn.filter((one) => others.has(one));
    if (missing.length > 0) throw new UsageError(`${id} waits for ${listSome(missing)}. Add that to --only.`);
  }
  return [...new Set(chosen.map(({ key }) => key))];
}
