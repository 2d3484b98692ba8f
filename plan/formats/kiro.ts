import { join } from 'node:path';
import type { PlanTask } from '../../core/tasks/plan.ts';
import { type Box, itemEnd } from '../markdown/boxes.ts';
import { withoutEmphasis } from '../markdown/outline.ts';
import { Reading } from '../markdown/reading.ts';
import { taskSections } from '../markdown/task-sections.ts';
import { boxesOfWork } from '../markdown/unmarked.ts';
import { beside, isTasksFile, type MarkdownFormat, taskFilesUnder } from './format.ts';

// Kiro numbers its boxes `2.` and `2.1`, indented or not. A box with such boxes under it only groups them, unless
// they are just the tests of what it describes. A star after a box makes it optional.

const NUMBERED_BOX = /^[ \t]*[-*+][ \t]*\[.?\](?:\\?\*)?[ \t]*\**\d+\./m;
const OWN_MARK = /^[ \t]*(?:[-*+][ \t]*)?[_*]+Requirements?:|^[ \t]*[-*+][ \t]*\[.?\]\\?\*[ \t]/im;
const STAR = /^\\?\*(?!\*)[ \t]*|(?<=^[\d.]{1,20})\\?\*(?= )/;
const TESTS = /^[\W\d]*(?:(?:write|add|create|implement) (?:[\w-]+ ){0,3})?test(?:s|ing)?\b/i;
const OF_TESTS = /^[\W\d]*(?:[\p{L}-]+ ){0,2}test/iu;
const NUMBER = /^\**(\d+(?:\.\d+)*)/;

export const kiro: MarkdownFormat = {
  name: 'Kiro',
  plansIn: (project) => taskFilesUnder(join(project, '.kiro', 'specs')),
  documentsOf: (plan) => beside(plan, 'requirements.md', 'bugfix.md', 'design.md'),

  read(text, file) {
    const isAtHome = file.includes('.kiro/specs/') && isTasksFile(file);
    if (!isAtHome && !(NUMBERED_BOX.test(text) && OWN_MARK.test(text))) return null;
    const reading = new Reading(kiro.name, text);
    const numberOf = ({ rest }: Box): string => NUMBER.exec(rest.replace(STAR, ''))?.[1] ?? '';
    const isUnder = (box: Box | undefined, group: Box): boolean =>
      box !== undefined && numberOf(box).startsWith(`${numberOf(group)}.`);
    const numbered = reading.boxes.filter(numberOf);
    if (numbered.length === 0 && (!isAtHome || taskSections(new Reading('', text)).length > 0)) return null;
    // Kiro sometimes writes a group's line twice.
    const groups = new Map<Box, number>();
    for (const [index, box] of [...numbered.entries()].reverse()) {
      const next = numbered[index + 1];
      if (isUnder(next, box)) groups.set(box, index);
      else if (next?.rest === box.rest && groups.has(next)) groups.set(box, groups.get(next) ?? index);
    }
    const childrenOf = (group: Box): Box[] => {
      const from = (groups.get(group) ?? 0) + 1;
      let to = from;
      while (isUnder(numbered[to], group)) to++;
      return numbered.slice(from, to);
    };
    let around: { box: Box; tasks: PlanTask[] }[] = [];
    for (const box of boxesOfWork(reading)) {
      if (reading.isTaken(box.index) || reading.isFull) continue;
      if (numberOf(box)) around = around.filter((group) => isUnder(box, group.box));
      const first = numbered[(groups.get(box) ?? -2) + 1];
      const children = first ? childrenOf(box) : [];
      if (first && !isWorkItself(reading, box, children)) {
        const group = { box, tasks: [] };
        reading.take(box.index, box.index + 1, 'group');
        const tasks: [number, number] = [first.line.number, children.at(-1)?.line.number ?? 0];
        for (let index = box.index; index < first.index; index++) reading.ledBy.set(index, tasks);
        reading.plan.sharedStatuses.push({ tasks: group.tasks, site: box.site, isDone: box.status === 'done' });
        around.push(group);
        continue;
      }
      const isOptional = [box, ...around.map((group) => group.box)].some(({ rest }) => STAR.test(rest));
      const task =
        isOptional && box.status !== 'done'
          ? reading.leaveBoxOut(box, 'its star marks it as optional')
          : reading.addBox(box, box.rest.replace(STAR, ''), first?.index);
      if (!task) continue;
      for (const group of around) group.tasks.push(task);
      task.phase = around[0] ? withoutEmphasis(around[0].box.rest) : task.phase;
      task.wave = reading.plan.tasks.length;
    }
    return reading.finish();
  },
};

/** A box that describes work, with nothing under it but tests and what is optional. */
function isWorkItself({ lines }: Reading, box: Box, children: readonly Box[]): boolean {
  const body = lines.slice(box.index + 1, Math.min(children[0]?.index ?? 0, itemEnd(box, lines)));
  const isBeside = ({ rest }: Box): boolean => STAR.test(rest) || TESTS.test(rest);
  const describesWork = body.some(({ text }) => text.trim() && !OWN_MARK.test(text));
  return !OF_TESTS.test(box.rest) && children.every(describesWork ? isBeside : ({ rest }) => STAR.test(rest));
}
