import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { TEMPORARY_SUFFIX } from '../disk/temporary.ts';
import { orNull, splitZero } from './git.ts';
import { isWholeIndex } from './index-file.ts';
import { copyUnmarked } from './marks.ts';
import type { Repo } from './repo.ts';
import { cacheFolderOf, reasonToWithhold, TOO_LARGE } from './withheld.ts';

/** With `autoRefreshIndex`, a file that was only touched is not listed. */
const CHANGED_FILES = [
  ...['-c', 'diff.autoRefreshIndex=true', 'diff', '-z', '--name-only'],
  ...['--no-renames', '--ignore-submodules=dirty', '-O/dev/null'],
];

export interface CaptureRules {
  /** Paths that are no part of the work. They stay as they are in the commit that the capture starts from. */
  skips(path: string): boolean;
  /** The user has asked for this path to be committed, whatever it looks like. */
  allows(path: string): boolean;
}

export interface Captured {
  tree: string;
  /** New files that git must not store, for their name, kind or size. */
  withheld: { path: string; why: string }[];
  /** Folders of dependencies and caches that git does not ignore. They are left out too. */
  caches: string[];
}

/** The engine captures through an index of its own, so nothing that an agent stages or hides changes what it sees. */
export function ownIndexOf(folder: string): string {
  return join(folder, 'index');
}

/** Stores a working tree's files, as changes to the commit `from`. `folder` is for the engine's index. */
export async function capture(
  { repo, folder }: { repo: Repo; folder: string },
  from: string,
  { skips, allows }: CaptureRules,
): Promise<Captured> {
  const index = ownIndexOf(folder);
  const git = (args: readonly string[], input?: string): Promise<string> =>
    repo.git(args, { env: { GIT_INDEX_FILE: index }, input });
  mkdirSync(folder, { recursive: true });
  if (!isWholeIndex(index)) await copyUnmarked(repo, index);
  const isAtStart =
    (await orNull(git(['diff-index', '--cached', '--quiet', '--ignore-submodules=none', from, '--']))) !== null;
  if (!isAtStart) await git(['read-tree', '--reset', from]);
  const [changed, added] = await Promise.all([
    git(CHANGED_FILES).then(splitZero),
    git(['ls-files', '-z', '--others', '--exclude-standard']).then(splitZero),
  ]);

  // Tracked paths go first, so that a file which became a folder is removed before the folder's files are added.
  const paths = changed.filter((path) => !skips(path));
  const withheld: Captured['withheld'] = [];
  const caches = new Set<string>();
  for (const entry of added) {
    const path = entry.replace(/\/$/, '');
    if (skips(path) || path.endsWith(TEMPORARY_SUFFIX)) continue;
    const isAllowed = path === entry && allows(path);
    const cache = !isAllowed && cacheFolderOf(entry);
    const why = !isAllowed && !cache && reasonToWithhold(join(repo.info.root, path));
    if (cache) caches.add(`${path.split(`${cache}/`)[0]}${cache}`);
    else if (why && !(why === TOO_LARGE && (await goesToLfs(repo, path)))) withheld.push({ path, why });
    else paths.push(path);
  }
  if (paths.length > 0)
    await git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], `${paths.join('\0')}\0`);
  return { tree: await git(['write-tree']), withheld, caches: [...caches] };
}

/** Of such a file, a commit holds only a pointer. Where LFS is not set up, git ignores the attribute. */
async function goesToLfs(repo: Repo, path: string): Promise<boolean> {
  const [, , filter] = splitZero(await repo.git(['check-attr', '-z', 'filter', '--', path]));
  return (
    filter === 'lfs' &&
    (await orNull(repo.git(['config', '--get-regexp', '^filter\\.lfs\\.(clean|process)$']))) !== null
  );
}
