import { existsSync, rmdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { removeWorkspaces } from '../project/worktrees.ts';
import { refsOf } from '../store/definition.ts';
import { runDirectory } from '../store/home.ts';
import type { StoredRun } from '../store/runs.ts';
import { listDirectory } from '../system/disk/files.ts';
import { Repo } from '../system/git/repo.ts';
import { deleteRefs, removeWorktree } from '../system/git/worktree.ts';

/**
 * Removes a run's logs, refs, worktrees and state. Commits, the plan, PROGRESS.md and the ledger stay, and so does the
 * branch of a `--worktree` run, which is its result.
 */
export async function removeRun({ home, definition }: StoredRun): Promise<void> {
  const { originRepo, files } = definition;
  if (originRepo.kind !== 'shadow' && existsSync(originRepo.gitDir) && existsSync(originRepo.root)) {
    const repo = new Repo(originRepo);
    if (definition.job.build) await removeWorkspaces(home, definition);
    if (definition.repo.kind === 'worktree') await removeWorktree(repo, definition.repo.root);
    await deleteRefs(repo, refsOf(definition));
  }
  for (const folder of [files.logs, files.scratch]) {
    rmSync(folder, { recursive: true, force: true });
    if (existsSync(dirname(folder)) && listDirectory(dirname(folder)).length === 0) rmdirSync(dirname(folder));
  }
  rmSync(runDirectory(home, definition.key), { recursive: true, force: true });
}
