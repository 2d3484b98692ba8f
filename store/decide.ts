import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { Choice, Message, Receipt } from '../core/policy/inbox.ts';
import { findTask } from '../core/tasks/selection.ts';
import { rootOf, type Task } from '../core/tasks/task.ts';
import { listSome, oneLine } from '../core/text.ts';
import { PlanFile } from '../plan/index.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { addDecision, type Decision, setSkipped } from './decisions.ts';
import { findDefinition, type RunDefinition } from './definition.ts';
import { HALT_FILE, runDirectory, stepDirectory } from './home.ts';
import type { StoredRun } from './runs.ts';
import type { Snapshot } from './snapshot.ts';
import { loadSnapshot } from './snapshot.ts';
import { stateOf, tasksWith } from './task-state.ts';
import { tasksToShow } from './tasks.ts';
import { viewOf } from './view.ts';

/** Records a person's decision on a task, or throws why it cannot be had. */
export async function decideOnTask(run: StoredRun, choice: Choice, message: Message): Promise<Receipt> {
  const { home, definition } = run;
  if (!message.task) throw new UsageError(`Name the task to ${choice}, as in {"task": "T2"}.`);
  if (run.state() === 'done')
    throw new UsageError(
      `The run ${definition.name} is done, so there is nothing to ${choice}. \`ralph drop\` and \`ralph redo\` are for a finished task.`,
    );
  const { loop, task } = targetOf(run, choice, message.task, message.component);
  const snapshot = loadSnapshot(home, loop);
  const { id } = task;
  const key = loop.job.build ? id : task.key;
  if (task.status === 'done') throw new UsageError(`${id} is done already.`);
  const isNew = await (choice === 'accept'
    ? addDecision(home, loop.key, (earlier) => acceptance(task, snapshot, earlier))
    : setSkipped(home, loop.key, { id, key }, !message.undo));
  const working = loop.job.build ? findDefinition(home, `${loop.key}/${id}`) : snapshot.current === key ? loop : null;
  if (isNew && working && !message.undo) haltStep(home, working);
  const waiting = tasksIn(run, loop).filter(
    (one) => one.dependsOn.includes(id) && one.status === 'pending' && !one.followUpOf,
  );
  const effect =
    choice === 'accept'
      ? 'accepted. Its checks run once more, and if they are green it is committed'
      : message.undo
        ? 'part of the run again'
        : `skipped${waiting.length > 0 ? `, and ${listSome(waiting.map((one) => one.id))} will wait for it` : ''}`;
  // A run that asked about another task still needs its answer.
  const resumesRun = loop !== definition || snapshot.current === null || snapshot.current === key;
  return { ok: true, changed: isNew, resumesRun, text: `${id} is ${isNew ? '' : 'already '}${effect}.` };
}

function tasksIn({ home, definition }: StoredRun, loop: RunDefinition): Task[] {
  const plan = loop.files.plan ? new PlanFile(loop.files.plan) : null;
  const components = loop === definition ? viewOf(home, definition).status.components : [];
  const tasks = tasksToShow({ home, definition: loop, plan }, loadSnapshot(home, loop), components);
  if (!tasks) throw new UsageError(`The plan of ${definition.name} cannot be read. \`ralph tasks\` says why.`);
  return tasks;
}

/** In a build, a skip is of a whole component unless one is named, and an acceptance is of the task that it is stuck on. */
function targetOf(
  run: StoredRun,
  choice: Choice,
  written: string,
  component?: string,
): { loop: RunDefinition; task: Task } {
  const { home, definition } = run;
  const loopOf = (name: string): RunDefinition => {
    const loop = /^\w[\w.-]*$/.test(name) ? findDefinition(home, `${definition.key}/${name}`) : null;
    if (loop) return loop;
    throw new UsageError(`The run has no component "${oneLine(name, 60)}" that has started.`);
  };
  const loop = component ? loopOf(component) : definition;
  const tasks = tasksIn(run, loop);
  const task = rootOf(findTask(tasks, written), tasks);
  if (!loop.job.build || choice === 'skip' || task.status === 'done') return { loop, task };
  const inner = loopOf(task.id);
  const refused = tasksWith(loadSnapshot(home, inner).tasks, 'refused').at(-1)?.[0];
  return { loop: inner, task: tasksIn(run, inner).find(({ key }) => key === refused) ?? task };
}

function acceptance({ id, key }: Task, { tasks }: Snapshot, earlier: readonly Decision[]): Decision | null {
  const attempt = stateOf(tasks, key).refused;
  if (!attempt)
    throw new UsageError(
      `${id} has no attempt whose checks were green and that a reviewer refused, so there is nothing to accept. A red check is never passed. To go on without it, skip ${id}.`,
    );
  const last = earlier.findLast((one) => one.kind !== 'note' && one.key === key);
  const isMade = last?.kind === 'accept' && last.iteration === attempt.iteration;
  return isMade ? null : { kind: 'accept', id, key, iteration: attempt.iteration, candidate: attempt.candidate };
}

/** Ends the agent that is at work, since nobody wants what it is paid for any more. */
function haltStep(home: string, loop: RunDefinition): void {
  const { workflow: state, attempt } = loadSnapshot(home, loop);
  // At an ending, the stored state has the number of a step that is still to come.
  if (state && attempt?.serial === state.serial)
    writeAtomically(join(stepDirectory(runDirectory(home, loop.key), state.serial), HALT_FILE), '');
}
