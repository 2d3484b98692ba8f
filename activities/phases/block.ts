import type { Backlog, TaskRef } from '../../core/status/outcomes.ts';
import type { Ending } from '../../core/status/status.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { isOpen, readyTasks, type Task } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { TaskStates } from '../../store/task-state.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { retireNotes } from '../produce/notes.ts';
import { backlog } from '../records/backlog.ts';
import { park } from '../step/candidates.ts';
import type { PhaseContext } from '../step/context.ts';
import { afterLastGain } from './goal.ts';

/** Gives a task up: its work is parked under a ref, and no other task builds on it. */
export async function block(
  context: PhaseContext,
  task: TaskRef,
  cause: string,
): Promise<Backlog & { stuck: Ending | null }> {
  const { run, step, snapshot } = context;
  const why = afterLastGain(context, task.key, cause);
  if (why === null) return { ...backlog(context), stuck: null };
  const { discarded } = stateOf(snapshot.tasks, task.key);
  // An open-ended task may have come a long way before its fresh start, so that is the work to go on from.
  const isOpenEnded = currentTasks(context).some((one) => one.key === task.key && rulesFor(one).openEnded);
  if (discarded && isOpenEnded) updateTask(snapshot.tasks, task.key, { candidate: discarded, manifest: undefined });
  const parked = await park(context, task.key);
  updateTask(snapshot.tasks, task.key, {
    blocked: why,
    discarded: undefined,
    judgedWork: undefined,
    diagnosis: undefined,
    handoff: undefined,
  });
  snapshot.current = null;
  retireNotes(context);

  step.logDecision('blocked', `blocked ${task.id} after ${why}${parked ? `. Its work is parked at ${parked}` : ''}`);
  if (snapshot.added.some((one) => one.key === task.key && rulesFor(one).optional)) {
    // The plan's tasks do not depend on this one. They go on, and the result says `verified: false`.
    snapshot.added = snapshot.added.filter((one) => !rulesFor(one).optional);
    delete snapshot.tasks[task.key];
    run.warn('no check could be built, so no command verifies the work of this run');
  }
  const tasks = currentTasks(context);
  const isStuck = tasks.some(isOpen) && readyTasks(tasks).length === 0;
  return { ...backlogOf(tasks, step.shape), stuck: isStuck ? stuckEnding(tasks, snapshot.tasks) : null };
}

export function stuckEnding(tasks: readonly Task[], states: Readonly<TaskStates>): Ending {
  const blocked = tasks.filter(({ status, followUpOf }) => status === 'blocked' && !followUpOf);
  const reasons = blocked.map(
    ({ id, key }) =>
      `${id} is blocked ${stateOf(states, key).blocked ? `after ${stateOf(states, key).blocked}` : 'in the plan'}`,
  );
  const skipped = tasks.filter(({ status }) => status === 'skipped').map(({ id }) => id);
  for (const { id, dependsOn } of tasks.filter(isOpen)) {
    const awaited = dependsOn.filter((one) => skipped.includes(one));
    if (awaited.length > 0) reasons.push(`${id} waits for ${listSome(awaited)}, which a person skipped`);
  }
  return { state: 'escalated', reason: oneLine(reasons.slice(0, 3).join('; ') || 'no open task can be started', 1200) };
}
