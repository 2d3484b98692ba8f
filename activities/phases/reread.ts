import { isOpen } from '../../core/task.ts';
import { PlanFile } from '../../plan/index.ts';
import { reread, tasksIfReadable } from '../../plan/stored.ts';
import { readDefinition } from '../../store/definition.ts';
import { openFindings } from '../records/reviews.ts';
import type { Run } from '../step/run.ts';
import type { PhaseContext } from './context.ts';

/** Brings what a run has stored of its tasks into line with how they are read now, so that no work is done twice. */
export function rereadStoredTasks({ run, facts }: PhaseContext): void {
  const own = tasksIfReadable(run.plan);
  // An earlier release may have put its tick on the first word of a sentence, as in "Status: done approval".
  const ticked = own.filter(({ mentionsDone, key }) => mentionsDone && Object.hasOwn(facts.evidence, key));
  if (ticked.length > 0)
    run.plan?.setDone(
      ticked.map(({ key }) => key),
      true,
    );
  const checked = facts.added.filter((task) => isOpen(task) && task.validation);
  const sources = [
    ...own,
    ...(checked.some(({ origin }) => origin === 'plan') ? tasksIfReadable(planOfBuild(run)) : []),
    ...(checked.some(({ origin }) => origin === 'finding') ? (openFindings(run) ?? []) : []),
  ];
  facts.added = facts.added.map((task) => reread(task, sources));
  if (facts.attempt) facts.attempt.task = reread(facts.attempt.task, sources, facts.attempt.rootKey);
}

function planOfBuild({ home, definition: { child } }: Run): PlanFile | null {
  const path = child && readDefinition(home, child.build).files.plan;
  return path ? new PlanFile(path) : null;
}
