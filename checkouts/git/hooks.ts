import { copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isFile, listDirectory, statOf, walk } from '../../system/disk/files.ts';
import { isInside, movePath, realPath } from '../../system/disk/paths.ts';
import type { RepoInfo } from '../../system/git/repo.ts';
import { findProgram } from '../../system/process/find.ts';

export const HOOK_FOLDERS = ['hooks', 'shared-hooks', 'linked-hooks'];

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

/** Makes the hooks folders in a clone's git folder anew. Gives the folders of the person's that they call into. */
export function installHooks(origin: RepoInfo, clone: RepoInfo, hooksPath: string | null): string[] {
  for (const name of HOOK_FOLDERS) rmSync(join(clone.gitDir, name), { recursive: true, force: true });
  const [theirs, own] = [join(origin.commonDir, 'hooks'), join(clone.gitDir, 'hooks')];
  mkdirSync(own);
  const called = (walk(theirs) ?? [])
    .filter((file) => !file.endsWith('.sample'))
    .flatMap((file) => copyHook(origin, clone, file, movePath(file, theirs, own)));
  const folder = hooksFolder(origin, clone, hooksPath);
  if (hooksPath === null || folder !== join(clone.gitDir, 'shared-hooks')) return called;
  mkdirSync(folder);
  const shared = listDirectory(hooksPath).filter((name) => findProgram(join(hooksPath, name)));
  for (const name of shared) writeCaller(join(hooksPath, name), join(folder, name));
  return shared.length > 0 ? [...called, hooksPath] : called;
}

/** Copies one file of a hooks folder. No copy is a link through which an installer could write to a file of the person's. */
export function copyHook(origin: RepoInfo, clone: RepoInfo, from: string, to: string): string[] {
  mkdirSync(dirname(to), { recursive: true });
  rmSync(to, { recursive: true, force: true });
  const target = realPath(from);
  const isLink = statOf(from)?.isSymbolicLink();
  const inClone = movePath(target, origin.root, clone.root);
  if (isLink && isInTree(origin, target) && existsSync(inClone)) symlinkSync(relative(dirname(to), inClone), to);
  else if (isLink && !isInside(origin.root, target) && findProgram(target)) {
    // Called through a link of the same name and depth, it finds its event and the clone's root in `$0`.
    const link = join(clone.gitDir, 'linked-hooks', basename(from));
    mkdirSync(dirname(link), { recursive: true });
    rmSync(link, { force: true });
    symlinkSync(target, link);
    writeCaller(link, to);
    return [dirname(target)];
  } else if (isFile(from)) copyFileSync(from, to);
  return [];
}

/** A hook outside the repository runs where it is, since it may load the files around it. */
function writeCaller(hook: string, file: string): void {
  writeFileSync(file, `#!/bin/sh\nexec '${hook.replaceAll("'", "'\\''")}' "$@"\n`, { mode: 0o755 });
}
