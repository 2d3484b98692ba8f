import { z } from 'zod';
import type { ProofSummary } from '../core/evidence.ts';
import { proofSummarySchema } from './schemas.ts';

/** What a task's check and tests did without its change. */
export const proofSchema = proofSummarySchema.extend({
  /** `unshown` is also where they were not run. */
  outcome: z.enum(['proven', 'passes-anyway', 'unshown']),
  /** The end of the output in which `tests` failed. */
  failure: z.string(),
});
export type Proof = z.infer<typeof proofSchema>;

export const UNSHOWN: Proof = { outcome: 'unshown', how: 'test', tests: [], untested: [], failure: '' };

export function summaryOf({ tests, how, untested }: Proof = UNSHOWN): ProofSummary | null {
  return tests.length + untested.length > 0 ? { tests, how, untested } : null;
}
