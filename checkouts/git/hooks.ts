import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isFile, listDirectory, statOf, walk } from '../../system/disk/files.ts';
import { isInside, movePath, realPath } from '../../system/disk/paths.ts';
import type { RepoInfo } from '../../system/git/repo.ts';
import { findProgram } from '../../system/process/find.ts';

/** Where a clone's hooks are, given the person's `core.hooksPath`. It is never a folder of the person's. */
export function hooksFolder(origin: RepoInfo, clone: RepoInfo, hooksPath: string | null): string {
  if (hooksPath === null || hooksPath === join(origin.commonDir, 'hooks')) return join(clone.gitDir, 'hooks');
  if (isInTree(origin, hooksPath)) return movePath(hooksPath, origin.root, clone.root);
  // Not `hooks`, since a hook that all repositories share often goes on to call the one there.
  return join(clone.gitDir, 'shared-hooks');
}

export function isInTree({ root }: RepoInfo, path: string): boolean {
  return isInside(root, path) && !isInside(join(root, '.git'), path);
}

/** Fills the hooks folders in a clone's git folder, which must not exist. Gives the folders of the person's that they call into. */
export function installHooks(origin: RepoInfo, clone: RepoInfo, hooksPath: string | null): string[] {
  const own = join(origin.commonDir, 'hooks');
  mkdirSync(join(clone.gitDir, 'hooks'));
  const called = (walk(own) ?? [])
    .filter((file) => !file.endsWith('.sample'))
    .flatMap((file) => copyHook(origin, clone, file, movePath(file, own, join(clone.gitDir, 'hooks'))));
  const folder = hooksFolder(origin, clone, hooksPath);
  if (hooksPath === null || folder !== join(clone.gitDir, 'shared-hooks')) return called;
  mkdirSync(folder);
  const shared = listDirectory(hooksPath).filter((name) => findProgram(join(hooksPath, name)));
  return [...called, ...shared.map((name) => writeCaller(join(hooksPath, name), join(folder, name)))];
}

/** Copies one file of a hooks folder. No copy is a link through which an installer could write to a file of the person's. */
export function copyHook(origin: RepoInfo, clone: RepoInfo, from: string, to: string): string[] {
  mkdirSync(dirname(to), { recursive: true });
  rmSync(to, { recursive: true, force: true });
  const target = realPath(from);
  const isLink = statOf(from)?.isSymbolicLink();
  if (isLink && isInTree(origin, target))
    symlinkSync(relative(dirname(to), movePath(target, origin.root, clone.root)), to);
  else if (isLink && dirname(target) !== realPath(dirname(from)) && findProgram(target)) return [writeCaller(from, to)];
  else if (isFile(from)) copyFileSync(from, to);
  return [];
}

/** A hook outside the repository runs where it is, since it may load the files around it. Gives its folder. */
function writeCaller(hook: string, file: string): string {
  writeFileSync(file, `#!/bin/sh\nexec '${hook.replaceAll("'", "'\\''")}' "$@"\n`, { mode: 0o755 });
  return dirname(hook);
}
