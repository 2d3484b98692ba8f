import type { ProofSummary } from './evidence.ts';
import { EVIDENCE, type Evidence } from './evidence.ts';

export type TaskStatus = 'pending' | 'in_progress' | 'done' | 'blocked' | 'skipped';

/** Where a task came from: the plan, a tracker, the command line, or one of the engine's own reasons to add work. */
export type TaskOrigin =
  | 'plan'
  | 'issue'
  | 'request'
  | 'gates'
  | 'check'
  | 'repair'
  | 'scenarios'
  | 'finding'
  | 'review'
  | 'fresh'
  | 'land'
  | 'metric'
  | 'ci'
  | 'comment'
  | 'conflict';

/** A task as `status` and `tasks --json` show it. */
export interface TaskSummary {
  id: string;
  title: string;
  status: TaskStatus;
  validation: string | null;
  /** Null while it is open, or if it was done before the run. */
  evidence?: Evidence | null;
  /** The commit that holds it, if this run has made one. */
  commit?: string | null;
  /** Null where nothing was learned. A history holds no names, so the query lacks this. */
  proof?: ProofSummary | null;
}

export interface Task extends TaskSummary {
  /** Stays the same when a person inserts a task above this one, which a positional id does not. */
  key: string;
  origin: TaskOrigin;
  description: string;
  files: string[];
  /** Ids of the tasks that must be done first. */
  dependsOn: string[];
  phase: string | null;
  /** What a pass/fail judge is asked, for a task that no command can check. */
  judge: string | null;
  /** The model that implements it, in place of `--model`. */
  model?: string;
  /** The id of the task whose review added this one. */
  followUpOf: string | null;
}

export function newTask(fields: Pick<Task, 'id' | 'title'> & Partial<Task>): Task {
  return {
    key: fields.id,
    status: 'pending',
    validation: null,
    origin: 'plan',
    description: '',
    files: [],
    dependsOn: [],
    phase: null,
    judge: null,
    followUpOf: null,
    ...fields,
  };
}

export function toTaskSummary({
  id,
  title,
  status,
  validation,
  evidence = null,
  commit = null,
  proof = null,
}: TaskSummary): TaskSummary {
  return { id, title, status, validation, evidence, commit, proof };
}

/** Whether the run still has to do it. */
export function isOpen(task: TaskSummary): boolean {
  return task.status !== 'done' && task.status !== 'skipped';
}

/**
 * The tasks that can be worked on now, in order. A task waits for its dependencies, and yields to its latest follow-
 * up.
 */
export function readyTasks(tasks: readonly Task[]): Task[] {
  const open = tasks.filter(isOpen);
  const unfinishedIds = new Set(tasks.filter(({ status }) => status !== 'done').map((task) => task.id));
  const blockedIds = new Set(open.filter((task) => task.status === 'blocked').map((task) => task.id));
  const latestFollowUp = new Map(open.map((task) => [task.followUpOf, task]));
  return open.filter(
    (task) =>
      !blockedIds.has(task.id) &&
      !blockedIds.has(task.followUpOf ?? '') &&
      !latestFollowUp.has(task.id) &&
      (task.followUpOf === null || latestFollowUp.get(task.followUpOf) === task) &&
      !task.dependsOn.some((id) => unfinishedIds.has(id)),
  );
}

/** The task that a follow-up serves, or the task itself. */
export function rootOf(task: Task, tasks: readonly Task[]): Task {
  return (task.followUpOf && tasks.find(({ id }) => id === task.followUpOf)) || task;
}

/**
 * The task list on its way to the workflow. Rows travel only when their shape has changed, so a long plan costs the
 * history one letter per task per iteration.
 */
export interface TaskTable {
  shape: string;
  /** The first letter of each task's status. */
  statuses: string;
  /** The first letter of each task's evidence, or a dash. */
  evidence?: string;
  rows?: TaskSummary[];
}

const BY_LETTER: Record<string, TaskStatus> = { p: 'pending', i: 'in_progress', d: 'done', b: 'blocked', s: 'skipped' };

export function applyTable(known: readonly TaskSummary[], table: TaskTable): TaskSummary[] {
  return (table.rows ?? known).map((row, index) => {
    const status = BY_LETTER[table.statuses[index] ?? 'p'] ?? 'pending';
    const evidence = EVIDENCE.find((kind) => kind[0] === table.evidence?.[index]) ?? null;
    return status === row.status && evidence === row.evidence ? row : { ...row, status, evidence };
  });
}

/** `T2` for `T2-F1`, and for any other id that id. It is for task lists that hold no more than summaries. */
export function rootIdOf(id: string): string {
  return id.replace(/-F\d+$/, '');
}

/** A follow-up is a part of its task, and no task of its own. */
export function withoutFollowUps<T extends Pick<TaskSummary, 'id'>>(tasks: readonly T[]): T[] {
  return tasks.filter(({ id }) => rootIdOf(id) === id);
}

export function countDone(tasks: readonly TaskSummary[]): { done: number; total: number } {
  const counted = withoutFollowUps(tasks);
  return { done: counted.filter(({ status }) => status === 'done').length, total: counted.length };
}

/** Such as "7 proven, 2 checked, 1 reviewed". */
export function countEvidence(tasks: readonly TaskSummary[]): string {
  const counted = withoutFollowUps(tasks);
  return EVIDENCE.map((kind) => [counted.filter(({ evidence }) => evidence === kind).length, kind])
    .filter(([amount]) => amount)
    .map((parts) => parts.join(' '))
    .join(', ');
}
