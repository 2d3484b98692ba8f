import { unlessRefused } from '../../core/errors.ts';
import type { PlanTask } from '../../core/tasks/plan.ts';
import type { Task } from '../../core/tasks/task.ts';
import { PlanFile } from '../../plan/index.ts';
import type { RunDefinition } from '../../store/definition.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { stateOf } from '../../store/task-state.ts';

// Old releases took some of a task's words for its check, as in "Add email validation: make the domain lower case".

type Read = Pick<Task, 'key' | 'title' | 'description' | 'validation'>;

/** Brings a run's stored copies of its tasks into line with how they are read now. `buildPlan` is the plan of a loop's build. */
export function rereadTasks({ job, files }: RunDefinition, snapshot: Snapshot, buildPlan: string | null): void {
  const own = tasksIn(files.plan);
  // They may also have put a tick on the first word of a sentence, as in "Status: done approval".
  for (const { key, mentionsDone } of own) {
    const { done } = stateOf(snapshot.tasks, key);
    if (mentionsDone && done) done.isTickDue = true;
  }
  const findings = tasksIn(files.reviews).map((task) => ({ ...task, key: `finding ${task.key}` }));
  const sources = [...own, ...tasksIn(buildPlan), ...findings];
  snapshot.added = snapshot.added.map((task) => renumbered(reread(task, sources), own));
  const { attempt } = snapshot;
  if (attempt) attempt.task = renumbered(reread(attempt.task, sources, attempt.rootKey), own);
  for (const component of job.build?.components ?? []) {
    const [stored] = component.tasks;
    const task = stored && component.taskKey ? reread(stored, sources) : stored;
    if (task && task !== stored) Object.assign(component, { tasks: [task], validation: task.validation });
  }
}

/** Old releases named a task such as "2.1" by its position, and its follow-ups after that. */
function renumbered(stored: Task, tasks: readonly PlanTask[]): Task {
  const root = tasks.find(({ id, number, aliases }) => id === number && aliases.includes(`#${stored.followUpOf}`));
  return root ? { ...stored, id: stored.id.replace(`${stored.followUpOf}`, root.id), followUpOf: root.id } : stored;
}

/** A stored copy of a task, without a check that its source now reads as words. Any other check stays pinned. */
function reread<T extends Read>(stored: T, sources: readonly Read[], key = stored.key): T {
  const source = sources.find((one) => one.key === key);
  if (!source || !stored.validation || source.validation === stored.validation) return stored;
  const isSameText = source.key !== stored.key || source.description.startsWith(stored.description);
  const text = `${source.title}\n${source.description}`;
  const wasWords = stored.validation
    .split(/ && |\n/)
    .map((part) => part.replace(/^\(+|\)+$/g, ''))
    .some((part) => text.includes(part) && !source.validation?.includes(part));
  if (!isSameText || !wasWords) return stored;
  return { ...stored, title: source.key === stored.key ? source.title : stored.title, validation: source.validation };
}

/** None if the file cannot be read, which is for Analyze to escalate. */
export function tasksIn(path: string | null): PlanTask[] {
  return (path && unlessRefused(() => new PlanFile(path).read().tasks)) || [];
}
