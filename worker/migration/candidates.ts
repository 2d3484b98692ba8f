import type { Candidate } from '../../store/candidate.ts';
import { refsOf } from '../../store/definition.ts';
import { noWorkOn } from '../../store/task-state.ts';
import { orNull } from '../../system/git/git.ts';
import { type Change, fingerprint, inverseOf } from '../../system/git/repo.ts';
import type { OldLoop } from './old-loop.ts';

/**
 * Makes a commit of an agent's changes, and keeps it under `ref`. Where the agent built on a person's uncommitted edit,
 * the commit has only the agent's part, and lacks the file if the two cannot be told apart.
 */
export async function candidateFrom(
  { repo }: OldLoop,
  base: string,
  changes: readonly Change[],
  ref: string,
): Promise<Candidate> {
  const commitOf = async (parent: string, more: readonly Change[]): Promise<string> =>
    repo.commit(await repo.treeWith(parent, more), [parent], 'Work that is not verified');
  const found = await commitOf(base, changes.map(inverseOf));
  const edited = (await repo.changes(base, found)).map(({ path }) => path);
  const sides = [await repo.commit(base, [found], 'Without the edits'), await commitOf(found, changes)];
  const merged = edited.length > 0 && (await orNull(repo.git(['merge-tree', '--write-tree', ...sides])));
  const own = merged ? await repo.changes(base, merged) : changes.filter(({ path }) => !edited.includes(path));
  if (own.length === 0) return noWorkOn(base);
  const commit = await commitOf(base, own);
  await repo.git(['update-ref', ref, commit]);
  return { base, commit, work: fingerprint(await repo.changes(base, commit)) };
}

/** The same for work that an old run kept under `oldRef`. It is no work if git has since dropped its files. */
export async function keptCandidate(
  loop: OldLoop,
  oldRef: string,
  changes: readonly Change[],
  ref: string,
): Promise<Candidate> {
  const base = (await loop.repo.resolve(`${oldRef}^`)) ?? (await loop.tip());
  return (await orNull(candidateFrom(loop, base, changes, ref))) ?? noWorkOn(base);
}

export function refusedCandidate(loop: OldLoop, iteration: number, changes: readonly Change[]): Promise<Candidate> {
  const attempt = `${refsOf(loop.definition)}/attempt-${iteration}`;
  return keptCandidate(loop, attempt, changes, `${attempt}-refused`);
}
