import { emptyPlan, type LeftOut, MAX_TASKS, type Plan, type PlanTask, placeIn } from '../../core/tasks/plan.ts';
import { newTask } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { modelField } from '../markdown/fields.ts';
import { DROPPED } from '../markdown/reading.ts';
import { commandsInData } from '../words/commands.ts';
import { partsOfData, unreadIn } from './account.ts';
import { type EntryStatus, type StatusKey, statusOf } from './status.ts';
import { type DataFile, entriesOf, itemsOf, member, type Node, textOf, textsOf } from './tree.ts';

// What the formats in JSON and YAML share: a list of objects, each with a title, a status and perhaps this engine's fields.

const PRIORITY_WORDS = ['critical', 'high', 'medium', 'low'];

export interface ListRules {
  format: string;
  status: StatusKey;
  /** One entry as it should be written. */
  example: string;
  /** The rank of an entry without a priority, if it does not come last. */
  unranked?: number;
  /** What the file has beside the list. */
  leftOut?: LeftOut[];
  /** The lines of its text. */
  describe(entry: Node): string[];
  /** Adds what only this format knows. */
  complete?(task: PlanTask, entry: Node, plan: Plan): void;
}

/** Reads a list's entries, by priority and then in their order. */
export function readEntries(data: DataFile, list: Node | undefined, rules: ListRules): Plan {
  const plan = emptyPlan(rules.format, data.text);
  plan.preamble = textOf(data.root, 'description');
  const entries = itemsOf(list).some(({ type }) => type === 'object') ? itemsOf(list).slice(0, MAX_TASKS + 1) : [];
  const deferred: string[] = [];
  const ranked = entries.flatMap((entry) => {
    if (!titleOf(entry)) data.fail(entry.offset, `this task has no title. Write it as ${rules.example}.`);
    const task = entryTask(data, entry, plan, statusOf(data, entry, rules.status), rules.describe(entry));
    if (!task) {
      if (/defer/i.test(textOf(entry, 'status'))) deferred.push(textOf(entry, 'id'));
      return [];
    }
    rules.complete?.(task, entry, plan);
    task.description = [task.description, ...unreadIn(entry)].filter(Boolean).join('\n');
    return [{ task, rank: rankOf(entry, rules.unranked) }];
  });
  plan.tasks = ranked.sort((a, b) => a.rank - b.rank).map(({ task }) => task);
  holdBack(plan, deferred, 'is deferred');
  if (entries.length > MAX_TASKS && plan.tasks.length <= MAX_TASKS)
    data.fail(entries.at(-1)?.offset ?? 0, `the plan has more than ${MAX_TASKS} tasks. Split it.`);
  for (const entry of entries) reportInnerChecks(data, entry, plan);
  plan.leftOut.push(...(rules.leftOut ?? []));
  for (const [key, other] of entriesOf(data.root)) {
    const line = data.lineAt(other.offset);
    if (/^validation$/i.test(key)) plan.warnings.push(strayCheck(line));
    if (
      other.offset !== list?.offset &&
      itemsOf(other).some((one) => titleOf(one) && member(one, 'passes', 'completed', 'status'))
    )
      plan.leftOut.push({ line, text: oneLine(key, 120), why: 'a second list of tasks. Only one is read' });
  }
  plan.parts = partsOfData(data, plan, list);
  return plan;
}

/** One entry as a task. Null, and reported, if it is dropped. */
export function entryTask(
  data: DataFile,
  entry: Node,
  plan: Plan,
  { status, sites, doubt }: EntryStatus,
  description: readonly string[],
): PlanTask | null {
  const line = data.lineAt(entry.offset);
  const title = titleOf(entry);
  if (doubt) plan.doubts.push({ line: data.lineAt(doubt.offset), text: doubt.text });
  if (status === 'dropped') {
    plan.leftOut.push({ line, text: oneLine(title, 120), why: DROPPED });
    return null;
  }
  const checks = textsOf(member(entry, 'validation'));
  const commands = checks.map(commandsInData);
  const prose = checks.filter((_, index) => commands[index]?.length === 0);
  if (prose.length > 0)
    plan.warnings.push(
      `line ${data.lineAt(member(entry, 'validation')?.offset ?? 0)}: this validation reads as prose, so it is not run. Put a command in backticks.`,
    );
  const task = newTask({
    id: oneLine(textsOf(member(entry, 'id')).join(''), 64),
    title: oneLine(title, 1000),
    status,
    validation: commands.flat().join(' && ') || null,
    judge: textOf(entry, 'judge') || null,
    ...modelField(textOf(entry, 'model')),
    files: textsOf(member(entry, 'files')),
    dependsOn: dependenciesIn(entry),
    description: [...description, ...prose.map((text) => `Validation: ${text}`)].join('\n'),
  });
  return Object.assign(task, { line, sites, end: 0, prefix: '', aliases: [] });
}

/** Each of the names may be there, and be empty. */
export function dependenciesIn(entry: Node): string[] {
  return ['dependsOn', 'dependencies', 'blockedBy'].flatMap((name) => textsOf(member(entry, name)));
}

/** Blocks the open tasks that wait for one that is not to be built now. */
export function holdBack(plan: Plan, ids: readonly string[], why: string): void {
  const held = new Set(ids.map((id) => id.toLowerCase()));
  for (const task of plan.tasks) {
    const id = task.status === 'done' ? undefined : task.dependsOn.find((one) => held.has(one.toLowerCase()));
    if (!id) continue;
    task.status = 'blocked';
    task.dependsOn = task.dependsOn.filter((one) => !held.has(one.toLowerCase()));
    plan.warnings.push(`${placeIn(task)}: ${task.id} waits for ${oneLine(id, 64)}, which ${why}, so it is blocked.`);
  }
}

export const titleOf = (entry: Node): string => textOf(entry, 'title', 'name') || textOf(entry, 'description');

/** A heading and its items as lines, or nothing if there are none. */
export function listed(heading: string, items: Node | undefined): string[] {
  const lines = textsOf(items).map((item) => `- ${item}`);
  return lines.length > 0 ? [heading, ...lines] : [];
}

export function rankOf(entry: Node | undefined, unranked = Number.MAX_SAFE_INTEGER): number {
  const text = textOf(entry, 'priority').toLowerCase();
  // In "high, needed for v2" the word counts.
  const rank = PRIORITY_WORDS.indexOf(/\p{L}+|\d/u.exec(text)?.[0] ?? '');
  const number = /^[^\p{L}\d]*?(?:p|prio\w*?|tier|level|phase)?[ :]*(-?\d+(?:\.\d+)?)/u.exec(text)?.[1];
  return rank >= 0 ? rank : number ? Number(number) : unranked;
}

const strayCheck = (line: number): string =>
  `line ${line}: this validation belongs to no task, so it is not run. Put it beside a task's title.`;

function reportInnerChecks(data: DataFile, entry: Node, plan: Plan): void {
  const nested = entriesOf(entry).filter(([, value]) => value.children?.length);
  for (const inner of nested.flatMap(([, value]) => [value, ...itemsOf(value)])) {
    const check = member(inner, 'validation');
    if (check) plan.warnings.push(strayCheck(data.lineAt(check.offset)));
    reportInnerChecks(data, inner, plan);
  }
}
