import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { removeWorktrees } from '../project/removal.ts';
import { refsOf } from '../store/definition.ts';
import { privateCheckoutOf } from '../store/home.ts';
import type { StoredRun } from '../store/runs.ts';
import { removeIfEmpty } from '../system/disk/remove.ts';
import { discardPrivateCheckout } from '../system/git/private-checkout.ts';
import { Repo } from '../system/git/repo.ts';
import { deleteRefs } from '../system/git/worktree.ts';

/** Refs that hold only drafts of work that has been committed, parked or left in the tree since. */
const DRAFT_REF = /\/(attempt-\d+|before-call|folded-[^/]+|\+merged)$/;

/**
 * Removes a run's logs, worktrees and state, and the refs of its drafts. Uncommitted work in a worktree is saved first.
 * Commits, the plan and the records stay, and so do branches and refs with work that exists nowhere else.
 */
export async function removeRun(
  { home, definition, directory }: StoredRun,
  say: (text: string) => void,
): Promise<void> {
  const { originRepo, files } = definition;
  for (const branch of await removeWorktrees(home, definition, say))
    say(`kept the branch ${branch}, which has commits that were not merged`);
  if (originRepo.kind !== 'shadow' && existsSync(originRepo.gitDir) && existsSync(originRepo.root)) {
    const repo = new Repo(originRepo);
    await discardPrivateCheckout(repo, privateCheckoutOf(directory));
    const refs = (await repo.git(['for-each-ref', '--format=%(refname)', refsOf(definition)]))
      .split('\n')
      .filter(Boolean);
    await deleteRefs(
      repo,
      refs.filter((ref) => DRAFT_REF.test(ref)),
    );
    for (const ref of refs.filter((one) => !DRAFT_REF.test(one)))
      say(`kept ${ref}, which may hold the only copy of some work. Delete it with: git update-ref -d ${ref}`);
  }
  for (const folder of [files.logs, files.scratch]) {
    rmSync(folder, { recursive: true, force: true });
    removeIfEmpty(dirname(folder));
  }
  rmSync(directory, { recursive: true, force: true });
}
