import { UsageError } from '../core/errors.ts';
import type { Plan } from '../core/tasks/plan.ts';
import { isOpen, type Task } from '../core/tasks/task.ts';
import { listSome, oneLine } from '../core/text.ts';
import { withStatus, withTask } from './edit.ts';
import { parsePlan } from './index.ts';

/**
 * Checks a drafted plan, and gives the text to write. Every new task must have a check, and the planner's ticks are
 * ignored.
 */
export function checkedDraft(
  draft: string,
  path: string,
  old: Plan | null,
  skipped: ReadonlySet<string> = new Set(),
): string {
  const finished = old?.tasks.filter((task) => !isOpen(task) && !task.followUpOf) ?? [];
  const same = (a: Task, b: Task): boolean => a.title === b.title && a.validation === b.validation;
  let plan = parsePlan(draft, path);
  const edit = (text: string): void => {
    plan = parsePlan(text, path);
  };
  const isFinished = (task: Task): boolean => finished.some((one) => same(one, task));
  edit(
    withStatus(
      plan,
      plan.tasks.filter(isFinished).map(({ key }) => key),
      true,
    ),
  );
  edit(
    withStatus(
      plan,
      plan.tasks.filter((task) => !isFinished(task)).map(({ key }) => key),
      false,
    ),
  );
  const open = plan.tasks.filter(isOpen);
  const unchecked = open.filter(
    ({ validation, judge, title }) =>
      !validation && !judge && !old?.tasks.some((one) => one.title === title && !one.validation),
  );
  const eased = open.find((task) =>
    old?.tasks.some((one) => one.title === task.title && one.validation && !same(one, task)),
  );
  if (eased)
    throw new UsageError(
      `${path}:${eased.line}: it gives "${oneLine(eased.title, 60)}" another check than the one that is pinned.`,
    );
  if (open.length === 0) throw new UsageError('it has no open task.');
  if (unchecked[0])
    throw new UsageError(
      `${path}:${unchecked[0].line}: ${listSome(unchecked.map(({ id }) => id))} has no validation command. Give every task one, in backticks.`,
    );

  // No task and no pinned check is lost, whether or not the planner kept it. Only a person takes work out of a plan.
  const isCovered = ({ key, title, validation }: Task): boolean =>
    validation
      ? plan.tasks.some((one) => one.validation === validation)
      : skipped.has(key) || plan.tasks.some((one) => one.title === title);
  for (const task of old?.tasks.filter(({ followUpOf }) => !followUpOf) ?? []) {
    const kept = isOpen(task) ? isCovered(task) : plan.tasks.some((one) => same(one, task));
    const last = plan.tasks.at(-1);
    if (kept || !last) continue;
    const taken = (id: string): boolean => plan.tasks.some((one) => one.id === id);
    const fresh = `T${Math.max(plan.tasks.length, ...plan.tasks.map(({ id }) => Number(/^T(\d+)$/.exec(id)?.[1] ?? 0))) + 1}`;
    edit(withTask(plan, last, { ...task, id: /^(T|US-)\d+$/.test(task.id) && !taken(task.id) ? task.id : fresh }));
  }
  return plan.text;
}
