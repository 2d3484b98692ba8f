import { z } from 'zod';
import type { Task } from '../core/tasks/task.ts';
import { reviewersTestsSchema } from './objection.ts';
import { reviewSchema } from './schemas.ts';

/** A reviewer's tests, or why they cannot be used, as the reviewer is told it. */
export const takenTestsSchema = z.union([reviewersTestsSchema, z.object({ problem: z.string() })]);
export type TakenTests = z.infer<typeof takenTestsSchema>;

/** What is kept of a review, so that no work is reviewed twice. */
export const judgedSchema = z.object({
  review: reviewSchema,
  /** Who gave it, and on which base. An approval holds whatever those are. */
  by: z.string(),
  tests: takenTestsSchema.nullable(),
  /** `due` once its tests have shown nothing, which earns it a second call. */
  again: z.enum(['no', 'due', 'asked']),
});
export type Judged = z.infer<typeof judgedSchema>;

/** All that a review depends on. The same files are another question once a reviewer's test has been `appealed`. */
export function subjectOfReview(
  root: Task,
  notes: readonly string[],
  work: string,
  appealed: string[] = [],
): unknown[] {
  return [root.key, root.description, notes, work, appealed];
}
