import { z } from 'zod';

/** What an agent did, as one commit on `base`. It never changes: other work is another candidate. */
export const candidateSchema = z.object({
  base: z.string(),
  /** The same as `base` where nothing was changed. */
  commit: z.string(),
  /** Identifies the changes. It stays the same when they are put on another base. */
  work: z.string(),
});
export type Candidate = z.infer<typeof candidateSchema>;
