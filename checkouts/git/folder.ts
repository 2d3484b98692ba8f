import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isFile, listDirectory, readText, statOf, walk } from '../../system/disk/files.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { HOOK_FOLDERS, hooksFolder, installHooks } from './hooks.ts';
import { alternatesOf, copyObjects } from './objects.ts';
import { formatSettings, readSettings, type Setting, type Settings } from './settings.ts';

// A clone's git folder is written here and not by `git clone`, so that making one and undoing what an agent did to one
// are the same step.

/** A repository or a submodule of the person's, and the engine's clone of it. */
export interface Pair {
  origin: Repo;
  clone: Repo;
  /** Whether object files may be hard links. A confined command must not be able to write to the person's through one. */
  mayLink: boolean;
}

/** What filters need in the git folder: the keys of git-crypt, and the scripts of transcrypt. */
const FILTER_FOLDERS = ['git-crypt', 'crypt'];
const REWRITTEN = [
  ...['config', 'config.worktree', 'commondir', 'shallow', 'info', 'objects/info'],
  ...HOOK_FOLDERS,
  ...FILTER_FOLDERS,
];

export function repoAt(root: string, gitDir: string, hooksDir = join(gitDir, 'hooks')): Repo {
  return new Repo({ root, gitDir, commonDir: gitDir, hooksDir, kind: 'checkout' });
}

/** Null if the person has not checked the submodule out. */
export async function submoduleOf({ origin, clone, mayLink }: Pair, path: string): Promise<Pair | null> {
  const root = join(origin.info.root, path);
  const info = existsSync(join(root, '.git')) ? await findRepo(root) : null;
  if (info?.root !== root) return null;
  const own = repoAt(join(clone.info.root, path), join(clone.info.gitDir, 'modules', path));
  return { origin: new Repo(info), clone: own, mayLink };
}

export function fetchObjects({ origin, clone, mayLink }: Pair): Promise<void> {
  return copyObjects(join(origin.info.commonDir, 'objects'), join(clone.info.gitDir, 'objects'), mayLink);
}

/**
 * Gives a clone the person's objects, settings, hooks and `info/` as they are now, and removes its locks. `outside` are
 * the folders of the person's that git reads from there.
 */
export async function restoreGitFolder(pair: Pair): Promise<Settings & { outside: string[] }> {
  const [theirs, own] = [pair.origin.info, pair.clone.info];
  const inside = (name: string): string => join(own.gitDir, name);
  const settings = await readSettings(pair.origin);
  for (const folder of [own.root, own.gitDir, ...['objects', 'refs', 'modules'].map(inside)]) makeRealFolder(folder);
  await fetchObjects(pair);

  const locks = [...listDirectory(own.gitDir).map(inside), ...(walk(inside('refs')) ?? [])];
  for (const path of [...REWRITTEN.map(inside), ...locks.filter((one) => one.endsWith('.lock'))]) remove(path);
  for (const name of ['shallow', 'info/exclude', 'info/attributes', 'info/sparse-checkout', ...FILTER_FOLDERS]) {
    const folders = name === 'info/sparse-checkout' ? [theirs.gitDir] : [theirs.gitDir, theirs.commonDir];
    const from = folders.map((folder) => join(folder, name)).find(existsSync);
    if (from) cpSync(from, inside(name), { recursive: true, dereference: true });
  }
  mkdirSync(inside('info'), { recursive: true });
  const alternates = alternatesOf(join(theirs.commonDir, 'objects'));
  if (alternates.length > 0) replaceFile(inside('objects/info/alternates'), `${alternates.join('\n')}\n`);

  const called = installHooks(theirs, own, settings.hooksPath);
  own.hooksDir = hooksFolder(theirs, own, settings.hooksPath);
  const local: Setting[] = [];
  if (settings.hooksPath !== null) local.push(['core.hooksPath', relative(own.root, own.hooksDir) || '.']);
  if (own.gitDir !== join(own.root, '.git')) {
    local.push(['core.worktree', relative(own.gitDir, own.root)]);
    replaceFile(join(own.root, '.git'), `gitdir: ${relative(own.root, own.gitDir)}\n`);
  }
  replaceFile(inside('config'), formatSettings([...settings.carried, ...local]));
  if (!isFile(inside('HEAD')) || !/^(ref: refs\/|[0-9a-f]{40})/.test(readText(inside('HEAD'))))
    replaceFile(inside('HEAD'), 'ref: refs/heads/unborn\n');
  return { ...settings, outside: [...new Set([...alternates, ...called])] };
}

/** Leaves a clone with these refs and this HEAD, and with no stash, reflog or operation under way. */
export function resetRefs({ info: { gitDir } }: Repo, refs: string, branch: string | null, commit: string): void {
  const kept = ['objects', 'index', 'modules', 'HEAD', ...REWRITTEN];
  for (const name of listDirectory(gitDir)) if (!kept.includes(name)) remove(join(gitDir, name));
  for (const folder of ['heads', 'tags']) mkdirSync(join(gitDir, 'refs', folder), { recursive: true });
  const ref = `refs/heads/${branch}`;
  const clashes = (name: string): boolean => `${name}/`.startsWith(`${ref}/`) || ref.startsWith(`${name}/`);
  const others = refs.split(/^/m).filter((line) => branch === null || !clashes(line.trim().split(' ')[1] ?? ''));
  replaceFile(join(gitDir, 'packed-refs'), others.join(''));
  if (branch !== null) replaceFile(join(gitDir, ref), `${commit}\n`);
  replaceFile(join(gitDir, 'HEAD'), branch === null ? `${commit}\n` : `ref: ${ref}\n`);
}

/** Writes through no link that is in the file's place. */
export function replaceFile(path: string, text: string): void {
  remove(path);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export function remove(path: string): void {
  if (statOf(path)) rmSync(path, { recursive: true, force: true });
}

function makeRealFolder(path: string): void {
  if (statOf(path)?.isDirectory()) return;
  remove(path);
  mkdirSync(path, { recursive: true });
}
