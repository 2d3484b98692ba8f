import { z } from 'zod';
import { changeSchema } from '../system/git/repo.ts';

/** The test files that a reviewer wrote, and the work that it reviewed with those added. */
export const reviewersTestsSchema = z.object({ files: z.array(changeSchema), commit: z.string() });
export type ReviewersTests = z.infer<typeof reviewersTestsSchema>;

/** A reviewer's tests that were seen to fail. They are a part of the task's checks. */
export const objectionSchema = reviewersTestsSchema.extend({
  why: z.string(),
  /** The check in which they failed, and their names if it gives any. */
  command: z.string(),
  names: z.array(z.string()),
  /** What the implementer has said against them, until a reviewer has ruled on that. */
  appeal: z.string().optional(),
  /** A reviewer has rejected an appeal, and there is no second one. */
  isUpheld: z.boolean().optional(),
});
export type Objection = z.infer<typeof objectionSchema>;
