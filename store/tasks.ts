import { withComponentStates } from '../core/build.ts';
import { UsageError } from '../core/errors.ts';
import { rulesFor } from '../core/origins.ts';
import type { Backlog } from '../core/outcomes.ts';
import type { ComponentSummary } from '../core/status.ts';
import { isOpen, newTask, rootOf, type Task, toTaskSummary } from '../core/task.ts';
import { clip } from '../core/text.ts';
import type { PlanFile } from '../plan/index.ts';
import { digest } from '../system/disk/digest.ts';
import { skippedOf } from './decisions.ts';
import type { RunDefinition } from './definition.ts';
import type { Facts } from './facts.ts';

// The tasks of a run: those of the plan, and those that the engine added.

function tasksOf(plan: PlanFile | null, facts: Readonly<Facts>, skipped: ReadonlySet<string>): Task[] {
  const first = facts.added.filter((task) => rulesFor(task).comesFirst && !task.followUpOf);
  const holding = first.filter((task) => isOpen(task) && !skipped.has(task.key)).map(({ id }) => id);
  const all: Task[] = [...first, ...(plan?.read().tasks ?? []), ...facts.added.filter((task) => !first.includes(task))];
  return all.map((task): Task => {
    if (task.status === 'done')
      return Object.hasOwn(facts.evidence, task.key) ? { ...task, evidence: facts.evidence[task.key] } : task;
    const root = rootOf(task, all);
    if (skipped.has(root.key)) return { ...task, status: 'skipped' };
    const inHand = facts.current === root.key && task.status !== 'blocked';
    const status = facts.blocked[root.key] ? 'blocked' : inHand ? 'in_progress' : task.status;
    if (root === task && status === task.status && holding.length === 0) return task;
    const dependsOn = first.includes(root) ? [] : [...holding, ...root.dependsOn];
    // A follow-up finishes its task's work, so it has that task's check, files and phase in place of its own.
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

/** The tasks that the run works by. It leaves out the open ones that `--only` does not name. */
export function currentTasks({ run, facts }: { run: RunWithPlan; facts: Readonly<Facts> }): Task[] {
  const tasks = allTasks(run, facts);
  return run.definition.job.only ? tasks.filter((task) => !isUnchosen(task, tasks, run.definition)) : tasks;
}

export function isUnchosen(task: Task, tasks: readonly Task[], { job: { only } }: RunDefinition): boolean {
  const { origin, key } = rootOf(task, tasks);
  return only !== null && isOpen(task) && (origin === 'plan' || origin === 'issue') && !only.includes(key);
}

function allTasks(run: RunWithPlan, facts: Readonly<Facts>): Task[] {
  return tasksOf(
    awaitsPlan(run.definition, facts) ? null : run.plan,
    facts,
    run.definition.job.build ? new Set() : skippedOf(run),
  );
}

/** Whether the plan that the run began by asking for is still to be written. */
function awaitsPlan({ job }: RunDefinition, { planned }: Readonly<Facts>): boolean {
  return job.request !== null && !planned;
}

/** The tasks to show for a run. Those of a compose file are its components. Null while the plan cannot be read. */
export function tasksToShow(
  run: RunWithPlan,
  facts: Readonly<Facts>,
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
            evidence: facts.evidence[name],
          }),
        )
      : allTasks(run, facts);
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
