import { renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Task } from '../../core/task.ts';
import { SOURCE } from '../../project/file-kinds.ts';
import { isFile, wasWrittenSince } from '../../system/disk/files.ts';
import { TEMPORARY_SUFFIX } from '../../system/disk/write.ts';
import { cacheFolderOf, reasonToWithhold } from '../../system/git/withheld.ts';
import type { Workspace } from '../../system/workspace.ts';

// Source that an agent writes where git ignores it is in no commit, so no check may pass because of it.

const OUTPUT_FOLDER =
  /(^|\/)(_?build|dist|out|target|bin|obj|coverage|htmlcov|vendor|deps|v?env|gen|generated|tmp|\.[^/]+)\//;
export const MAX_IGNORED_FILES = 200;

/** The ignored files and folders that could be, or hold, source. A folder ends in a slash. */
export async function listIgnored({ tree }: Workspace, earlier: string[] | null = null): Promise<string[]> {
  return (earlier ?? (await tree.ignored())).filter(couldBeSource);
}

function couldBeSource(path: string): boolean {
  return (path.endsWith('/') || SOURCE.test(path)) && !OUTPUT_FOLDER.test(path) && !cacheFolderOf(path);
}

/**
 * The source that a call has added among the ignored files. A folder of more than 200 files is taken to be a tool's.
 */
export async function findNewIgnored(
  { repo, tree }: Workspace,
  before: { ignored: readonly string[]; at: number },
  after: readonly string[],
): Promise<string[]> {
  const known = new Set(before.ignored);
  // The list may be from the call before, and what a check or a person has made since is not the agent's.
  const isNew = (path: string): boolean => !known.has(path) && wasWrittenSince(join(repo.info.root, path), before.at);
  const found: string[] = [];
  for (const path of after.filter(isNew).slice(0, MAX_IGNORED_FILES)) {
    const files = path.endsWith('/') ? await tree.ignored(path) : [path];
    if (files.length <= MAX_IGNORED_FILES) found.push(...files.filter(couldBeSource));
  }
  return found;
}

const stemOf = (path: string): string => basename(path).replace(/(_pb2?\w*)?\..*/, '');

/**
 * Which of the ignored files that agents wrote are hidden from the checks. `lib/cli.js` is not, if `src/cli.ts` is
 * tracked: it is taken to be built from it.
 */
export async function findIgnoredWork(
  { repo }: Workspace,
  written: readonly string[],
  task: Task,
  tree: string,
): Promise<string[]> {
  const absolute = (path: string): string => join(repo.info.root, path);
  const present = written.filter((path) => isFile(absolute(path)) && !reasonToWithhold(absolute(path)));
  const asked = /git-?ignore|check-ignore|\bignored\b/i.test(`${task.title} ${task.description} ${task.validation}`);
  if (asked || present.length === 0) return [];
  const committed = await repo.paths(tree);
  const stems = new Set(committed.map(stemOf));
  return present.filter((path) => !stems.has(stemOf(path)));
}

/** Renames the files out of the way while `work` runs. After a crash, calling this again brings them back. */
export async function withoutFiles<T>(
  { repo }: Workspace,
  paths: readonly string[],
  work: () => Promise<T>,
): Promise<T> {
  const pairs = paths
    .map((path) => join(repo.info.root, path))
    .map((file) => ({ file, aside: `${file}${TEMPORARY_SUFFIX}` }));
  for (const { file, aside } of pairs) if (isFile(file) && !isFile(aside)) renameSync(file, aside);
  try {
    return await work();
  } finally {
    for (const { file, aside } of pairs) if (isFile(aside)) renameSync(aside, file);
  }
}
