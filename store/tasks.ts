import type { Stage } from '../activities/step/step.ts';
import { withComponentStates } from '../core/build.ts';
import { UsageError } from '../core/errors.ts';
import type { Backlog } from '../core/outcomes.ts';
import type { ComponentSummary } from '../core/status.ts';
import { isOpen, newTask, rootOf, type Task, type TaskOrigin, toTaskSummary } from '../core/task.ts';
import { clip } from '../core/text.ts';
import type { PlanFile } from '../plan/index.ts';
import type { RunWithPlan } from '../project/prompts/views.ts';
import { digest } from '../system/disk/digest.ts';
import type { RunDefinition } from './definition.ts';
import type { Facts } from './facts.ts';

// The tasks of a run: those of the plan, and those that the engine added.

/** Nothing else can be verified until these are done. */
const FIRST: readonly TaskOrigin[] = ['gates', 'check', 'land'];
const ID_PREFIX: Partial<Record<TaskOrigin, string>> = {
  gates: 'GATES',
  check: 'CHECK',
  land: 'LAND',
  repair: 'REPAIR',
  scenarios: 'HOLDOUT',
  finding: 'FINDING',
};

export function tasksOf(plan: PlanFile | null, facts: Facts): Task[] {
  const first = facts.added.filter(({ origin, followUpOf }) => FIRST.includes(origin) && !followUpOf);
  const holding = first.filter(isOpen).map(({ id }) => id);
  const all: Task[] = [...first, ...(plan?.read().tasks ?? []), ...facts.added.filter((task) => !first.includes(task))];
  return all.map((task) => {
    if (!isOpen(task)) return task;
    const root = rootOf(task, all);
    const inHand = facts.current === root.key && task.status !== 'blocked';
    const status = facts.blocked[root.key] ? 'blocked' : inHand ? 'in_progress' : task.status;
    if (root === task && status === task.status && holding.length === 0) return task;
    const dependsOn = first.includes(root) ? [] : [...holding, ...root.dependsOn];
    // A follow-up finishes its task's work, so it answers to that task's check, whatever it says itself.
    return {
      ...task,
      status,
      dependsOn,
      validation: root.validation,
      judge: root.judge,
      files: root.files,
      phase: root.phase,
    };
  });
}

export function currentTasks({ run, facts }: { run: RunWithPlan; facts: Facts }): Task[] {
  return tasksOf(awaitsPlan(run.definition, facts) ? null : run.plan, facts);
}

/** Whether the plan that the run began by asking for is still to be written. */
function awaitsPlan({ job }: RunDefinition, { planned }: Facts): boolean {
  return job.request !== null && !planned;
}

/** The tasks to show for a run. Those of a compose file are its components. Null while the plan cannot be read. */
export function tasksToShow(
  run: RunWithPlan,
  facts: Facts,
  components: readonly ComponentSummary[] = [],
): Task[] | null {
  const { build } = run.definition.job;
  try {
    const tasks = build?.file
      ? build.components.map(({ name, tasks, validation }) =>
          newTask({ id: name, title: tasks[0]?.title ?? `The plan of ${name}`, validation }),
        )
      : currentTasks({ run, facts });
    return withComponentStates(tasks, components);
  } catch (error) {
    if (error instanceof UsageError) return null;
    throw error;
  }
}

/** The list for the workflow. Long texts are cut, so that the largest plan fits in one payload. */
export function backlogOf(tasks: readonly Task[], knownShape: string): Backlog {
  const shape = digest(tasks.map(({ id, title, validation }) => `${id}\0${title}\0${validation}`).join('\0'));
  const room = Math.floor(300_000 / Math.max(1, tasks.length));
  const cut = (task: Task) => ({
    ...toTaskSummary(task),
    title: clip(task.title, room),
    validation: task.validation && clip(task.validation, room),
  });
  return {
    tasks: {
      shape,
      statuses: tasks.map(({ status }) => status[0]).join(''),
      rows: shape === knownShape ? undefined : tasks.map(cut),
    },
    remaining: tasks.filter(isOpen).length,
  };
}

export function backlog(stage: Stage): Backlog {
  return backlogOf(currentTasks(stage), stage.step.shape);
}

export function setDone({ run, facts }: Stage, keys: readonly string[], done: boolean): void {
  for (const task of facts.added) if (keys.includes(task.key)) task.status = done ? 'done' : 'pending';
  run.plan?.setDone(keys, done);
}

/** Adds one of the engine's own tasks, or reopens it if the same one was added before. */
export function addTask(stage: Stage, fields: Pick<Task, 'origin' | 'key' | 'title'> & Partial<Task>): Task {
  const { added } = stage.facts;
  const number = added.filter(({ origin, followUpOf }) => origin === fields.origin && !followUpOf).length + 1;
  const existing = added.find(({ key }) => key === fields.key);
  const task = newTask({ id: existing?.id ?? `${ID_PREFIX[fields.origin]}-${number}`, ...fields });
  if (existing) Object.assign(existing, task);
  else added.push(task);
  stage.logDecision(`added/${task.id}`, `${existing ? 'reopened' : 'added'} task ${task.id}: ${task.title}`);
  return task;
}
