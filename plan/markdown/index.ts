import type { Plan } from '../../core/tasks/plan.ts';
import { newlineOf } from '../../system/disk/user-text.ts';
import { type Box, criteriaIn } from './boxes.ts';
import { fieldName, readFields } from './fields.ts';
import { anyLabel } from './labels.ts';
import { leadingBox, STATUS_ADVICE, type StatusMark, startsWithDone, trailingStatus } from './marks.ts';
import { DROPPED, Reading, sitesOf } from './reading.ts';
import { isMemory, type Section } from './sections.ts';
import { type StatusCell, statusTable } from './status-table.ts';
import { reportNeighbours, taskSections } from './task-sections.ts';
import { boxesOfWork, itemsOfWork, reportChoice } from './unmarked.ts';

/**
 * Reads a plan of task headings or of boxes. Ids and dependencies are as written: `linkTasks` completes them.
 * `onlyMarked` is for a file that need hold no work at all.
 */
export function readMarkdown(text: string, { onlyMarked = false } = {}): Plan {
  const reading = new Reading('Markdown checklist', text);
  const { plan, lines, sections } = reading;
  const headings = taskSections(reading, { onlyMarked });
  const hasHeadings = headings.some(({ excludedBy }) => !excludedBy);
  plan.form = hasHeadings ? 'headings' : 'checklist';
  if (hasHeadings) plan.format = 'Markdown task headings';
  const memory = sections.all.find(({ title }) => isMemory(title));
  if (memory)
    plan.memory = { start: lines[memory.from]?.start ?? text.length, end: lines[memory.to]?.start ?? text.length };
  const table = hasHeadings ? statusTable(lines, headings) : new Map();
  for (const section of headings) {
    if (reading.isFull) break;
    reading.take(section.from - 1, section.to);
    if (section.excludedBy) reading.leaveOut(section.line, section.title, `under "${section.excludedBy}"`);
    else addHeading(reading, section, table);
  }
  if (hasHeadings) reportNeighbours(reading, headings);
  else for (const box of onlyMarked ? reading.boxes : checklistOf(reading)) reading.addBox(box);
  if (reading.isUnmarked) reportChoice(reading);
  reportStatusOfWhole(reading);
  return reading.finish();
}

function checklistOf(reading: Reading): Box[] {
  const [boxes, items] = [boxesOfWork(reading), itemsOfWork(reading)];
  const inList = new Set(items);
  reading.isUnmarked = items.length > boxes.length && boxes.every((box) => inList.has(box));
  if (reading.isUnmarked) return items;
  return boxes.length > 0 ? boxes : reading.boxes;
}

/** A plan whose own status is done may have been carried out without its tasks being marked. */
function reportStatusOfWhole({ plan, lines, sections }: Reading): void {
  const end = Math.min(sections.all[1]?.from ?? lines.length, plan.tasks[0]?.line ?? 0) - 1;
  const line = lines.slice(0, end).find((one) => fieldName(one.text) === 'status');
  if (line && readFields('', [line]).status?.status === 'done' && plan.tasks.every(({ status }) => status !== 'done'))
    plan.warnings.push(
      `line ${line.number}: the plan says that it is done, but none of its tasks does, so they are all open.`,
    );
}

/** Makes a task of a heading and all that is under it. */
export function addHeading(reading: Reading, section: Section, table = new Map<string, StatusCell>()): void {
  const { plan, lines } = reading;
  const { line } = section;
  const { text = '', offset = 0 } = line.heading ?? {};
  const leading = leadingBox(text, line.start + offset);
  const trailing = trailingStatus(text, line.start + offset);
  const label = anyLabel(trailing?.mark ? trailing.before : text);
  if (trailing && !trailing.mark) label.keyedAs = anyLabel(trailing.before).rest;
  const body = lines.slice(section.from, section.to);
  reading.take(section.from - 1, section.to);
  const fields = readFields(label.rest, body, line.number);
  const number = /\d+(?:\.\d+)*$/.exec(label.id || (label.aliases[0] ?? ''))?.[0] ?? '';
  const row = label.id.includes('-F') ? undefined : table.get(number);
  table.delete(row ? number : '');
  if (row && !row.mark) plan.warnings.push(`line ${row.line}: this is not read as a status. ${STATUS_ADVICE}`);
  const stated = [fields.status, leading, trailing?.mark, row?.mark].filter((mark): mark is StatusMark =>
    Boolean(mark),
  );
  const criteria = criteriaIn(body, reading.boxesIn(body));
  const steps = reading.boxesIn(body).filter((box) => !criteria.has(box));
  const status =
    stated[0]?.status ?? (steps.length > 0 && steps.every((step) => step.status === 'done') ? 'done' : 'pending');
  if (status === 'dropped') {
    reading.leaveOut(line, text, DROPPED);
    return;
  }
  const isDone = status === 'done';
  if (stated.some((mark) => (mark.status === 'done') !== isDone)) reading.doubtStatus(line);
  const underline = offset === 0 ? lines[section.from] : undefined;
  const below = (underline ?? line).start + (underline ?? line).text.length;
  const newStatus = { start: below, end: below, done: `${newlineOf(plan.text)}- **status:** done`, open: '' };
  const unstated = steps.length > 0 ? sitesOf(steps, isDone) : [newStatus];
  const task = reading.add(line, body, label, fields, {
    status,
    sites: stated.length > 0 ? [...stated.map(({ site }) => site), ...reading.stepSites(body, isDone)] : unstated,
    phase: section.parent && section.parent.level > 1 ? section.parent.title : null,
    prefix: `${'#'.repeat(section.level)} `,
  });
  if (stated.length + steps.length > 0) return;
  const looksMet = criteria.size > 0 && [...criteria].every((box) => box.status === 'done');
  if (looksMet)
    plan.warnings.push(
      `line ${line.number}: the ✅ marks here list criteria, so the task is open. If it is done, add "Status: done".`,
    );
  task.mentionsDone = looksMet || fields.mentionsDone || startsWithDone(trailing?.text ?? '');
}
