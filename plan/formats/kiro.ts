import { join } from 'node:path';
import type { PlanTask } from '../../core/plan.ts';
import { type Box, itemEnd } from '../markdown/boxes.ts';
import { withoutEmphasis } from '../markdown/outline.ts';
import { Reading } from '../markdown/reading.ts';
import { taskSections } from '../markdown/task-sections.ts';
import { beside, isTasksFile, type MarkdownFormat, taskFilesUnder } from './format.ts';

// Kiro numbers its boxes `2.` and `2.1`, indented or not. A box with such boxes under it only groups them, and a star
// after a box makes it optional.

const NUMBERED_BOX = /^[ \t]*[-*+][ \t]*\[.?\](?:\\?\*)?[ \t]*\**\d+\./m;
const OWN_MARK = /^[ \t]*(?:[-*+][ \t]*)?[_*]+Requirements?:|^[ \t]*[-*+][ \t]*\[.?\]\\?\*[ \t]/im;
const STAR = /^\\?\*(?!\*)[ \t]*|(?<=^[\d.]{1,20})\\?\*(?= )/;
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
    const groups = new Map(numbered.flatMap((box, index) => (isUnder(numbered[index + 1], box) ? [[box, index]] : [])));
    let around: { box: Box; text: string; tasks: PlanTask[] }[] = [];
    for (const box of reading.boxes) {
      if (reading.isTaken(box.index) || reading.isFull) continue;
      if (numberOf(box)) around = around.filter((group) => isUnder(box, group.box));
      const first = numbered[(groups.get(box) ?? -2) + 1];
      if (first) {
        const group = { box, text: groupText(reading, box, first), tasks: [] };
        reading.take(box.index, box.index + 1);
        reading.plan.sharedStatuses.push({ tasks: group.tasks, site: box.site, isDone: box.status === 'done' });
        around.push(group);
        continue;
      }
      const isOptional = [box, ...around.map((group) => group.box)].some(({ rest }) => STAR.test(rest));
      const task =
        isOptional && box.status !== 'done'
          ? reading.leaveBoxOut(box, 'its star marks it as optional')
          : reading.addBox(box, box.rest.replace(STAR, ''));
      if (!task) continue;
      for (const group of around) group.tasks.push(task);
      task.description = [task.description, ...around.map((group) => group.text)].filter(Boolean).join('\n\n');
      task.phase = around[0] ? withoutEmphasis(around[0].box.rest) : task.phase;
      task.wave = reading.plan.tasks.length;
    }
    return reading.finish();
  },
};

/** What a group says above its first box, which holds for each of its tasks. */
function groupText({ lines }: Reading, group: Box, first: Box): string {
  const body = lines.slice(group.index + 1, Math.min(first.index, itemEnd(group, lines)));
  const said = body.map(({ text }) => text.trimEnd()).filter(Boolean);
  return [`This is part of: ${withoutEmphasis(group.rest.replace(STAR, ''))}`, ...said].join('\n');
}
