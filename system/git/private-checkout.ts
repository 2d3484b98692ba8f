import { constants, cpSync, existsSync, lutimesSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { listDirectory, sizeOf, statOf, walk } from '../disk/files.ts';
import { isInside, isUnder } from '../disk/paths.ts';
import { orNull } from './git.ts';
import { findRepo, Repo, type RepoInfo } from './repo.ts';
import { forgetWorktree, withWorktreesLocked } from './worktree.ts';

/**
 * Checks a tree out in a worktree of its own, with `head` as its HEAD. It runs no hook and no install command: the files
 * that git ignores in `origin` are lent to it, or those in `only`. `withheld` are ignored paths that it does not get.
 */
export async function makePrivateCheckout(
  origin: Repo,
  directory: string,
  { head, tree, withheld, only }: { head: string; tree: string; withheld: readonly string[]; only?: readonly string[] },
): Promise<{ repo: RepoInfo; lent: string[] }> {
  // A checkout that is to have only certain files stands for a fresh clone, so it is always a new one.
  const info = (only ? null : await emptyKept(origin, directory, head)) ?? (await addEmpty(origin, directory, head));
  await new Repo(info).git(['read-tree', '--reset', '-u', tree]);
  const submodules = existsSync(join(directory, '.gitmodules'))
    ? [...(await origin.git(['ls-tree', '-r', '-z', tree])).matchAll(/160000 commit \w+\t([^\0]+)/g)].map(
        ([, path = '']) => path,
      )
    : [];
  return {
    repo: info,
    lent: lendFiles(
      origin.info.root,
      directory,
      [...(only ?? (await origin.ignored(withheld))), ...submodules],
      withheld,
    ),
  };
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

const MOST_COPIED_FILES = 2000;
const LARGEST_COPY = 50 * 1024 * 1024;
const DEPENDENCIES = /(^|\/)(node_modules|\.?venv|vendor|deps)$/;
const BUILD_OUTPUT = /(^|\/)(_?build|\.build|\.cmake-build|dist|out|target|obj|coverage|\.next|\.gradle)$/;

/**
 * Gives a checkout files of another that are in no commit. A check could write through a link, so they are copied as far
 * as that is quick. Dependencies and what is larger get links, except for build output, which is then built anew.
 */
export function lendFiles(
  root: string,
  directory: string,
  paths: readonly string[],
  withheld: readonly string[] = [],
): string[] {
  const skipped = new Set(withheld.map((path) => join(root, path)));
  const due = paths
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => !isInside(join(root, path), directory) && !/(^|\/)(__pycache__|\.\w+_cache)$/.test(path))
    // uv makes its own, and would point a lent one at this checkout.
    .filter((path) => basename(path) !== '.venv' || !existsSync(join(directory, dirname(path), 'uv.lock')));
  const withheldPaths = new Set(withheld);
  // In a checkout that was kept, the sources are as old as the checkout.
  const latest = (statOf(join(directory, '.git'))?.mtimeMs ?? Date.now()) - 2000;
  let room = MOST_COPIED_FILES;
  for (const path of due.filter((one) => !isUnder(withheldPaths, one))) {
    const from = join(root, path);
    const files = DEPENDENCIES.test(path) ? null : statOf(from)?.isDirectory() ? walk(from, room) : [from];
    if (files && files.length <= room && files.reduce((sum, file) => sum + sizeOf(file), 0) <= LARGEST_COPY) {
      room -= files.length;
      for (const file of files.map((one) => relative(root, one)))
        if (!isUnder(withheldPaths, file) && !file.split('/').includes('.git'))
          copy(join(root, file), join(directory, file), latest);
    } else if (!BUILD_OUTPUT.test(path)) lend(from, join(directory, path), skipped, true);
  }
  return due.map((path) => join(directory, path));
}

/** The copy keeps its time, up to `latest`, so that a build tool takes it for older than the sources. */
function copy(from: string, to: string, latest: number): void {
  const stat = statOf(from);
  if (statOf(to) || !(stat?.isFile() || stat?.isSymbolicLink())) return;
  try {
    cpSync(from, to, { verbatimSymlinks: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE });
    if (stat.mtimeMs > latest) lutimesSync(to, stat.atime, new Date(latest));
  } catch (error) {
    if (!['EACCES', 'ENOENT', 'ENOTDIR'].includes(String(codeOf(error)))) throw error;
  }
}

/**
 * An ignored folder is made anew with links in it, so that a rule such as `dist/` still matches it. A link is copied as it
 * is, so that `node_modules/@scope/package` leads to this checkout's own package.
 */
function lend(from: string, to: string, skipped: ReadonlySet<string>, isTop: boolean): void {
  const stat = statOf(from);
  if (!stat || skipped.has(from) || basename(from) === '.git' || statOf(to)?.isDirectory() === false) return;
  mkdirSync(dirname(to), { recursive: true });
  if (stat.isDirectory() && (isTop || statOf(to) || /^(@|\.bin$)/.test(basename(from)))) {
    mkdirSync(to, { recursive: true });
    for (const name of listDirectory(from)) lend(join(from, name), join(to, name), skipped, false);
  } else if (!statOf(to)) symlinkSync(stat.isSymbolicLink() ? readlinkSync(from) : from, to);
}

/** It holds only a tree that git has, copies, links, and what checks left, so there is nothing to save. */
export async function discardPrivateCheckout(origin: Repo, directory: string): Promise<void> {
  if (!existsSync(directory)) return;
  rmSync(directory, { recursive: true, force: true });
  await forgetWorktree(origin, directory);
}
