import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { findCycle } from '../core/tasks/graph.ts';
import { type Plan, type PlanTask, placeIn } from '../core/tasks/plan.ts';
import { oneLine } from '../core/text.ts';

/** Gives every task its id and key, and turns dependencies as written into ids. */
export function linkTasks(plan: Plan, file: string): void {
  const fail = (task: PlanTask, problem: string): never => {
    throw new UsageError(`${join(file, task.file ?? '')}:${task.line}: ${problem}`);
  };
  assignIds(plan.tasks, fail);
  const byName = new Map<string, PlanTask>();
  const named = [
    ...plan.tasks.map((task) => [task.key, task] as const),
    ...plan.tasks.map((task) => [task.title, task] as const),
    ...plan.tasks.map((task) => [task.id, task] as const),
    ...plan.tasks.flatMap((task) =>
      task.aliases.filter((alias) => alias.startsWith('#')).map((alias) => [alias, task] as const),
    ),
  ];
  for (const [name, task] of named) byName.set(normal(name), task);
  const find = (name: string): PlanTask | undefined => {
    const number = /^(?:task|step|stage|story|#)?\s*#?(\d[\w.]*)$/.exec(name)?.[1];
    return (
      byName.get(name) ??
      byName.get(`#${name}`) ??
      (number ? (byName.get(`#${number}`) ?? byName.get(`t${number}`)) : undefined)
    );
  };
  const findLoosely = (name: string): PlanTask | undefined =>
    find(name) ??
    find(name.split(/\s+[(—–-]|:/)[0] ?? '') ??
    find(/^(t-?|us-|task |step )\d[\d.]*(?= )/.exec(name)?.[0] ?? '');
  for (const task of plan.tasks) {
    const names = [
      ...new Set(
        task.dependsOn.flatMap((written) => (byName.has(normal(written)) ? [normal(written)] : namesIn(written))),
      ),
    ];
    const ids = names.flatMap((name, index) => {
      // In "Node 18, 20" the number is one more version.
      const before = /^\d+$/.test(name) ? names.slice(0, index).findLast((one) => !/^\d+$/.test(one)) : undefined;
      const found = before && /^\p{L}+ \d+$/u.test(before) && !findLoosely(before) ? undefined : findLoosely(name);
      if (found) return [found.id];
      if (/^(t-?|us-|task\s*|step\s*|stage\s*)\d[\w.]*$/.test(name) && plan.leftOut.length === 0) {
        fail(
          task,
          `${task.id} depends on "${oneLine(name.toUpperCase(), 60)}", which is not in the plan. Correct or remove it.`,
        );
      }
      // In a title, "(depends on: the browser)" is a remark.
      if (task.wholeTitle && normal(task.wholeTitle).includes(name) && !normal(task.title).includes(name)) {
        task.title = task.wholeTitle;
        return [];
      }
      plan.warnings.push(
        `${placeIn(task)}: the dependency "${oneLine(name, 60)}" is no task of the plan, and is ignored.`,
      );
      return [];
    });
    task.dependsOn = [...new Set(ids)];
  }
  for (const task of plan.tasks) {
    const root = task.followUpOf ? find(normal(task.followUpOf)) : undefined;
    task.followUpOf = root && root !== task && !root.followUpOf ? root.id : null;
  }
  const open = plan.tasks.filter(({ status }) => status !== 'done');
  const openIds = new Set(open.map(({ id }) => id));
  const cycle = findCycle(
    open.map(({ id, dependsOn }) => ({ name: id, dependsOn: dependsOn.filter((one) => openIds.has(one)) })),
  );
  const first = plan.tasks.find(({ id }) => id === cycle?.[0]);
  if (cycle && first) fail(first, `these tasks wait for each other: ${cycle.join(' → ')}. Remove one "depends on".`);
}

function normal(name: string): string {
  return name.toLowerCase().replace(/[`*]/g, '').replace(/\s+/g, ' ').trim().replace(/\.$/, '');
}

/** Expands `T1 T2`, `Steps 1-3` and `T1–T3`. */
function namesIn(written: string): string[] {
  const name = normal(written).replace(/^(task|step|stage)s /, '$1 ');
  const [, prefix = '', from, to] = /^(t|task |step |stage )?(\d{1,4}) ?(?:[-–]|\.\.) ?t?(\d{1,4})$/.exec(name) ?? [];
  if (from && to)
    return Array.from(
      { length: Number(to) - Number(from) + 1 },
      (_, step) => prefix + String(Number(from) + step).padStart(from.length, '0'),
    );
  if (/^(t\d+ )+t\d+$/.test(name)) return name.split(' ');
  return name ? [name] : [];
}

function assignIds(tasks: PlanTask[], fail: (task: PlanTask, problem: string) => never): void {
  const lines = new Map<string, number>();
  for (const task of tasks.filter(({ id }) => id)) {
    const earlier = lines.get(task.id);
    // A word in bold is an id only as long as it is unique. `T3` always is one.
    if (earlier && /\d/.test(task.id))
      fail(task, `the id ${task.id} is already used on line ${earlier}. Give each task its own.`);
    if (earlier) task.id = '';
    else lines.set(task.id, task.line);
  }
  const numbers = tasks.flatMap(({ id, aliases }) => (id ? [] : aliases.filter((alias) => alias.startsWith('T'))));
  const numbersHold = new Set(numbers).size === numbers.length && !numbers.some((number) => lines.has(number));
  const used = new Set([...lines.keys(), ...(numbersHold ? numbers : [])]);
  const unnamed = tasks.filter(({ id }) => !id);
  const own = unnamed.flatMap(({ number }) => number ?? []);
  const keepsNumbers = new Set(own).size === own.length && !own.some((number) => lines.has(number));
  const titles = new Map<string, number>();
  let position = 0;
  for (const task of tasks) {
    // A follow-up is not counted, so that adding one changes no other task's id.
    if (!task.followUpOf) position++;
    if (task.id) {
      task.key = task.id;
      continue;
    }
    const title = normal(task.keyText || task.title).slice(0, 120);
    titles.set(title, (titles.get(title) ?? 0) + 1);
    task.key = titles.get(title) === 1 ? title : `${title} (${titles.get(title)})`;
    if (task.formerId && !lines.has(task.formerId)) {
      task.key = task.formerId;
      lines.set(task.key, task.line);
    }
    task.id = (numbersHold && task.aliases.find((alias) => alias.startsWith('T'))) || unused(`T${position}`, used);
    if (!keepsNumbers || !task.number) continue;
    // A dependency or a follow-up may still name it by its position.
    task.aliases.push(`#${task.id}`);
    task.id = task.number;
    task.title = withoutNumber(task.title, task.id);
    task.wholeTitle &&= withoutNumber(task.wholeTitle, task.id);
  }
}

function withoutNumber(title: string, number: string): string {
  return (title.startsWith(number) && /^[.):]?\s+(?:[—–-]\s+)?(.+)/.exec(title.slice(number.length))?.[1]) || title;
}

function unused(id: string, used: Set<string>): string {
  let free = id;
  while (used.has(free)) free += 'a';
  used.add(free);
  return free;
}
