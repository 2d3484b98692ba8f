import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Copier } from '../disk/copier.ts';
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

export interface Worktree {
  repo: RepoInfo;
  /** The committed links that led out of it, and were replaced. Paths here are from its root. */
  replacedLinks: string[];
  /** What a link led to and was too large to copy, or what could not be read. */
  leftOut: string[];
}

/** Makes a worktree on a new branch. The folder must not exist. */
export async function addWorktree(origin: Repo, spec: WorktreeSpec): Promise<Worktree> {
  const { directory, branch, start } = spec;
  await withWorktreesLocked(origin, async () => {
    await orNull(origin.git(['worktree', 'remove', '--force', '--force', directory]));
    await origin.git(['worktree', 'add', '--force', '--force', '--no-track', '-B', branch, directory, start]);
  });
  const info: RepoInfo = { ...((await findRepo(directory)) as RepoInfo), kind: 'worktree' };
  const repo = new Repo(info);
  if (existsSync(join(directory, '.gitmodules')))
    await orNull(repo.git(['submodule', 'update', '--init', '--recursive']));
  const { root } = origin.info;
  const copier = new Copier(root, directory);
  const replacedLinks = await copier.replaceLinks(await trackedLinks(repo));
  await skipInWorktree(repo, replacedLinks);
  const asked = spec.copy.filter((path) => existsSync(path) && isInside(root, path)).map((path) => origin.path(path));
  await copier.copyWhole(asked);
  // A link to a file that the worktree was not given leads nowhere.
  const leftOut = [
    ...copier.leftOut,
    ...[...replacedLinks, ...asked].filter((path) => !existsSync(join(directory, path))),
  ];
  if (spec.hide) await hide(repo, spec.hide);
  return { repo: info, replacedLinks, leftOut: [...new Set(leftOut)] };
}

export async function trackedLinks(repo: Repo): Promise<string[]> {
  const entries = splitZero(await repo.git(['ls-files', '-z', '--stage']));
  return entries.filter((entry) => entry.startsWith('120000')).map((entry) => entry.slice(entry.indexOf('\t') + 1));
}

/**
 * Gives a worktree the hooks that are in no commit, as Husky's `.husky/_` is. Git looks for such a folder in each
 * worktree, and says nothing where it is missing. Gives the paths of the copies.
 */
export async function copyMissingHooks(origin: RepoInfo, worktree: RepoInfo): Promise<string[]> {
  if (
    origin.hooksDir === worktree.hooksDir ||
    !isInside(worktree.root, worktree.hooksDir) ||
    worktree.hooksDir === worktree.root
  )
    return [];
  const missing = (walk(origin.hooksDir, MOST_HOOK_FILES) ?? [])
    .map((source) => movePath(source, origin.hooksDir, worktree.hooksDir))
    .filter((target) => !statOf(target));
  await new Copier(origin.root, worktree.root).copyWhole(missing.map((target) => relative(worktree.root, target)));
  return missing;
}

async function hide(repo: Repo, folder: string): Promise<void> {
  await skipInWorktree(repo, splitZero(await repo.git(['ls-files', '-z', '--', folder])));
  rmSync(join(repo.info.root, folder), { recursive: true, force: true });
}

/** Has git take these tracked paths for unchanged, whatever is there. */
async function skipInWorktree(repo: Repo, paths: readonly string[]): Promise<void> {
  if (paths.length > 0)
    await repo.git(['update-index', '--skip-worktree', '-z', '--stdin'], { input: `${paths.join('\0')}\0` });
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
