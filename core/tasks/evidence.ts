/** What shows that a task is done, strongest first. */
export const EVIDENCE = ['proven', 'checked', 'reviewed', 'accepted'] as const;
export type Evidence = (typeof EVIDENCE)[number];

export const EVIDENCE_MEANS: Record<Evidence, string> = {
  proven: 'a check or test passes with the change, and fails without it or with a changed function emptied',
  checked: 'nothing that passed has failed, but no check shows this task',
  reviewed: 'only a verdict',
  accepted: "a person's word",
};

export const FRESH_CHECKOUT = ['green', 'red', 'unavailable'] as const;
export type FreshCheckout = (typeof FRESH_CHECKOUT)[number];

/** The evidence of a whole is that of its weakest part. */
export function weakest(parts: readonly Evidence[]): Evidence | null {
  return EVIDENCE.findLast((kind) => parts.includes(kind)) ?? null;
}

/** What was learned by running a task's tests without its change. */
export interface ProofSummary {
  /** The tests that failed there and pass with the change, or the command of a check that names none. */
  tests: string[];
  /** `mutant` means that they failed once a changed function was emptied. */
  how: 'check' | 'test' | 'mutant';
  /** The changed functions that could be emptied without a test failing. */
  untested: string[];
}
