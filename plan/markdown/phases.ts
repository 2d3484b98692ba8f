import { sectionsHolding } from './account.ts';
import { seriesOf } from './labels.ts';
import type { Reading } from './reading.ts';
import type { Section } from './sections.ts';

const PHASE =
  /^(phase|part|milestone|sprint|week|day|epic|workstream|wave|batch|fase|etapa|фаза|этап|阶段|階段|フェーズ)$/;

export const isPhase = ({ title }: Section): boolean => PHASE.test(seriesOf(title)?.word ?? '');

/** Lists a heading that is marked as open and has no task, as "Search ⬜" has none beside boxes. */
export function reportOpenHeadings(reading: Reading): void {
  const { plan, sections } = reading;
  const known = sectionsHolding(reading, [...plan.tasks, ...plan.leftOut]);
  for (const section of sections.all)
    if (/[⬜☐🔲]|\[ \]/u.test(section.title) && !known.has(section) && !reading.isTaken(section.from - 1))
      reading.leaveOut(
        section.line,
        section.title,
        'a heading that is marked as open. Begin it with "Task 1:" and so on',
      );
}

/** Lists a phase that has no task, since its work would be passed over. */
export function reportPhasesWithoutTasks(reading: Reading): void {
  const { plan, sections } = reading;
  const withTasks = sectionsHolding(reading, plan.tasks);
  const withBoxes = sectionsHolding(reading, [
    ...plan.leftOut,
    ...reading.boxes.map(({ index }) => ({ line: index + 1 })),
  ]);
  const phases = sections.all.filter(isPhase);
  const nameOf = ({ title }: Section): string => `${seriesOf(title)?.word} ${seriesOf(title)?.number}`;
  // A plan may speak of a phase again, as in a timeline.
  const known = new Set(phases.filter((one) => withTasks.has(one)).map(nameOf));
  for (const phase of plan.tasks.length > 0 && phases.length > 1 ? phases : []) {
    if (known.has(nameOf(phase)) || withBoxes.has(phase) || phase.excludedBy || reading.isTaken(phase.from - 1))
      continue;
    reading.leaveOut(phase.line, phase.title, 'a phase with no task in it. Give its work boxes or task headings');
  }
}
