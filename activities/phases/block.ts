import type { Backlog, TaskRef } from '../../core/outcomes.ts';
import type { Ending } from '../../core/status.ts';
import { isOpen, readyTasks, type Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { refsOf } from '../../store/definition.ts';
import type { Facts } from '../../store/facts.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { agentsWork, noteTouched, undoWork } from '../guards/call.ts';
import type { Stage } from '../step/step.ts';

/** Gives a task up: its work is parked under a ref, and the tree goes back to the last green commit. */
export async function block(stage: Stage, task: TaskRef, why: string): Promise<Backlog & { stuck: Ending | null }> {
  const { facts } = stage;
  await park(stage, task.key);
  facts.blocked[task.key] = why;
  facts.current = null;
  const parked = facts.parked[task.key];
  stage.logDecision(
    'blocked',
    `blocked ${task.id} after ${why}${parked ? `. Its work is parked at ${parked.ref}` : ''}`,
  );
  if (facts.added.some(({ key, origin }) => key === task.key && origin === 'check')) {
    // The plan's own tasks never needed this one. They go on, and the result says that nothing verified them.
    facts.added = facts.added.filter(({ origin }) => origin !== 'check');
    delete facts.blocked[task.key];
    stage.run.warn('no check could be built, so no command verifies the work of this run');
  }
  const tasks = currentTasks(stage);
  const isStuck = tasks.some(isOpen) && readyTasks(tasks).length === 0;
  return { ...backlogOf(tasks, stage.step.shape), stuck: isStuck ? stuckEnding(tasks, facts) : null };
}

export function stuckEnding(tasks: readonly Task[], facts: Facts): Ending {
  const blocked = tasks.filter(({ status, followUpOf }) => status === 'blocked' && !followUpOf);
  const reasons = blocked.map(
    ({ id, key }) => `${id} is blocked ${facts.blocked[key] ? `after ${facts.blocked[key]}` : 'in the plan'}`,
  );
  return { state: 'escalated', reason: oneLine(reasons.slice(0, 3).join('; ') || 'no open task can be started', 1200) };
}

/** Takes the agents' uncommitted work out of the tree. What a person changed stays. */
export async function park(stage: Stage, key: string): Promise<void> {
  const { run, facts } = stage;
  if (Object.keys(facts.touched).length > 0) {
    const parked = await stage.once('parked', async () => {
      const head = (await run.repo.head()).sha;
      run.tree.follow(head, true);
      const tree = await run.tree.snapshot();
      const changes = agentsWork(stage, await run.tree.changes(head, tree)).filter(
        ({ path }) => !facts.strays.includes(path),
      );
      const ref = `${refsOf(run.definition)}/parked-${stage.step.serial}`;
      if (changes.length > 0) await run.repo.keep(ref, tree, head, 'Parked work that is not verified');
      return { ref, changes };
    });
    await undoWork(stage, parked.changes);
    if (parked.changes.length > 0) facts.parked[key] = parked;
  }
  Object.assign(facts, { touched: {}, manifest: null, lastWork: null, diagnosis: null, handoff: null });
}

/** Brings a task's parked work back, unless one of its files has changed since. */
export async function unpark(stage: Stage, key: string): Promise<void> {
  const { run, facts } = stage;
  const parked = facts.parked[key];
  if (!parked) return;
  const fits = await stage.once('unparked', async () => {
    const since = await run.tree.changes(`${parked.ref}^`, await run.tree.snapshot());
    return !since.some(({ path }) => parked.changes.some((change) => change.path === path));
  });
  if (fits) {
    await run.tree.redo(parked.changes);
    noteTouched(stage, parked.changes);
  } else
    facts.remarks.push(
      `Earlier attempts at this task no longer apply to the tree. See them with \`git show ${parked.ref}\`.`,
    );
  delete facts.parked[key];
}
