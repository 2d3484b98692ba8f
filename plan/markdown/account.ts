import { isFor, type Part } from '../../core/tasks/plan.ts';
import type { Line } from './outline.ts';
import type { Reading } from './reading.ts';
import { isMemory, type Section } from './sections.ts';

// Gives each line of a Markdown plan its use. What is neither a task's nor left out goes into prompts: as the preamble, or
// as context for the tasks of the nearest section around it that has any.

type Use = Pick<Part, 'use' | 'tasks'>;

const WHOLE_PLAN: Part['tasks'] = [1, Number.MAX_SAFE_INTEGER];

/** `isPreamble` is asked of each line that is no task's, by its index. */
export function partsOf(reading: Reading, isPreamble: (index: number) => boolean): Part[] {
  const { plan, lines, sections } = reading;
  const withTasks = sectionsHolding(reading, plan.tasks);
  const withLeftOut = sectionsHolding(reading, plan.leftOut);
  const listed = new Set(plan.leftOut.map(({ line }) => line));
  const useOf = (line: Line, index: number): Use => {
    const owner = reading.ownerOf(index);
    const section = sections.at[index] ?? null;
    if (!line.text.trim()) return { use: 'comment' };
    if (typeof owner === 'object') return { use: 'task', tasks: [owner.line, owner.line] };
    if (isMemory(section?.excludedBy ?? '')) return { use: 'memory' };
    if (owner === 'left-out' || listed.has(line.number)) return { use: 'left-out' };
    if (isPreamble(index)) return { use: 'preamble' };
    let around = section;
    for (; around && !withTasks.has(around); around = around.parent)
      if (listed.has(around.line.number) || (around.excludedBy && withLeftOut.has(around))) return { use: 'left-out' };
    const led = reading.ledBy.get(index);
    if (led && plan.tasks.some((task) => isFor({ tasks: led }, task.line))) return { use: 'context', tasks: led };
    return { use: 'context', tasks: around ? [around.line.number, around.to] : WHOLE_PLAN };
  };
  const parts: Part[] = [];
  for (const [index, line] of lines.entries()) {
    if (!plan.text.slice(line.start, line.start + line.text.length).trim()) continue;
    const { use, tasks } = useOf(line, index);
    const last = parts.at(-1);
    if (last?.use === use && last.tasks?.[0] === tasks?.[0] && last.tasks?.[1] === tasks?.[1]) last.to = line.number;
    else parts.push({ from: line.number, to: line.number, use, tasks });
  }
  for (const part of parts.filter(({ use }) => use === 'context'))
    part.text = lines
      .slice(part.from - 1, part.to)
      .map(({ text }) => text.trimEnd())
      .join('\n');
  return parts;
}

/** The sections that have any of these lines in them, at any depth. */
export function sectionsHolding({ sections }: Reading, places: readonly { line: number }[]): Set<Section> {
  const found = new Set<Section>();
  for (const { line } of places)
    for (let one = sections.at[line - 1] ?? null; one && !found.has(one); one = one.parent) found.add(one);
  return found;
}

/** The lines above the first task, but for the headings that have nothing of their own under them there. */
export function aboveFirstTask({ plan, lines }: Reading): (index: number) => boolean {
  const above = lines.slice(0, Math.min(...plan.tasks.map(({ line }) => line)) - 1).filter(({ text }) => text.trim());
  const isHeading = (line: Line | undefined): boolean => !line || /^#{1,6} /.test(line.text);
  const said = new Set(above.filter((line, index) => !isHeading(line) || !isHeading(above[index + 1])));
  return (index) => said.has(lines[index] as Line);
}
