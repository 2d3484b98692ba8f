import * as z from 'zod';
import type { Review } from '../../core/answers/answers.ts';
import { newTask, rootOf } from '../../core/tasks/task.ts';
import { asPlainLine } from '../../plan/edit.ts';
import { withTask } from '../../plan/index.ts';
import type { Attempt } from '../../store/attempt.ts';
import { updateTask } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { isPlanChecked } from '../records/plan-format.ts';
import type { PhaseContext } from '../step/context.ts';
import { candidateInHand } from '../step/context.ts';
import { mayWrite } from '../step/folder.ts';

/** After this many, a verdict other than RUGGED is a failure like any other, and the stall ladder takes over. */
export const MAX_FOLLOW_UPS = 2;

/**
 * Adds the task that a FRAGILE or UNKNOWN verdict calls for. Gives its id, or null if the task already has the most
 * follow-ups allowed.
 */
export async function addFollowUp(
  context: PhaseContext,
  { task }: Attempt,
  { verdict, why, followUp }: Review,
): Promise<string | null> {
  const { run, step, snapshot } = context;
  const tasks = currentTasks(context);
  const root = rootOf(task, tasks);
  const earlier = tasks.filter(({ followUpOf }) => followUpOf === root.id);
  const number = await step.once('follow-up', z.number(), () => earlier.length + 1);
  if (number > MAX_FOLLOW_UPS) return null;
  const id = `${root.id}-F${number}`;
  const title =
    asPlainLine(followUp, 160) ||
    `${verdict === 'FRAGILE' ? 'Remedy what the review found in' : 'Create the missing evidence for'} ${root.id}`;
  const added = newTask({ id, title, origin: root.origin, followUpOf: root.id, description: `${verdict}: ${why}` });
  const plan = run.plan?.read();
  // Where the plan must hold no reviewer's words, the follow-up lives with the run.
  const last =
    !run.plan ||
    plan?.form === 'foreign' ||
    run.options.records === 'local' ||
    isPlanChecked(run) ||
    !(await mayWrite(run, run.plan.path))
      ? undefined
      : plan?.tasks.findLast((one) => one.key === root.key || one.followUpOf === root.id);
  if (!tasks.some((one) => one.id === id)) {
    if (last) run.plan?.edit((current) => withTask(current, last, added));
    else snapshot.added.push(added);
  }
  updateTask(snapshot.tasks, root.key, { followedUp: candidateInHand(context) });
  step.logDecision('follow-up', `${verdict}: added task ${id}: ${title}`);
  return id;
}
