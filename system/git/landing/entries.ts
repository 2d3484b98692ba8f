import { createHash } from 'node:crypto';
import { mkdirSync, readlinkSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readRange, statOf } from '../../disk/files.ts';
import { splitZero } from '../git.ts';
import type { GitEntry, Repo } from '../repo.ts';

export interface Entry {
  path: string;
  entry: GitEntry;
}

export interface Indexed {
  entry: GitEntry;
  /** The options of `update-index` that mark it, such as `--skip-worktree`. */
  marks: string[];
}

/** Git compares each path on its command line with each in the index, so beyond this the whole index is quicker. */
const MOST_NAMED = 200;
const CHUNK = 16 * 1024 * 1024;

/** What the person's index has at these paths. A conflict's entry equals no other. */
export async function readIndex(repo: Repo, paths: readonly string[]): Promise<Map<string, Indexed>> {
  const wanted = new Set(paths);
  const found = new Map<string, Indexed>();
  const listed = await repo.git(['ls-files', '-z', '-s', '-v', '--', ...(paths.length > MOST_NAMED ? [] : paths)]);
  for (const line of splitZero(listed)) {
    const [, tag = '', entry = '', stage, path = ''] = /^(.) (\d+ \w+) (\d)\t(.*)$/s.exec(line) ?? [];
    if (!wanted.has(path)) continue;
    const marks = [
      ...(/s/i.test(tag) ? ['--skip-worktree'] : []),
      ...(/[a-z]/.test(tag) ? ['--assume-unchanged'] : []),
    ];
    found.set(path, { entry: stage === '0' ? entry : 'conflict', marks });
  }
  return found;
}

export async function setEntries(
  repo: Repo,
  index: string,
  entries: readonly Entry[],
  idLength: number,
): Promise<void> {
  const removalsFirst = [...entries.filter(({ entry }) => !entry), ...entries.filter(({ entry }) => entry)];
  const input = removalsFirst.map(({ path, entry }) => `${entry ?? `0 ${'0'.repeat(idLength)}`}\t${path}\0`).join('');
  await repo.git(['update-index', '-z', '--index-info'], { env: { GIT_INDEX_FILE: index }, input });
}

/** Makes an index of only these files, and gives the environment in which git uses it. */
export async function indexOf(repo: Repo, files: readonly Entry[], index: string): Promise<NodeJS.ProcessEnv> {
  mkdirSync(dirname(index), { recursive: true });
  rmSync(index, { force: true });
  const env = { GIT_INDEX_FILE: index };
  const input = files.map(({ path, entry }) => `${entry}\t${path}\0`).join('');
  await repo.git([...PLAIN_INDEX, 'update-index', '-z', '--index-info'], { env, input });
  return env;
}

export const PLAIN_INDEX = ['-c', 'core.splitIndex=false', '-c', 'core.sparseCheckout=false'];

/** Writes files into a folder as git would write them into the person's, through its filters and line endings. */
export async function exportFiles(repo: Repo, files: readonly Entry[], folder: string): Promise<void> {
  if (files.length === 0) return;
  const env = await indexOf(repo, files, `${folder}.index`);
  await repo.git([...PLAIN_INDEX, 'checkout-index', '--all', '--force', `--prefix=${folder}/`], { env });
}

/** The nearest thing above a path that is there and is no folder. */
export function fileAbove(root: string, path: string): string | null {
  for (let end = path.indexOf('/'); end > 0; end = path.indexOf('/', end + 1))
    if (statOf(join(root, path.slice(0, end)))?.isDirectory() === false) return path.slice(0, end);
  return null;
}

/** Identifies what is at a path by its kind and bytes. Null for nothing, for a folder, and for what is behind a link. */
export function contentAt(root: string, path: string): string | null {
  const file = join(root, path);
  const stat = fileAbove(root, path) ? null : statOf(file);
  if (!stat || stat.isDirectory()) return null;
  if (stat.isSymbolicLink()) return `link ${readlinkSync(file)}`;
  const hash = createHash('sha1');
  for (let start = 0; start < stat.size; start += CHUNK) hash.update(readRange(file, start, CHUNK));
  return `${stat.isFile() ? 'file' : 'special'} ${hash.digest('hex')}`;
}
