import { constants, cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { statOf, walk } from '../disk/files.ts';
import { isInside, movePath } from '../disk/paths.ts';
import { withLock } from '../process/lock.ts';
import { orNull, splitZero } from './git.ts';
import { findRepo, Repo, type RepoInfo } from './repo.ts';

const MOST_HOOK_FILES = 500;

export interface WorktreeSpec {
  directory: string;
  branch: string;
  start: string;
  /** Absolute paths in the user's tree to copy over. */
  copy: readonly string[];
  /** A folder, relative to the root, that is not checked out. */
  hide: string | null;
}

/**
 * Takes a lock, because git reads every worktree's metadata when it adds or removes one, and fails on any that is half
 * written.
 */
export function withWorktreesLocked<T>(repo: Repo, work: () => Promise<T>): Promise<T> {
  return withLock(join(repo.info.commonDir, 'ralph', 'worktrees.lock'), work);
}

/** Makes a worktree on a new branch. The folder must not exist. */
export async function addWorktree(origin: Repo, spec: WorktreeSpec): Promise<RepoInfo> {
  const { directory, branch, start } = spec;
  await withWorktreesLocked(origin, async () => {
    await orNull(origin.git(['worktree', 'remove', '--force', '--force', directory]));
    await origin.git(['worktree', 'add', '--force', '--force', '--no-track', '-B', branch, directory, start]);
  });
  const info: RepoInfo = { ...((await findRepo(directory)) as RepoInfo), kind: 'worktree' };
  const repo = new Repo(info);
  if (existsSync(join(directory, '.gitmodules')))
    await orNull(repo.git(['submodule', 'update', '--init', '--recursive']));
  for (const source of spec.copy.filter((path) => existsSync(path) && isInside(origin.info.root, path))) {
    const options = { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE };
    cpSync(source, join(directory, origin.path(source)), options);
  }
  if (spec.hide) await hide(repo, spec.hide);
  return info;
}

/**
 * Gives a worktree the hooks that are in no commit, as Husky's `.husky/_` is. Git looks for such a folder in each
 * worktree, and says nothing where it is missing. Gives the paths of the copies.
 */
export function copyMissingHooks(origin: RepoInfo, worktree: RepoInfo): string[] {
  if (
    origin.hooksDir === worktree.hooksDir ||
    !isInside(worktree.root, worktree.hooksDir) ||
    worktree.hooksDir === worktree.root
  )
    return [];
  return (walk(origin.hooksDir, MOST_HOOK_FILES) ?? []).flatMap((source) => {
    const target = movePath(source, origin.hooksDir, worktree.hooksDir);
    if (statOf(target)) return [];
    cpSync(source, target, { verbatimSymlinks: true });
    return [target];
  });
}

async function hide(repo: Repo, folder: string): Promise<void> {
  const tracked = splitZero(await repo.git(['ls-files', '-z', '--', folder]));
  if (tracked.length > 0)
    await repo.git(['update-index', '--skip-worktree', '-z', '--stdin'], { input: `${tracked.join('\0')}\0` });
  rmSync(join(repo.info.root, folder), { recursive: true, force: true });
}

/** Has a worktree name its git folder by a relative path, which also holds where both are mounted elsewhere. */
export function linkRelatively({ root, gitDir }: RepoInfo): void {
  writeFileSync(join(root, '.git'), `gitdir: ${relative(root, gitDir)}\n`);
}

/** Removes git's note of a worktree whose folder has been deleted. */
export async function forgetWorktree(origin: Repo, directory: string): Promise<void> {
  await withWorktreesLocked(origin, () => orNull(origin.git(['worktree', 'remove', '--force', '--force', directory])));
}

export async function deleteRefs(repo: Repo, refs: readonly string[]): Promise<void> {
  if (refs.length > 0)
    await repo.git(['update-ref', '--stdin'], { input: refs.map((ref) => `delete ${ref}\n`).join('') });
}
