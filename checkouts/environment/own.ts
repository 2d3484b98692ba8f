import { join, relative } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { listDirectory, statOf } from '../../system/disk/files.ts';
import { isUnder } from '../../system/disk/paths.ts';
import type { Clone } from '../clone.ts';
import { ignoredIn, kindOf, outlineOf, stamp } from '../copying/listing.ts';
import { readState } from './state.ts';

// The ignored files that were made in a clone.

/** Like a file's stamp. For dependencies it is their outline. */
export function stampOfAny(path: string): string {
  const stat = statOf(path);
  return stat?.isDirectory() ? outlineOf(path) : stamp(stat);
}

/** The ignored files in a clone, outside its dependencies and caches. Other folders of dependencies are one entry each. */
export async function ignoredFiles(clone: Clone, held: readonly string[]): Promise<string[]> {
  return filesAt(clone, await ignoredIn(clone.repo, clone.project.withheld), held);
}

function filesAt(clone: Clone, ignored: readonly string[], held: readonly string[]): string[] {
  const expand = (path: string): string[] => {
    if (held.includes(path)) return [];
    const kind = kindOf(path);
    if (kind === 'cache' || kind === 'rebuilt') return [];
    if (kind === 'dependencies' || !statOf(path)?.isDirectory()) return [path];
    return listDirectory(path).flatMap((name) => expand(join(path, name)));
  };
  return ignored.flatMap((path) => expand(join(clone.repo.info.root, path)));
}

/**
 * Of the ignored files in the clone, those that are neither as `equip` copied them, nor shared, nor dependencies or caches.
 * Paths are from its root. A folder that holds nothing else is one entry, which ends in a slash.
 */
export async function ownIgnored(clone: Clone): Promise<string[]> {
  const { root } = clone.repo.info;
  const { copies, generated, links, held } = readState(clone);
  const ignored = await ignoredIn(clone.repo, clone.project.withheld);
  const files = filesAt(clone, ignored, held);
  const isGiven = (path: string): boolean =>
    links.includes(path) || [copies[path]?.[1], generated[path]].includes(stampOfAny(path));
  const own = files
    .filter((path) => !isGiven(path) && kindOf(path) !== 'dependencies')
    .map((path) => relative(root, path));
  const others = [...Object.keys(copies), ...Object.keys(generated), ...links, ...held];
  const folders = ignored.filter(
    (path) =>
      statOf(join(root, path))?.isDirectory() && !others.some((one) => `${one}/`.startsWith(`${root}/${path}/`)),
  );
  const whole = new Set(folders);
  return distinct(
    own.map((path) => (isUnder(whole, path) ? `${folders.find((one) => path.startsWith(`${one}/`))}/` : path)),
  );
}
