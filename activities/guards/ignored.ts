import { basename, join } from 'node:path';
import { rulesFor } from '../../core/origins.ts';
import type { Task } from '../../core/task.ts';
import { listSome } from '../../core/text.ts';
import { SOURCE } from '../../project/file-kinds.ts';
import { isFile, statOf, wasWrittenSince } from '../../system/disk/files.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { splitZero } from '../../system/git/git.ts';
import { cacheFolderOf, OUTPUT_FOLDER, reasonToWithhold } from '../../system/git/withheld.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';

// Source that an agent writes where git ignores it is in no commit, so no check may pass because of it.

export const MAX_IGNORED_FILES = 200;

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
  isPersons: (path: string) => boolean,
): Promise<string[]> {
  const known = new Set(before.ignored);
  const isNew = (path: string): boolean =>
    !known.has(path) &&
    couldBeSource(path) &&
    wasWrittenSince(join(repo.info.root, path), before.at) &&
    !isPersons(join(repo.info.root, path));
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
  if (asksForIgnoredFiles(task) || present.length === 0) return [];
  const committed = await repo.paths(tree);
  const stems = new Set(committed.map(stemOf));
  return present.filter((path) => !stems.has(stemOf(path)));
}

const ABOUT_IGNORED_FILES =
  /git[- ]?ignore|check-ignore|\bignored (by git|in git|files?|folders?|director(y|ies)|paths?)\b|\bignored `?[\w.-]*(\/|\.\w)/i;

/** Whether the task speaks of files that git ignores. "Hide ignored users" does not. */
export function asksForIgnoredFiles(task: Task): boolean {
  const text = `${task.title} ${task.description} ${task.validation}`;
  return !rulesFor(task).writtenByStranger && ABOUT_IGNORED_FILES.test(text);
}

/**
 * What git ignored when a call began is not the run's, even if the call has changed the ignore rules. The exceptions are
 * the ignored files that agents wrote, and what `--allow-file` names. Ignored paths that the call deleted are reported.
 */
export async function respectEarlierIgnores(
  { run }: Step,
  { repo, tree }: Workspace,
  lists: Record<'before' | 'after' | 'agents', readonly string[]> & {
    since: number;
    isSurelyPersons(path: string): boolean;
  },
): Promise<void> {
  const { root } = repo.info;
  const bare = (path: string): string => path.replace(/\/$/, '');
  const stillIgnored = new Set(lists.after.map(bare));
  const lost = lists.before
    .map(bare)
    .filter((path) => !isUnder(stillIgnored, path) && !lists.isSurelyPersons(join(root, path)));
  const deleted = lost.filter(
    (path) => !statOf(join(root, path)) && !lists.agents.includes(path) && !/__pycache__|_cache$/.test(path),
  );
  if (deleted.length > 0) run.warn(`ignored by git, and deleted during an agent call: ${listSome(deleted)}`);
  const present = lost.filter((path) => statOf(join(root, path)));
  if (present.length === 0) return;
  const visible = splitZero(
    await repo.git(['ls-files', '-z', '--others', '--exclude-standard', '--', ...present.slice(0, 1000)]),
  );
  const wereIgnored = new Set(lists.before);
  // A file that the call has made in a folder that was ignored is its work. Without birth times, it is left alone too.
  const isNew = (path: string): boolean =>
    !wereIgnored.has(path) && (statOf(join(root, path))?.birthtimeMs ?? 0) > lists.since;
  const earlier = visible.filter(
    (path) => !isNew(path) && !lists.agents.includes(path) && !tree.rules.allows(path) && !cacheFolderOf(path),
  );
  if (earlier.length === 0) return;
  run.leaveAlone(earlier.map(bare));
  run.warn(
    `no longer ignored by git since an agent call, and left alone: ${listSome(earlier)}. To commit it, use --allow-file`,
  );
}
