import { join } from 'node:path';
import { writeAtomically } from '../disk/write.ts';
import { orNull } from './git.ts';
import { type Change, type GitEntry, isSubmodule, type Repo } from './repo.ts';
import type { WorkingTree } from './tree.ts';

/**
 * What the engine's processes changed since a snapshot that was taken at the commit `since.head`. Left out are what
 * commits have changed meanwhile, and the files for which `isPersons` holds. For a file that was committed and then
 * changed again, `before` is the committed version, so undoing the change never reverses the commit.
 */
export async function ownChanges(
  { repo, tree }: { repo: Repo; tree: WorkingTree },
  since: { head: string; tree: string },
  isPersons: (path: string) => boolean,
): Promise<Change[]> {
  for (;;) {
    const head = (await repo.head()).sha;
    const snapshot = await tree.snapshot();
    // A commit during the snapshot would leave its files unexplained.
    if ((await repo.head()).sha !== head) continue;
    const committed = new Set((await repo.changes(since.head, head)).map(({ path }) => path));
    const afterCommits = committed.size > 0 ? await tree.changes(head, snapshot) : [];
    return [
      ...(await tree.changes(since.tree, snapshot)).filter(({ path }) => !committed.has(path)),
      ...afterCommits.filter(({ path }) => committed.has(path)),
    ].filter(({ path }) => !isPersons(join(repo.info.root, path)));
  }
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
