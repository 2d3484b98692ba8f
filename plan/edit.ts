import type { Plan, PlanTask } from '../core/tasks/plan.ts';
import type { Task } from '../core/tasks/task.ts';
import { oneLine } from '../core/text.ts';
import { newlineOf } from '../system/disk/user-text.ts';
import { fieldName } from './markdown/fields.ts';
import { labelOf } from './markdown/labels.ts';
import { trailingStatus } from './markdown/marks.ts';
import { withoutEmphasis } from './markdown/outline.ts';
import { titleParts } from './markdown/title-fields.ts';

// These edit a plan by character position, so every other byte stays as it is.

export function withStatus(plan: Plan, keys: readonly string[], done: boolean): string {
  const named = new Set(keys);
  const changed = new Set(plan.tasks.filter((task) => named.has(task.key) && (task.status === 'done') !== done));
  const isDone = (task: PlanTask): boolean => (changed.has(task) ? done : task.status === 'done');
  const shared = plan.sharedStatuses.filter(
    (one) => one.isDone !== done && one.tasks.some((task) => changed.has(task)) && one.tasks.every(isDone) === done,
  );
  const sites = [...[...changed].flatMap((task) => task.sites), ...shared.map(({ site }) => site)];
  return sites
    .toSorted((a, b) => b.start - a.start)
    .reduce(
      (text, site) => text.slice(0, site.start) + (done ? site.done : site.open) + text.slice(site.end),
      plan.text,
    );
}

/**
 * The plan with one task ticked, without parsing it again, which for a long plan would be much of an iteration's time.
 * Null unless the tick replaces one mark, and so only moves what follows it.
 */
export function ticked(plan: Plan, key: string): Plan | null {
  const task = plan.tasks.find((one) => one.key === key);
  const [site, second] = task?.sites ?? [];
  if (!task || task.status === 'done' || !site || second || site.start === site.end || !site.open) return null;
  if (plan.sharedStatuses.length > 0) return null;
  const growth = site.done.length - (site.end - site.start);
  const move = (offset: number): number => (offset >= site.end ? offset + growth : offset);
  const tasks = plan.tasks.map((one): PlanTask => {
    if (one !== task && (growth === 0 || (one.end < site.start && one.sites.every(({ end }) => end < site.start))))
      return one;
    const sites = one.sites.map((each) => ({ ...each, start: move(each.start), end: move(each.end) }));
    return { ...one, sites, end: move(one.end), status: one === task ? 'done' : one.status };
  });
  const memory = plan.memory && { start: move(plan.memory.start), end: move(plan.memory.end) };
  return { ...plan, text: withStatus(plan, [key], true), tasks, memory };
}

/** Adds a task to a Markdown plan in the plan's own form, after another task. */
export function withTask(plan: Plan, after: PlanTask, task: Task): string {
  const done = task.status === 'done';
  const code = (text: string): string => (text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``);
  const multiline = task.validation?.includes('\n');
  const details = task.description.split('\n').filter((line) => line.trim() && !fieldName(line));
  const fields = [
    task.followUpOf && `**follow-up of:** ${task.followUpOf}`,
    task.followUpOf && task.description && `**why:** ${asPlainLine(task.description, 600)}`,
    !task.followUpOf && details.length > 0 && `**details:** ${asPlainLine(details.join(' '), 8000)}`,
    task.files.length > 0 && `**files/areas:** ${task.files.map(code).join(', ')}`,
    task.judge && `**judge:** ${asPlainLine(task.judge, 600)}`,
    plan.form === 'headings' && `**status:** ${done ? 'done' : 'pending'}`,
    task.validation && `**validation:**${multiline ? '' : ` ${code(task.validation)}`}`,
  ].flatMap((field) => (field ? [`- ${field}`] : []));
  if (multiline)
    fields.push(
      ...['```sh', ...(task.validation ?? '').replace(/^set -e\n/, '').split('\n'), '```'].map((text) => `  ${text}`),
    );
  const title = `${task.id} — ${asTitle(task.title, 1000)}`;
  const box = after.sites[0]?.done === '✅' ? (done ? '✅' : '⬜') : `[${done ? 'x' : ' '}]`;
  const indent = after.prefix.replace(/[^\t]/g, ' ');
  const lines =
    plan.form === 'headings'
      ? ['', `${after.prefix}${title}`, '', ...fields]
      : [`${after.prefix}${box} ${title}`, ...fields.map((field) => indent + field)];
  const newline = newlineOf(plan.text);
  return plan.text.slice(0, after.end) + newline + lines.join(newline) + plan.text.slice(after.end);
}

/** An agent's text as one line that opens no HTML comment. */
export function asPlainLine(text: string, limit: number): string {
  return oneLine(text, limit).replace(/<!--/g, '&lt;!--');
}

/** An agent's text as a title that is read back whole. Where a part of it could be taken for a field or a status, it is quoted. */
export function asTitle(text: string, limit: number): string {
  const line = asPlainLine(text, limit);
  const read = withoutEmphasis(line);
  const isPlain = !titleParts(read).some(({ isSetOff }) => isSetOff) && !trailingStatus(` ${line}`, 0)?.mark;
  return isPlain && !line.startsWith('~~') ? line : `“${line.replace(/[“”]/g, '"')}”`;
}

/** The same for a box without an id, whose first words must not be taken for one. */
export function asBoxTitle(text: string, limit: number): string {
  const title = asTitle(text, limit);
  return labelOf(title) || title.startsWith('**') ? `On ${title}` : title;
}
