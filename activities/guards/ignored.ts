import { renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import type { Task } from '../../core/task.ts';
import { SOURCE } from '../../project/file-kinds.ts';
import { isFile, wasWrittenSince } from '../../system/disk/files.ts';
import { TEMPORARY_SUFFIX } from '../../system/disk/write.ts';
import { splitZero } from '../../system/git/git.ts';
import { cacheFolderOf, reasonToWithhold } from '../../system/git/withheld.ts';
import type { Stage } from '../step/step.ts';

// Source that an agent writes where git ignores it is in no commit, so no check may pass because of it.

const OUTPUT_FOLDER =
  /(^|\/)(_?build|dist|out|target|bin|obj|coverage|htmlcov|vendor|deps|v?env|gen|generated|tmp|\.[^/]+)\//;
const MOST_FILES = 200;

/** The ignored files and folders that could be, or hold, source. A folder ends in a slash. */
export async function listIgnored({ run }: Stage, earlier: string[] | null = null): Promise<string[]> {
  return (earlier ?? (await run.tree.ignored())).filter(couldBeSource);
}

function couldBeSource(path: string): boolean {
  return (path.endsWith('/') || SOURCE.test(path)) && !OUTPUT_FOLDER.test(path) && !cacheFolderOf(path);
}

/** Notes the source that a call has added among the ignored files. A folder of very many is a tool's. */
export async function noteIgnored(
  { run, facts }: Stage,
  before: { ignored: readonly string[]; at: number },
  after: readonly string[],
): Promise<void> {
  const known = new Set(before.ignored);
  // The list may be from the call before, and what a check or a person has made since is not the agent's.
  const isNew = (path: string): boolean =>
    !known.has(path) && wasWrittenSince(join(run.repo.info.root, path), before.at);
  for (const path of after.filter(isNew).slice(0, MOST_FILES)) {
    const files = path.endsWith('/') ? await run.tree.ignored(path) : [path];
    if (files.length > MOST_FILES) continue;
    facts.ignored = distinct([...facts.ignored, ...files.filter(couldBeSource)]).slice(-MOST_FILES);
  }
}

const stemOf = (path: string): string => basename(path).replace(/(_pb2?\w*)?\..*/, '');

/** Those of the noted files that the checks must do without. One named like a file of the tree is taken to be made from it. */
export async function findIgnoredWork({ run, facts }: Stage, task: Task, tree: string): Promise<string[]> {
  const absolute = (path: string): string => join(run.repo.info.root, path);
  const present = facts.ignored.filter((path) => isFile(absolute(path)) && !reasonToWithhold(absolute(path)));
  const asked = /git-?ignore|check-ignore|\bignored\b/i.test(`${task.title} ${task.description} ${task.validation}`);
  if (asked || present.length === 0) return [];
  const committed = splitZero(await run.repo.git(['ls-tree', '-r', '-z', '--name-only', tree]));
  const stems = new Set(committed.map(stemOf));
  return present.filter((path) => !stems.has(stemOf(path)));
}

/** Does the work while the files have other names. After a crash, doing it again brings them back. */
export async function withoutFiles<T>({ run }: Stage, paths: readonly string[], work: () => Promise<T>): Promise<T> {
  const pairs = paths
    .map((path) => join(run.repo.info.root, path))
    .map((file) => ({ file, aside: `${file}${TEMPORARY_SUFFIX}` }));
  for (const { file, aside } of pairs) if (isFile(file) && !isFile(aside)) renameSync(file, aside);
  try {
    return await work();
  } finally {
    for (const { file, aside } of pairs) if (isFile(aside)) renameSync(aside, file);
  }
}
