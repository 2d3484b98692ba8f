import { chmodSync, mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { codeOf, UsageError } from '../core/errors.ts';
import { statOf } from '../system/disk/files.ts';
import { isInside, movePath, realPath } from '../system/disk/paths.ts';

/** How many of the folders above the repository a clone has its own copy of. */
const PARENTS = 2;
const FIX = 'Set RALPH_CHECKOUTS to a folder of your own outside the repository.';

/**
 * Makes the folder for a repository's clones. It avoids dot folders, under which some web servers serve nothing, and
 * folders that others can write to, since tools load packages and settings from the folders above a project.
 */
export function makePoolFolder(home: string, root: string): string {
  const asked = process.env.RALPH_CHECKOUTS;
  const [inState, inHome] = usualPools(home);
  const isPlain = !inState.includes('/.') && !isUnderSharedFolder(home);
  const pool = (asked ? [resolve(asked)] : isPlain ? [inState, inHome] : [inHome, inState])
    .map(realPath)
    .find((folder) => !isInside(root, folder));
  if (!pool) throw new UsageError(`The engine's checkouts would lie inside ${root}. ${FIX}`);
  try {
    mkdirSync(pool, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new UsageError(`${pool} cannot be made for the engine's checkouts (${codeOf(error)}). ${FIX}`);
  }
  const { uid, mode } = statSync(pool);
  if (uid !== process.getuid?.() || mode & 0o1000)
    throw new UsageError(`Other users could read and change checkouts in ${pool}. ${FIX}`);
  if (mode & 0o077) chmodSync(pool, 0o700);
  return pool;
}

export function usualPools(home: string): [inState: string, inHome: string] {
  return [join(home, 'checkouts'), join(homedir(), 'ralph-checkouts')];
}

function isUnderSharedFolder(path: string): boolean {
  const { mode = 0, gid } = statOf(path) ?? {};
  const isShared = (mode & 0o002) !== 0 || ((mode & 0o020) !== 0 && gid !== process.getgid?.());
  return isShared || (path !== dirname(path) && isUnderSharedFolder(dirname(path)));
}

/** Whether a link has taken the place of a clone or of a folder above it. Writing there could reach the person's files. */
export function leadsOut(slot: string, root: string): boolean {
  return realPath(root) !== movePath(root, slot, realPath(slot));
}

/** Where a clone lies in its slot. Its parent folders are named as the repository's, so that `../../src/lib` can be put there. */
export function rootIn(slot: string, root: string): string {
  const names = [...Array<string>(PARENTS + 1).fill('_'), ...root.split('/').filter(Boolean)].slice(-PARENTS - 1);
  return join(slot, ...names.map((name) => name.replace(/^\./, '_')));
}
