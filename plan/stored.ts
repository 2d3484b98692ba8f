import { UsageError } from '../core/errors.ts';
import type { PlanTask } from '../core/plan.ts';
import type { Task } from '../core/task.ts';
import type { PlanFile } from './index.ts';

// A stored run holds copies of its tasks, which an earlier release may have read in another way.

type Read = Pick<Task, 'key' | 'title' | 'description' | 'validation'>;

/** A stored copy of a task, without a check that its source now reads as words. Any other check stays pinned. */
export function reread<T extends Read>(stored: T, sources: readonly Read[], key = stored.key): T {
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

/** None while the plan cannot be read, which is for Analyze to escalate. */
export function tasksIfReadable(plan: PlanFile | null): PlanTask[] {
  try {
    return plan?.read().tasks ?? [];
  } catch (error) {
    if (error instanceof UsageError) return [];
    throw error;
  }
}
