import type { Attempt } from '../../store/attempt.ts';
import { refsOf } from '../../store/definition.ts';
import { noWorkOn, stateOf, updateTask } from '../../store/task-state.ts';
import { candidateInHand, type PhaseContext } from '../step/context.ts';
import { applyObjections, objectionsTo } from '../verify/objections.ts';

/** Sets a task's work aside, once, so that its last attempt begins from the clean commit with the reviewers' tests. */
export async function startAfresh(context: PhaseContext, attempt: Attempt): Promise<void> {
  const { run, step, snapshot } = context;
  const { discarded, isHelped } = stateOf(snapshot.tasks, attempt.rootKey);
  const work = candidateInHand(context);
  // What a person has put into the work is not the engine's to set aside.
  if (discarded || isHelped || work.commit === work.base) return;
  const ref = `${refsOf(run.definition)}/superseded-${step.serial}`;
  await run.repo.git(['update-ref', ref, work.commit]);
  updateTask(snapshot.tasks, attempt.rootKey, {
    discarded: work,
    candidate: noWorkOn(work.base),
    manifest: undefined,
    movedPlan: undefined,
    handoff: undefined,
    objections: objectionsTo(context, attempt).map(({ appeal: _, ...objection }) => objection),
  });
  await applyObjections(context, attempt, 'afresh');
  step.logDecision(
    'afresh',
    `the last attempt at ${attempt.task.id} starts from the clean commit. The earlier work is kept at ${ref}`,
  );
}
