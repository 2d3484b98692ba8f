import { rulesFor } from '../../core/origins.ts';
import type { Backlog, TaskRef } from '../../core/outcomes.ts';
import type { Ending } from '../../core/status.ts';
import { isOpen, readyTasks, type Task } from '../../core/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { Facts } from '../../store/facts.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import type { PhaseContext } from './context.ts';
import { retireNotes } from './notes.ts';
import { park } from './parking.ts';

/** Gives a task up: its work is parked under a ref, and the tree goes back to the last green commit. */
export async function block(
  context: PhaseContext,
  task: TaskRef,
  why: string,
): Promise<Backlog & { stuck: Ending | null }> {
  const { run, step, facts } = context;
  await park(context, task.key);
  facts.blocked[task.key] = why;
  facts.current = null;
  retireNotes(context);
  const parked = facts.parked[task.key];
  step.logDecision(
    'blocked',
    `blocked ${task.id} after ${why}${parked ? `. Its work is parked at ${parked.ref}` : ''}`,
  );
  if (facts.added.some((one) => one.key === task.key && rulesFor(one).optional)) {
    // The plan's tasks do not depend on this one. They go on, and the result says `verified: false`.
    facts.added = facts.added.filter((one) => !rulesFor(one).optional);
    delete facts.blocked[task.key];
    run.warn('no check could be built, so no command verifies the work of this run');
  }
  const tasks = currentTasks(context);
  const isStuck = tasks.some(isOpen) && readyTasks(tasks).length === 0;
  return { ...backlogOf(tasks, step.shape), stuck: isStuck ? stuckEnding(tasks, facts) : null };
}

export function stuckEnding(tasks: readonly Task[], facts: Facts): Ending {
  const blocked = tasks.filter(({ status, followUpOf }) => status === 'blocked' && !followUpOf);
  const reasons = blocked.map(
    ({ id, key }) => `${id} is blocked ${facts.blocked[key] ? `after ${facts.blocked[key]}` : 'in the plan'}`,
  );
  const skipped = tasks.filter(({ status }) => status === 'skipped').map(({ id }) => id);
  for (const { id, dependsOn } of tasks.filter(isOpen)) {
    const awaited = dependsOn.filter((one) => skipped.includes(one));
    if (awaited.length > 0) reasons.push(`${id} waits for ${listSome(awaited)}, which a person skipped`);
  }
  return { state: 'escalated', reason: oneLine(reasons.slice(0, 3).join('; ') || 'no open task can be started', 1200) };
}
