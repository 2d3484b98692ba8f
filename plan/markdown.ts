import { newTask } from '../core/task.ts';
import { oneLine } from '../core/text.ts';
import { newlineOf } from '../system/disk/user-text.ts';
import { type Fields, readFields } from './fields.ts';
import { isStatusWord, leadingBox, leadingStatus, type StatusMark, trailingStatus } from './marks.ts';
import { MAX_TASKS, type Plan, type PlanTask } from './model.ts';
import { type Line, outline, withoutEmphasis } from './outline.ts';
import { isMemory, type Section, sectionsOf } from './sections.ts';

const NUMBER = String.raw`\d+(?:\.\d+)*[a-z]?(?:-F\d+)?`;
const LABEL = new RegExp(
  String.raw`^[^\p{L}\p{N}]{0,6}(?:((?:T-?|US-|TASK-|STORY-)${NUMBER}|[\w.-]{1,60}-F\d+)|(task|step|stage|story)\s*#?(${NUMBER}))(?![\w.-]*\w)[*_\]]*(\s*[:：.)—–−-]+\s*|\s+|$)`,
  'iu',
);
const BULLET = /^[ \t]*(?:(?:[-*+•–]|\d+[.)])[ \t]*)?/;

interface Label {
  /** Empty where the plan only numbers the task. `linkTasks` gives those their ids. */
  id: string;
  aliases: string[];
  kind: string;
  rest: string;
}

function labelOf(text: string): Label | null {
  const [whole, id, word = 'task', number, separator = ''] = LABEL.exec(text) ?? [];
  if (!whole) return null;
  const rest = withoutEmphasis(text.slice(whole.length));
  // "Step 2 results" is a remark about a task, not a task.
  if (!id && !separator.trim() && /^\p{Ll}/u.test(rest)) return null;
  return { id: id ?? '', aliases: number ? [`T${number}`] : [], kind: word.toLowerCase(), rest };
}

const headingLabel = (text: string): Label | null => labelOf(leadingBox(text, 0)?.rest ?? text);

interface Box extends StatusMark {
  rest: string;
  index: number;
  line: Line;
  prefix: string;
}

/** Reads the tasks of a Markdown plan. Ids and dependencies are as written: `linkTasks` completes them. */
export function readMarkdown(text: string): Plan {
  const lines = outline(text);
  const sections = sectionsOf(lines, (title) => headingLabel(title) !== null);
  const boxes = lines.flatMap(boxIn);
  const headings = taskSections(sections.all);
  const memory = sections.all.find(({ title }) => isMemory(title));
  const plan: Plan = {
    form: headings.some(({ excludedBy }) => !excludedBy) ? 'headings' : 'checklist',
    text,
    tasks: [],
    leftOut: [],
    warnings: [],
    memory: memory
      ? { start: lines[memory.from]?.start ?? text.length, end: lines[memory.to]?.start ?? text.length }
      : null,
  };
  const leaveOut = (line: Line, title: string, why: string): void => {
    plan.leftOut.push({ line: line.number, text: oneLine(withoutEmphasis(title), 120), why });
  };
  const taken = new Set<number>();
  const add = (task: PlanTask | null, line: Line, from: number, to: number): void => {
    for (let index = from; index < to; index++) taken.add(index);
    if (task) plan.tasks.push(task);
    else leaveOut(line, line.heading?.text ?? '', 'its status says that it is dropped');
  };

  const table = statusTable(lines);
  const boxAt = new Map(boxes.map((box) => [box.index, box]));
  for (const section of headings) {
    if (plan.tasks.length > MAX_TASKS) break;
    if (section.excludedBy) leaveOut(section.line, section.title, `under "${section.excludedBy}"`);
    else add(headingTask(plan, section, lines, boxAt, table), section.line, section.from, section.to);
  }
  for (const box of boxes) {
    // One too many is enough for the plan to be refused.
    if (plan.tasks.length > MAX_TASKS) break;
    if (taken.has(box.index)) continue;
    const section = sections.at[box.index] ?? null;
    if (plan.form === 'checklist' && !section?.excludedBy) {
      const to = itemEnd(box, lines);
      add(boxTask(plan, box, lines.slice(box.index + 1, to), section), box.line, box.index, to);
    } else if (box.status !== 'done' && !isMemory(section?.excludedBy ?? '')) {
      leaveOut(
        box.line,
        box.rest,
        section?.excludedBy ? `under "${section.excludedBy}"` : 'a box outside every task, left for a person',
      );
    }
  }
  return plan;
}

function boxIn(line: Line, index: number): Box[] {
  if (line.fenced || line.heading) return [];
  const prefix = BULLET.exec(line.text)?.[0] ?? '';
  const box = leadingBox(line.text.slice(prefix.length), line.start + prefix.length);
  // "⬜ Not Started" is a status or a legend.
  if (!box?.rest.trim() || (box.site.done === '✅' && isStatusWord(box.rest))) return [];
  return [{ ...box, index, line, prefix }];
}

/** A heading that holds task headings only groups them, except that a task's "Step" headings are its steps. */
function taskSections(sections: readonly Section[]): Section[] {
  const kinds = new Map(sections.map((section) => [section, headingLabel(section.line.heading?.text ?? '')?.kind]));
  const tasks = new Set<Section>();
  for (const section of sections.filter((one) => kinds.get(one))) {
    let above = section.parent;
    while (above && !tasks.has(above)) above = above.parent;
    if (above && kinds.get(above) === 'task' && kinds.get(section) === 'step') continue;
    if (above) tasks.delete(above);
    tasks.add(section);
  }
  return [...tasks];
}

/** The status cells of tables such as `| # | Step | Status |`, by the number in the row's first cell. */
function statusTable(lines: readonly Line[]): Map<string, StatusMark> {
  const marks = new Map<string, StatusMark>();
  let column = -1;
  for (const line of lines) {
    const cells =
      line.fenced || !line.text.trimStart().startsWith('|') ? [] : [...line.text.matchAll(/\|([^|]*)(?=\|)/g)];
    const header = cells.findIndex((cell) => /^\W*status\W*$/i.test(cell[1] ?? ''));
    if (cells.length === 0 || header >= 0) column = header;
    const cell = header < 0 ? cells[column] : undefined;
    const number = /\d+(?:\.\d+)*/.exec(cells[0]?.[1] ?? '')?.[0];
    const mark = cell && leadingStatus(cell[1] ?? '', line.start + cell.index + 1);
    if (mark && number && !marks.has(number)) marks.set(number, mark);
  }
  return marks;
}

function headingTask(
  plan: Plan,
  section: Section,
  lines: readonly Line[],
  boxAt: ReadonlyMap<number, Box>,
  table: Map<string, StatusMark>,
): PlanTask | null {
  const { line } = section;
  const { text = '', offset = 0 } = line.heading ?? {};
  const leading = leadingBox(text, line.start + offset);
  const trailing = trailingStatus(text, line.start + offset);
  const label = headingLabel(trailing?.rest ?? text) as Label;
  const body = lines.slice(section.from, section.to);
  const fields = readFields(label.rest, body);
  const number = /\d+(?:\.\d+)*$/.exec(label.id || (label.aliases[0] ?? ''))?.[0] ?? '';
  const row = label.id.includes('-F') ? undefined : table.get(number);
  table.delete(row ? number : '');
  const stated = [fields.status, leading, trailing, row].filter((mark): mark is StatusMark => Boolean(mark));
  const steps = body.flatMap((one) => boxAt.get(one.number - 1) ?? []);
  const status =
    stated[0]?.status ?? (steps.length > 0 && steps.every((step) => step.status === 'done') ? 'done' : 'pending');
  if (status === 'dropped') return null;
  const underline = offset === 0 ? lines[section.from] : undefined;
  const below = (underline ?? line).start + (underline ?? line).text.length;
  const newStatus = { start: below, end: below, done: `${newlineOf(plan.text)}- **status:** done`, open: '' };
  const marks = stated.length > 0 ? stated : steps;
  const sites = marks
    .filter((mark) => stated.length > 0 || (mark.status === 'done') === (status === 'done'))
    .map(({ site }) => site);
  const phase = section.parent && section.parent.level > 1 ? section.parent.title : null;
  return assemble(plan, line, body, label, fields, {
    status,
    sites: marks.length > 0 ? sites : [newStatus],
    phase,
    prefix: `${'#'.repeat(section.level)} `,
  });
}

/** Where a box's task ends: after what is indented under it, and any sentence that continues without indentation. */
function itemEnd(box: Box, lines: readonly Line[]): number {
  let index = box.index + 1;
  for (; index < lines.length; index++) {
    const line = lines[index] as Line;
    const previous = lines[index - 1] as Line;
    // A box that is indented by one space only is taken as a typo, and not as nested.
    const nested = line.indent > box.line.indent + (boxIn(line, index).length > 0 ? 1 : 0);
    const runsOn = previous.text.trim() !== '' && (line.fenced || /^[\p{L}`]/u.test(line.text));
    if (line.heading || (line.text.trim() && !nested && !runsOn && !(line.fenced && previous.fenced))) break;
  }
  return index;
}

function boxTask(plan: Plan, box: Box, body: readonly Line[], section: Section | null): PlanTask {
  const slug = /^\*\*([a-z][a-z0-9_-]*)\*\*\s+[—–-]\s+/.exec(box.rest);
  const numbered = /^(\d+(?:\.\d+)+|\d+(?=[.)]))[.)]?\s/.exec(box.rest)?.[1] ?? /\d+/.exec(box.prefix)?.[0];
  const label = labelOf(box.rest) ?? {
    id: slug?.[1] ?? '',
    aliases: numbered ? [`#${numbered}`] : [],
    kind: 'task',
    rest: withoutEmphasis(box.rest),
  };
  const status = box.status === 'dropped' ? 'pending' : box.status;
  const phase = section && section.level > 1 ? section.title : null;
  const prefix = box.prefix.trim() ? box.prefix : `${box.prefix}- `;
  return assemble(plan, box.line, body, label, readFields(label.rest, body), {
    status,
    sites: [box.site],
    phase,
    prefix,
  });
}

function assemble(
  plan: Plan,
  line: Line,
  body: readonly Line[],
  label: Label,
  { warnings, status: _, title, ...fields }: Fields & { title: string },
  own: Pick<PlanTask, 'status' | 'sites' | 'phase' | 'prefix'>,
): PlanTask {
  plan.warnings.push(...warnings);
  const last = body.findLast(({ text }) => text.trim() && !/^\s*(-{3,}|\*{3,})\s*$/.test(text)) ?? line;
  const description = body
    .filter(({ number }) => number <= last.number)
    .map(({ text }) => text.trimEnd())
    .join('\n');
  const task = newTask({
    ...fields,
    id: label.id,
    title: oneLine(title, 1000) || label.id || (label.aliases[0] ?? ''),
    description: `${title.length > 1000 ? `${title}\n` : ''}${description}`.replace(/^\n+/, ''),
  });
  return { ...task, ...own, aliases: label.aliases, line: line.number, end: last.start + last.text.length };
}
