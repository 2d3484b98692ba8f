import { UsageError } from '../core/errors.ts';
import { withComponentStates } from '../core/policy/build.ts';
import type { Backlog } from '../core/status/outcomes.ts';
import type { ComponentSummary } from '../core/status/status.ts';
import { rulesFor } from '../core/tasks/origins.ts';
import { isOpen, newTask, rootOf, type Task, toTaskSummary } from '../core/tasks/task.ts';
import { clip } from '../core/text.ts';
import type { PlanFile } from '../plan/index.ts';
import { digest } from '../system/disk/digest.ts';
import { skippedOf } from './decisions.ts';
import type { RunDefinition } from './definition.ts';
import type { Snapshot } from './snapshot.ts';
import { stateOf } from './task-state.ts';

// The tasks of a run: those of the plan, and those that the engine added.

function tasksOf(plan: PlanFile | null, snapshot: Readonly<Snapshot>, skipped: ReadonlySet<string>): Task[] {
  const { added, tasks, current } = snapshot;
  const first = added.filter((task) => rulesFor(task).comesFirst && !task.followUpOf);
  const holding = first.filter((task) => isOpen(task) && !skipped.has(task.key)).map(({ id }) => id);
  const all: Task[] = [...first, ...(plan?.read().tasks ?? []), ...added.filter((task) => !first.includes(task))];
  return all.map((listed): Task => {
    const { done, isReopened } = stateOf(tasks, listed.key);
    const task: Task = isReopened && listed.status === 'done' ? { ...listed, status: 'pending' } : listed;
    if (done && (done.isTickDue || task.status === 'done'))
      return { ...task, status: 'done', evidence: done.evidence, commit: done.commit, proof: done.proof };
    if (task.status === 'done') return task;
    const root = rootOf(listed, all);
    if (skipped.has(root.key)) return { ...task, status: 'skipped' };
    const inHand = current === root.key && task.status !== 'blocked';
    const status = stateOf(tasks, root.key).blocked ? 'blocked' : inHand ? 'in_progress' : task.status;
    if (root === listed && status === task.status && holding.length === 0) return task;
    const dependsOn = first.includes(root) ? [] : [...holding, ...root.dependsOn];
    // A follow-up finishes its task's work, so it has that task's check, files and phase in place of its own.
    const { validation, judge, files, phase } = root;
    return { ...task, status, dependsOn, validation, judge, files, phase };
  });
}

/** The tasks that the run works by. It leaves out the open ones that `--only` does not name. */
export function currentTasks({ run, snapshot }: { run: RunWithPlan; snapshot: Readonly<Snapshot> }): Task[] {
  const tasks = allTasks(run, snapshot);
  return run.definition.job.only ? tasks.filter((task) => !isUnchosen(task, tasks, run.definition)) : tasks;
}

export function isUnchosen(task: Task, tasks: readonly Task[], { job: { only } }: RunDefinition): boolean {
  const { origin, key } = rootOf(task, tasks);
  return only !== null && isOpen(task) && (origin === 'plan' || origin === 'issue') && !only.includes(key);
}

function allTasks(run: RunWithPlan, snapshot: Readonly<Snapshot>): Task[] {
  return tasksOf(
    awaitsPlan(run.definition, snapshot) ? null : run.plan,
    snapshot,
    run.definition.job.build ? new Set() : skippedOf(run),
  );
}

/** Whether the plan that the run began by asking for is still to be written. */
function awaitsPlan({ job }: RunDefinition, { planning }: Readonly<Snapshot>): boolean {
  return job.request !== null && !planning.isPlanned;
}

/** The tasks to show for a run. Those of a compose file are its components. Null while the plan cannot be read. */
export function tasksToShow(
  run: RunWithPlan,
  snapshot: Readonly<Snapshot>,
  components: readonly ComponentSummary[] = [],
): Task[] | null {
  const { build } = run.definition.job;
  try {
    const tasks = build?.file
      ? build.components.map(({ name, tasks, validation }) =>
          newTask({
            id: name,
            title: tasks[0]?.title ?? `The plan of ${name}`,
            validation,
            ...stateOf(snapshot.tasks, name).done,
          }),
        )
      : allTasks(run, snapshot);
    const skipped = build ? skippedOf(run) : new Set();
    return withComponentStates(tasks, components).map((task) =>
      skipped.has(task.id) && task.status !== 'done' ? { ...task, status: 'skipped' } : task,
    );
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
    proof: undefined,
    title: clip(task.title, room),
    validation: task.validation && clip(task.validation, room),
  });
  return {
    tasks: {
      shape,
      statuses: tasks.map(({ status }) => status[0]).join(''),
      evidence: tasks.map(({ evidence }) => evidence?.[0] ?? '-').join(''),
      rows: shape === knownShape ? undefined : tasks.map(cut),
    },
    remaining: tasks.filter(isOpen).length,
  };
}

/** A run and its plan. This is all that prompts and task lists need, and all that `--dry-run` has. */
export interface RunWithPlan {
  /** A run that is only drafted is in no `RALPH_HOME` yet. */
  home?: string;
  definition: RunDefinition;
  plan: PlanFile | null;
}
