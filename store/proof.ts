import { z } from 'zod';
import type { ProofSummary } from '../core/tasks/evidence.ts';
import { listSome, oneLine } from '../core/text.ts';
import { proofSummarySchema } from './schemas.ts';

/** What a task's check and tests did without its change. */
export const proofSchema = proofSummarySchema.extend({
  /** `unshown` is also where they were not run. */
  outcome: z.enum(['proven', 'passes-anyway', 'unshown']),
  /** A piece of the output in which the first of `tests` failed. */
  failure: z.string(),
});
export type Proof = z.infer<typeof proofSchema>;

export const MOST_PROVING_TESTS = 20;

export const UNSHOWN: Proof = { outcome: 'unshown', how: 'test', tests: [], untested: [], failure: '' };

export function summaryOf({ tests, how, untested }: Proof = UNSHOWN): ProofSummary | null {
  return tests.length + untested.length > 0 ? { tests, how, untested } : null;
}

/** One line that names the first proving tests, such as "halves fails without the change". */
export function describeProof({ tests, how }: ProofSummary): string {
  const names = tests.map((name) => oneLine(name, 200));
  const when = how === 'mutant' ? 'when a changed function is emptied' : 'without the change';
  return `${listSome(names, 3)} ${names.length === 1 ? 'fails' : 'fail'} ${when}`;
}
