import type { Checkout } from '../../checkouts/checkout.ts';
import type { Candidate } from '../../store/candidate.ts';
import { parkedRef, refsOf } from '../../store/definition.ts';
import { noWorkOn, stateOf } from '../../store/task-state.ts';
import type { Change } from '../../system/git/repo.ts';
import { fingerprint } from '../../system/git/repo.ts';
import type { PhaseContext } from './context.ts';
import type { Step } from './step.ts';

/** The ref that keeps a step's candidate, and in the end its commit. */
export function attemptRef({ run, iteration }: Step): string {
  return `${refsOf(run.definition)}/attempt-${iteration}${run.candidate ? `-candidate-${run.candidate}` : ''}`;
}

/**
 * Makes a candidate of another one with some changes, and keeps it in the person's repository. `checkout` is where the
 * changed files are stored, if they are not there yet.
 */
export async function revise(
  step: Step,
  from: Candidate,
  changes: readonly Change[],
  { checkout, ref = attemptRef(step) }: { checkout?: Checkout; ref?: string } = {},
): Promise<Candidate> {
  if (changes.length === 0) return from;
  const tree = await (checkout?.repo ?? step.run.repo).treeWith(from.commit, changes);
  return candidateOf(step, from.base, tree, { checkout, ref });
}

export async function candidateOf(
  step: Step,
  base: string,
  tree: string,
  { checkout, ref = attemptRef(step) }: { checkout?: Checkout; ref?: string } = {},
): Promise<Candidate> {
  const repo = checkout?.repo ?? step.run.repo;
  const changes = await repo.changes(base, tree);
  const commit = await repo.commit(tree, [base], 'Work that is not verified');
  await (checkout ? checkout.publish(commit, ref) : repo.git(['update-ref', ref, commit]));
  return changes.length > 0 ? { base, commit, work: fingerprint(changes) } : noWorkOn(base);
}

/** Keeps a task's unfinished work under a ref that `clean` leaves. Gives the ref, if there is any work. */
export async function park({ run, snapshot }: PhaseContext, key: string): Promise<string | null> {
  const { candidate } = stateOf(snapshot.tasks, key);
  if (!candidate || candidate.commit === candidate.base) return null;
  await run.repo.git(['update-ref', parkedRef(run.definition, key), candidate.commit]);
  return parkedRef(run.definition, key);
}
