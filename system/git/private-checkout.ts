import { existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { listDirectory, statOf } from '../disk/files.ts';
import { isInside } from '../disk/paths.ts';
import { findRepo, Repo, type RepoInfo } from './repo.ts';
import { forgetWorktree, withWorktreesLocked } from './worktree.ts';

/**
 * Checks a tree out in a worktree of its own, with `head` as its HEAD. It runs no hook and no install command: the files
 * that git ignores in `origin` are lent to it, as links. `withheld` are ignored paths that it does not get.
 */
export async function makePrivateCheckout(
  origin: Repo,
  directory: string,
  { head, tree, withheld }: { head: string; tree: string; withheld: readonly string[] },
): Promise<{ repo: RepoInfo; lent: string[] }> {
  await discardPrivateCheckout(origin, directory);
  await withWorktreesLocked(origin, () =>
    origin.git(['worktree', 'add', '--force', '--force', '--detach', '--no-checkout', directory, head]),
  );
  const info: RepoInfo = { ...((await findRepo(directory)) as RepoInfo), kind: 'worktree' };
  await new Repo(info).git(['read-tree', '--reset', '-u', tree]);
  const submodules = existsSync(join(directory, '.gitmodules'))
    ? [...(await origin.git(['ls-tree', '-r', '-z', tree])).matchAll(/160000 commit \w+\t([^\0]+)/g)].map(
        ([, path = '']) => path,
      )
    : [];
  const lent = [...(await origin.ignored()), ...submodules]
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => !isInside(join(origin.info.root, path), directory))
    // uv makes its own, and would point a lent one at this checkout.
    .filter((path) => basename(path) !== '.venv' || !existsSync(join(directory, dirname(path), 'uv.lock')));
  const skipped = new Set(withheld.map((path) => join(origin.info.root, path)));
  for (const path of lent) lend(join(origin.info.root, path), join(directory, path), skipped, true);
  return { repo: info, lent: lent.map((path) => join(directory, path)) };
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

/** It holds only a tree that git has, links, and what checks left, so there is nothing to save. */
export async function discardPrivateCheckout(origin: Repo, directory: string): Promise<void> {
  if (!existsSync(directory)) return;
  rmSync(directory, { recursive: true, force: true });
  await forgetWorktree(origin, directory);
}
