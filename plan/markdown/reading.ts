import { emptyPlan, MAX_TASKS, type Plan, type PlanTask, type StatusSite } from '../../core/tasks/plan.ts';
import { newTask } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { aboveFirstTask, partsOf } from './account.ts';
import { type Box, boxIn, itemEnd } from './boxes.ts';
import { type Fields, readFields } from './fields.ts';
import { keyTextOf } from './keys.ts';
import { headingLabel, type Label, labelOf } from './labels.ts';
import { looseTextAfter } from './loose-text.ts';
import type { StatusMark } from './marks.ts';
import { type Line, outline, withoutEmphasis } from './outline.ts';
import { reportOpenHeadings, reportPhasesWithoutTasks } from './phases.ts';
import { isMemory, type Section, sectionsOf } from './sections.ts';
import { reportStrays } from './strays.ts';

export const DROPPED = 'its status says that it is dropped';

/** `group` is a box that only holds others. */
type Owner = PlanTask | 'left-out' | 'group';

/** A Markdown file while a format reads it. It keeps track of the lines that no task has taken, so that none is lost. */
export class Reading {
  readonly plan: Plan;
  readonly lines: Line[];
  readonly sections: { all: Section[]; at: (Section | null)[] };
  readonly boxes: Box[];
  private readonly boxAt: Map<number, Box>;
  /** For a line that leads some boxes in, by its index: the lines between which they begin. */
  readonly ledBy = new Map<number, [number, number]>();
  /** Some of its tasks are such only by their numbers. */
  isUnmarked = false;
  private readonly owners = new Map<number, Owner>();
  private lastLead: [number, number] | null = null;
  /** Where the text of the latest box ends, if it has text that is not indented. */
  private looseEnd = -1;

  constructor(format: string, text: string) {
    this.plan = emptyPlan(format, text);
    this.lines = outline(text);
    this.sections = sectionsOf(this.lines, (title) => headingLabel(title) !== null);
    this.boxes = this.lines.flatMap(boxIn);
    this.boxAt = new Map(this.boxes.map((box) => [box.index, box]));
  }

  /** One task too many is enough for the plan to be refused. */
  get isFull(): boolean {
    return this.plan.tasks.length > MAX_TASKS;
  }

  isTaken(index: number): boolean {
    return this.owners.has(index);
  }

  ownerOf(index: number): Owner | undefined {
    return this.owners.get(index);
  }

  take(from: number, to: number, owner: Owner = 'left-out'): void {
    for (let index = from; index < to; index++) this.owners.set(index, owner);
  }

  boxesIn(body: readonly Line[]): Box[] {
    return body.flatMap(({ number }) => this.boxAt.get(number - 1) ?? []);
  }

  leaveOut(line: Line, title: string, why: string): void {
    this.plan.leftOut.push({ line: line.number, text: oneLine(withoutEmphasis(title), 120), why });
  }

  /** Leaves a box out with what is under it. A ticked one needs no mention. */
  leaveBoxOut(box: Box, why: string, end = itemEnd(box, this.lines)): null {
    this.take(box.index, end);
    if (box.status !== 'done') this.leaveOut(box.line, box.rest, why);
    return null;
  }

  /** Makes a task of a box and what is under it, unless the plan sets it aside. `title` is its text without a format's own marks. */
  addBox(box: Box, title = box.rest, until = this.lines.length): PlanTask | null {
    const section = this.sections.at[box.index] ?? null;
    if (this.isFull || this.isTaken(box.index) || section?.excludedBy) return null;
    const end = Math.min(this.endWithLooseText(box), until);
    const body = this.lines.slice(box.index + 1, end);
    const label = boxLabel(title, box.prefix);
    const fields = readFields(label.rest, body, box.line.number);
    const isOpen = box.status !== 'done';
    if (isOpen && /^~~(?:(?!~~).)*~~\s*($|[(—–-])/.test(title))
      return this.leaveBoxOut(box, 'it is struck through', end);
    if (isOpen && fields.status?.status === 'dropped') return this.leaveBoxOut(box, DROPPED, end);
    const stated = fields.status ? [fields.status] : [];
    if (isOpen && fields.status?.status === 'done') this.doubtStatus(box.line);
    const isHeld = isOpen && fields.status?.status === 'blocked';
    return this.add(box.line, body, label, fields, {
      status: isHeld ? 'blocked' : box.status === 'dropped' ? 'pending' : box.status,
      sites: [...sitesOf([box, ...stated], !isOpen), ...this.stepSites(body, !isOpen)],
      phase: section && section.level > 1 ? section.title : null,
      prefix: box.prefix.trim() ? box.prefix : `${box.prefix}- `,
    });
  }

  /** Text after the last box of a list is that box's only if it is the first too, or the box before has such text. */
  private endWithLooseText(box: Box): number {
    const { from, to, lead, isLast } = looseTextAfter(box, this.lines);
    const isFirst = (this.plan.tasks.at(-1)?.line ?? 0) <= (this.sections.at[box.index]?.from ?? 0);
    const hasText = this.lines.slice(from, to).some(({ text }) => text.trim());
    const isOwn = hasText && (!isLast || isFirst || this.looseEnd === box.index);
    this.looseEnd = isOwn ? to : -1;
    if (this.lastLead) this.lastLead[1] = box.line.number;
    if (isLast) this.lastLead = null;
    if (lead !== null) {
      this.lastLead = [lead + 1, this.lines.length];
      this.ledBy.set(lead, this.lastLead);
    }
    return isOwn ? to : from;
  }

  doubtStatus(line: Line): void {
    this.plan.doubts.push({
      line: line.number,
      text: 'this task is marked as done in one place, and as not done in another. Make the two agree.',
    });
  }

  /** A tick also ticks a task's open steps. Those of a task that is done already are reported. */
  stepSites(body: readonly Line[], isDone: boolean): StatusSite[] {
    const open = this.boxesIn(body).filter(({ status, site }) => status !== 'done' && site.done === 'x');
    if (!isDone) return open.map(({ site }) => site);
    for (const { line, rest } of open) this.leaveOut(line, rest, 'an open box under a task that is done');
    return [];
  }

  add(
    line: Line,
    body: readonly Line[],
    label: Label,
    { warnings, title, status: _, hasProseCheck: _prose, mentionsDone: _done, ...fields }: Fields & { title: string },
    own: Pick<PlanTask, 'status' | 'sites' | 'phase' | 'prefix'>,
  ): PlanTask {
    this.plan.warnings.push(...warnings);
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
    // A spread with fields after it would give each task a shape of its own in V8, which makes all that reads them slow.
    const placed = Object.assign(task, own, {
      aliases: label.aliases,
      keyText: oneLine(keyTextOf(label.keyedAs ?? label.rest), 1000),
      formerId: label.formerId,
      number: label.number,
      wholeTitle: title === label.rest ? undefined : oneLine(label.rest, 1000),
      line: line.number,
      end: last.start + last.text.length,
    });
    this.plan.tasks.push(placed);
    this.take(line.number - 1, body.at(-1)?.number ?? line.number, placed);
    return placed;
  }

  /** Reports whatever looks like work and is no part of a task. `why` is the reason for an open box. */
  finish(why = 'a box outside every task, left for a person', isPreamble = aboveFirstTask(this)): Plan {
    const { plan, lines, sections } = this;
    if (this.isFull) return plan;
    for (const box of this.boxes) {
      const excludedBy = sections.at[box.index]?.excludedBy;
      if (this.isTaken(box.index) || isMemory(excludedBy ?? '')) continue;
      if (box.status !== 'done') this.leaveBoxOut(box, excludedBy ? `under "${excludedBy}"` : why);
    }
    reportPhasesWithoutTasks(this);
    reportOpenHeadings(this);
    const isStray = (index: number): boolean => !this.isTaken(index) && !isMemory(sections.at[index]?.excludedBy ?? '');
    reportStrays(plan, lines, isStray);
    plan.leftOut.sort((a, b) => a.line - b.line);
    plan.parts = partsOf(this, isPreamble);
    return plan;
  }
}

/** The marks that a change of the task's status must change. */
export function sitesOf(marks: readonly StatusMark[], isDone: boolean): StatusSite[] {
  return marks.filter(({ status }) => (status === 'done') === isDone).map(({ site }) => site);
}

function boxLabel(title: string, prefix: string): Label {
  const slug = /^\*\*([a-z][a-z0-9_-]*)\*\*\s+[—–-]\s+/.exec(title);
  const [, number] = /^\**(\d+(?:\.\d+)+[a-z]?|\d+(?=[.)]))[.):]?\**\s/.exec(title) ?? [];
  const numbered = number ?? /\d+/.exec(prefix)?.[0];
  const rest = withoutEmphasis(title);
  const aliases = numbered ? [`#${numbered}`] : [];
  return labelOf(title) ?? { id: slug?.[1] ?? '', aliases, kind: 'task', rest, number };
}
