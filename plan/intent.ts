import type { Plan } from '../core/tasks/plan.ts';
import { clip, fenced } from '../core/text.ts';
import { newlineOf } from '../system/disk/user-text.ts';
import type { PlanFile } from './index.ts';

/** What a person wants of the work as a whole. Each part may be empty. */
export interface Intent {
  /** The words that the plan was written from. */
  request: string;
  /** What the plan says above its first task. */
  preamble: string;
}

const LEAD = 'This plan was written for this request:';
const REQUEST = new RegExp(`^${LEAD}\\s+(\`{3,})\\w*\\n([\\s\\S]*?)\\n\\1$`, 'm');
const LONGEST_REQUEST = 200_000;

export function intentOf({ preamble: stated, text, tasks, memory }: Plan): Intent {
  if (stated !== null) return { request: '', preamble: stated };
  const withoutMemory = memory
    ? text.slice(0, memory.start) +
      text.slice(memory.start, memory.end).replace(/[^\r\n]/g, '') +
      text.slice(memory.end)
    : text;
  const above = withoutMemory
    .split(/\r\n|\r|\n/)
    .slice(0, Math.min(...tasks.map(({ line }) => line)) - 1)
    .join('\n');
  const preamble = above
    .replace(REQUEST, '')
    .replace(/<!--[\s\S]*?-->/g, '')
    .split(/\n(?=#{1,6} )/)
    // A heading with nothing under it only leads to the tasks.
    .filter((section) => section.replace(/^#{1,6} .*/, '').trim())
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
  return { request: REQUEST.exec(above)?.[2] ?? '', preamble };
}

/** The request that a plan was written from. A plan that names none is not parsed for this. */
export function requestIn(file: PlanFile): string {
  return file.readText().includes(LEAD) ? intentOf(file.read()).request : '';
}

/** What a plan is for, for a person to read: its request, what it says above its tasks, or a title that tells something. */
export function goalIn(plan: Plan): string {
  const { request, preamble } = intentOf(plan);
  const title = plan.tasks.every(({ line }) => line > 1) ? (/^# +(.*)/.exec(plan.text)?.[1] ?? '') : '';
  const goal = request || preamble.replace(/^#{1,6} +(.*?)[:\s]*$/gm, '$1:\n') || title;
  return clip(goal.replace(/^((implementation )?plan|tasks|to-?do):?[ \t]*(\n\s*|$)/i, '').trim(), 4000);
}

/** The text of a plan that a planner wrote, with what it lacks of the intent put below its title. */
export function withIntent(plan: Plan, { request, preamble }: Intent): string {
  const own = intentOf(plan);
  const newline = newlineOf(plan.text);
  const text = plan.text.replace(/\r\n?/g, '\n').replace(request ? REQUEST : /(?!)/, '');
  const paragraphs = [
    ...(request ? [LEAD, fenced(clip(request.replace(/\r\n?/g, '\n'), LONGEST_REQUEST), 'text')] : []),
    ...(keepsWords(preamble, own.preamble) ? [] : [preamble.replace(/^# .*\s*/, '')]),
  ];
  const title = (plan.tasks.every(({ line }) => line > 1) && /^# .*\n+/.exec(text)?.[0]) || '';
  if (paragraphs.length === 0) return plan.text;
  return [title.trim() || '# Plan', ...paragraphs, text.slice(title.length).trimStart()]
    .join('\n\n')
    .replaceAll('\n', newline);
}

/** Whether `after` still has every line of `before`, however it is formatted. */
export function keepsWords(before: string, after: string): boolean {
  const words = (text: string): string => text.replace(/[^\p{L}\p{N}]+/gu, '');
  const said = words(after);
  return before
    .split('\n')
    .every((line) => /^[#|]|^\W*(status|progress|(last )?updated)\W*:/i.test(line) || said.includes(words(line)));
}
