import { join, resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { listSome, oneLine } from '../core/text.ts';
import { savedCopies } from '../store/copies.ts';
import { ralphHome } from '../store/home.ts';
import { isDirectory } from '../system/disk/files.ts';
import { isInside, realPath } from '../system/disk/paths.ts';
import { Overwriter } from '../system/overwriter.ts';
import type { SavedCopy } from '../system/saved.ts';
import { type RunRef, requireLocal } from './runs.ts';
import { workflowIdOf } from './status.ts';

/** A copy that the engine made before it overwrote or deleted files. */
export interface SavedEntry {
  id: string;
  run: string;
  /** Relative to `root`. */
  paths: string[];
  why: string;
  /** The folder that `restore` writes to. */
  root: string;
  time: string;
}

/** The files of a checkout that is gone go to the repository that it was made from. */
function rootOfCopy({ root, fallbackRoot }: SavedCopy): string {
  return isDirectory(root) ? root : fallbackRoot;
}

function entryOf(copy: SavedCopy): SavedEntry {
  const { id, run, files, why, at } = copy;
  return {
    id,
    run,
    paths: files.map(({ path }) => path),
    why,
    root: rootOfCopy(copy),
    time: new Date(at).toISOString(),
  };
}

/** The saved copies of a run, or without one of every run in the current repository. Oldest first. They outlast `clean`. */
export function saved(run?: RunRef | string): SavedEntry[] {
  const copies = savedCopies(ralphHome()).list();
  if (run === undefined) {
    const here = realPath(process.cwd());
    return copies.filter(({ root, fallbackRoot }) => isInside(root, here) || isInside(fallbackRoot, here)).map(entryOf);
  }
  const own = copies.filter((copy) => [copy.run, copy.key].includes(workflowIdOf(run)));
  if (own.length > 0) return own.map(entryOf);
  const { key } = requireLocal(run).definition;
  return copies.filter((copy) => copy.key === key).map(entryOf);
}

export function requireCopy(id: string): SavedCopy {
  const copy = savedCopies(ralphHome()).find(id.trim().toLowerCase());
  if (copy) return copy;
  throw new UsageError(`There is no saved copy "${oneLine(id, 40)}". \`ralph saved\` lists them.`);
}

/**
 * Brings a copy back, or the files and folders of it that `paths` name, from the current folder or from the root.
 * What that replaces is saved first, as `replaced`.
 */
export function restore(
  id: string,
  paths: readonly string[] = [],
): { root: string; restored: string[]; replaced: SavedEntry | null } {
  const copy = requireCopy(id);
  const root = rootOfCopy(copy);
  if (!isDirectory(root))
    throw new UsageError(
      `The copy ${copy.id} belongs in ${root}, which is gone. Make that folder again, then restore.`,
    );
  const under = (absolute: string): SavedCopy['files'] =>
    copy.files.filter(({ path }) => isInside(absolute, join(root, path)));
  const chosen = paths.flatMap((path) => {
    const files = [resolve(path), resolve(root, path)].map(under).find((found) => found.length > 0);
    if (files) return files;
    throw new UsageError(
      `The copy ${copy.id} has no ${oneLine(path)}. It has ${listSome(copy.files.map((file) => file.path))}.`,
    );
  });
  const files = paths.length > 0 ? [...new Set(chosen)] : copy.files;
  const overwriter = new Overwriter({
    copies: savedCopies(ralphHome()),
    run: copy.run,
    key: copy.key,
    root,
    fallbackRoot: copy.fallbackRoot,
    announce: () => undefined,
  });
  const replaced = overwriter.restore(copy, files, { why: `\`ralph restore ${copy.id}\` replaced it` });
  return { root, restored: files.map(({ path }) => path), replaced: replaced && entryOf(replaced) };
}
