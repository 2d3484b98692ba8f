import { join } from 'node:path';
import { writeAtomically } from '../disk/write.ts';
import { orNull, splitZero } from './git.ts';
import { type Change, type GitEntry, isSubmodule, type Repo } from './repo.ts';
import type { WorkingTree } from './tree.ts';

/**
 * What the engine's processes changed since a snapshot that was taken at the commit `since.head`. Left out are what
 * commits or a merge under way have changed meanwhile, and the files for which `isPersons` holds. For a file that was
 * committed and then changed again, `before` is the committed version, so undoing the change never reverses the commit.
 * `wasRewound` says that an agent has reset the files to before such commits, which the snapshots alone do not show.
 */
export async function ownChanges(
  { repo, tree }: { repo: Repo; tree: WorkingTree },
  since: { head: string; tree: string; wasRewound?: boolean },
  isPersons: (path: string) => boolean,
): Promise<Change[]> {
  for (;;) {
    const head = (await repo.head()).sha;
    if (!head) return [];
    const snapshot = await tree.snapshot();
    // A commit during the snapshot would leave its files unexplained.
    if ((await repo.head()).sha !== head) continue;
    const committed = new Set((await repo.changes(since.head, head)).map(({ path }) => path));
    const afterCommits = committed.size > 0 ? await tree.changes(head, snapshot) : [];
    const changes = await tree.changes(since.tree, snapshot);
    const changed = new Set(changes.map(({ path }) => path));
    const merging = new Set(await pathsInOperation(repo));
    return [
      ...changes.filter(({ path }) => !committed.has(path)),
      ...afterCommits.filter(({ path }) => committed.has(path) && (since.wasRewound || changed.has(path))),
    ].filter(({ path }) => !merging.has(path) && !isPersons(join(repo.info.root, path)));
  }
}

/** The files that a merge, rebase or the like that is under way has staged, or left with conflicts. */
export async function pathsInOperation(repo: Repo): Promise<string[]> {
  return repo.operation ? splitZero(await repo.git(['diff', '--cached', '-z', '--name-only', '--no-renames'])) : [];
}

/** Whether a file's uncommitted version still has what a commit changed in it. */
export async function keepsCommitted(repo: Repo, committed: Change, now: GitEntry, scratch: string): Promise<boolean> {
  if (!committed.after || !now) return committed.after === now;
  if (isSubmodule(now)) return true;
  // With nothing to merge against, a file that the commit added must have lost none of its lines.
  if (!committed.before)
    return /^\d+\t0\t/.test(await repo.git(['diff', '--numstat', committed.after.slice(7), now.slice(7)]));
  const files = [now, committed.before, committed.after].map((entry, index) => ({
    entry,
    path: join(scratch, `merge-${index}`),
  }));
  for (const { entry, path } of files) writeAtomically(path, `${await repo.content(entry)}\n`, { flush: false });
  const merged = await orNull(repo.git(['merge-file', '-p', ...files.map(({ path }) => path)]));
  return merged === (await repo.content(now));
}
