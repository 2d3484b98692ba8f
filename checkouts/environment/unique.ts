import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { listDirectory, readBytes, sizeOf, statOf, walk } from '../../system/disk/files.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import { copyIndex } from '../../system/git/index-file.ts';
import { cacheFolderOf } from '../../system/git/withheld.ts';
import type { Clone } from '../clone.ts';
import { kindOf } from '../copying/listing.ts';
import { type Pair, submoduleOf } from '../git/folder.ts';
import { ownIgnored } from './own.ts';

const CACHE = /^\.([\w-]*cache|turbo|nuxt|svelte-kit|nyc_output|coverage|DS_Store)$/;

/** What would be lost with a clone. */
export interface Unique {
  /** Files whose content is neither in a given commit nor in the person's folder, from the root. */
  files: string[];
  /** The last commit of each branch or stash that was made there, also in a submodule. */
  commits: { pair: Pair; sha: string }[];
}

/** `kept` is a commit that outlives the clone. Dependencies, caches and build output do not count. */
export async function uniqueIn(clone: Clone, kept: string): Promise<Unique> {
  const [theirs, own] = [clone.project.repo.info, clone.repo.info];
  const { changed, commits } = existsSync(theirs.gitDir)
    ? await changesOf(clone, kept)
    : { changed: listDirectory(own.root).filter((name) => name !== '.git'), commits: [] };
  const withheld = new Set(clone.project.withheld);
  const files = changed
    .map((path) => join(own.root, path))
    .flatMap((path) => (statOf(path)?.isDirectory() ? (walk(path) ?? []) : path))
    .map((path) => relative(own.root, path))
    .filter((path) => !isUnder(withheld, path) && !cacheFolderOf(path))
    .filter((path) => differs(join(own.root, path), join(theirs.root, path)));
  return { files: [...new Set(files)], commits };
}

async function changesOf(clone: Clone, kept: string): Promise<{ changed: string[]; commits: Unique['commits'] }> {
  await clone.repair();
  const commits: Unique['commits'] = [];
  const look = async (pair: Pair, since: string): Promise<string[]> => {
    const { origin, clone: repo } = pair;
    const tips = [await repo.git(['rev-list', '--no-walk', '--all']), await repo.git(['stash', 'list', '--format=%H'])];
    const input = `${[...new Set(tips.join('\n').split('\n'))].join('\n')}\n`;
    for (const [, sha = ''] of (await origin.git(['cat-file', '--batch-check'], { input })).matchAll(/(\w+) missing/g))
      commits.push({ pair, sha });
    // The clone's own index may be at another commit.
    const call = { env: { GIT_INDEX_FILE: join(clone.folder, 'unique-index') } };
    copyIndex(repo.index, call.env.GIT_INDEX_FILE);
    await repo.git(['read-tree', '--reset', since], call);
    await orNull(repo.git(['update-index', '-q', '--refresh'], call));
    const diff = await repo.git(['diff-files', '-z', '--ignore-submodules=none'], call);
    const changed = splitZero(await repo.git(['ls-files', '-z', '--others', '--exclude-standard'], call));
    for (const [, mode, id = '', path = ''] of diff.matchAll(/:(\d+) \d+ (\w+) \w+ \w+\0([^\0]+)\0/g)) {
      const submodule = mode === '160000' && (await submoduleOf(pair, path));
      const inside = submodule && (await orNull(look(submodule, id)));
      changed.push(...(inside ? inside.map((one) => join(path, one)) : [path]));
    }
    return changed;
  };
  const ignored = (await ownIgnored(clone)).filter((path) => !isMadeAgain(clone.repo.info.root, path));
  return { changed: [...(await look(clone.pair, kept)), ...ignored, ...clone.replacedLinks], commits };
}

function isMadeAgain(root: string, path: string): boolean {
  if (path === '.') return false;
  return kindOf(join(root, path)) !== 'plain' || CACHE.test(basename(path)) || isMadeAgain(root, dirname(path));
}

function differs(own: string, theirs: string): boolean {
  const stat = statOf(own);
  // The engine points a copied link at the clone's own file.
  if (stat?.isSymbolicLink()) return !statOf(theirs)?.isSymbolicLink();
  if (!stat?.isFile()) return false;
  // Node reads no file above 2 GiB at once.
  return stat.size !== sizeOf(theirs) || stat.size >= 2 ** 31 || !readBytes(theirs)?.equals(readFileSync(own));
}
