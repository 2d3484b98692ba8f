import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { Copier } from '../disk/copier.ts';
import { sizeOf } from '../disk/files.ts';
import { isInside, isUnder } from '../disk/paths.ts';
import { orNull } from './git.ts';
import { findRepo, Repo, type RepoInfo } from './repo.ts';
import { forgetWorktree, trackedLinks, withWorktreesLocked } from './worktree.ts';

export interface PrivateCheckout {
  repo: RepoInfo;
  /** The paths, from its root, that are in no commit and of which it has a copy. */
  copied: string[];
  /** Those that it goes without, since they are too large or cannot be read. */
  leftOut: string[];
}

/**
 * Checks a tree out in a worktree of its own, with `head` as its HEAD. It runs no hook and no install command: it gets
 * copies of the files that git ignores in `origin`, or of those in `only`. `withheld` are ignored paths that it does not get.
 */
export async function makePrivateCheckout(
  origin: Repo,
  directory: string,
  { head, tree, withheld, only }: { head: string; tree: string; withheld: readonly string[]; only?: readonly string[] },
): Promise<PrivateCheckout> {
  // A checkout that is to have only certain files stands for a fresh clone, so it is always a new one.
  const info = (only ? null : await emptyKept(origin, directory, head)) ?? (await addEmpty(origin, directory, head));
  await new Repo(info).git(['read-tree', '--reset', '-u', tree]);
  const submodules = existsSync(join(directory, '.gitmodules'))
    ? [...(await origin.git(['ls-tree', '-r', '-z', tree])).matchAll(/160000 commit \w+\t([^\0]+)/g)].map(
        ([, path = '']) => path,
      )
    : [];
  const withheldPaths = new Set(withheld);
  const due = (only ?? (await origin.ignored(withheld)))
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => !isUnder(withheldPaths, path) && !isInside(join(origin.info.root, path), directory))
    .filter((path) => !/(^|\/)(__pycache__|\.\w+_cache)$/.test(path))
    // uv makes its own.
    .filter((path) => basename(path) !== '.venv' || !existsSync(join(directory, dirname(path), 'uv.lock')));
  const copier = new Copier(origin.info.root, directory, withheld);
  const links = await copier.replaceLinks(await trackedLinks(new Repo(info)));
  await copier.copyWhole(submodules);
  await copier.copyWhatFits(due);
  const { leftOut } = copier;
  const missing = new Set(leftOut);
  return { repo: info, copied: [...links, ...submodules, ...due].filter((path) => !missing.has(path)), leftOut };
}

/** To be called after git has written another tree into a private checkout, with its links as they were committed. */
export async function replaceTrackedLinks(origin: Repo, checkout: Repo): Promise<void> {
  await new Copier(origin.info.root, checkout.info.root).replaceLinks(await trackedLinks(checkout));
}

async function addEmpty(origin: Repo, directory: string, head: string): Promise<RepoInfo> {
  await discardPrivateCheckout(origin, directory);
  await withWorktreesLocked(origin, () =>
    origin.git(['worktree', 'add', '--force', '--force', '--detach', '--no-checkout', directory, head]),
  );
  return { ...((await findRepo(directory)) as RepoInfo), kind: 'worktree' };
}

/** Takes all that is not tracked out of a checkout that was kept. Null if there is none, or a check has damaged it. */
async function emptyKept(origin: Repo, directory: string, head: string): Promise<RepoInfo | null> {
  const found = isWorthKeeping(origin, directory) ? await findRepo(directory) : null;
  const { gitDir, commonDir } = origin.info;
  if (found?.root !== directory || found.commonDir !== commonDir || found.gitDir === gitDir) return null;
  const repo = new Repo({ ...found, kind: 'worktree' });
  if (repo.operation || (await orNull(repo.git(['clean', '-ffdxq']))) === null) return null;
  await repo.git(['update-ref', '--no-deref', 'HEAD', head]);
  return repo.info;
}

/** An index of this size lists about 200 files. */
const LARGE_INDEX_BYTES = 16 * 1024;

/** Writing a large tree takes far longer than setting it back. `git clean` would not empty a submodule's folder. */
function isWorthKeeping(origin: Repo, directory: string): boolean {
  const has = (name: string): boolean => existsSync(join(directory, name));
  return sizeOf(origin.index) >= LARGE_INDEX_BYTES && has('.git') && !has('.gitmodules');
}

/** Removes a checkout that has been used, unless it is worth keeping for the next use. */
export async function releasePrivateCheckout(origin: Repo, directory: string): Promise<void> {
  if (!isWorthKeeping(origin, directory)) await discardPrivateCheckout(origin, directory);
}

/** It holds only a tree that git has, copies, and what checks left, so there is nothing to save. */
export async function discardPrivateCheckout(origin: Repo, directory: string): Promise<void> {
  if (!existsSync(directory)) return;
  await rm(directory, { recursive: true, force: true });
  await forgetWorktree(origin, directory);
}
