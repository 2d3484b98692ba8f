import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { listSome, oneLine } from '../core/text.ts';
import { pathsOutsideWork } from '../store/checkout.ts';
import { type RunDefinition, trackerFiles } from '../store/definition.ts';
import { type Facts, loadFacts } from '../store/facts.ts';
import { inputFiles, recordFiles } from '../store/files.ts';
import type { StoredRun } from '../store/runs.ts';
import { isFile } from '../system/disk/files.ts';
import { unlessDamaged } from '../system/disk/json.ts';
import { isInside } from '../system/disk/paths.ts';
import { TEMPORARY_SUFFIX } from '../system/disk/temporary.ts';
import { splitZero } from '../system/git/git.ts';
import { Repo } from '../system/git/repo.ts';
import { cacheFolderOf, reasonToWithhold } from '../system/git/withheld.ts';

/** The refusal to start in a tree with a person's uncommitted changes. */
export class UncommittedChangesError extends UsageError {}

export interface UncommittedChanges {
  /** Changed paths that are no part of the run's work, and that it must leave alone. */
  foreign: string[];
  /** Unfinished work that the last run left, and that this one takes over. */
  adopted: Pick<Facts, 'touched' | 'current'>;
}

/** Classifies the uncommitted changes, and refuses those that could be mistaken for an agent's work. */
export async function classifyUncommitted(
  definition: RunDefinition,
  last: StoredRun | null,
): Promise<UncommittedChanges> {
  const repo = new Repo(definition.repo);
  const { build } = definition.job;
  const status = await repo.git([
    '--no-optional-locks',
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=all',
    '--ignore-submodules=none',
  ]);
  const plans = [build?.file, ...(build?.components ?? []).map(({ plan }) => plan)].filter(
    (path) => typeof path === 'string',
  );
  const expected = [
    ...pathsOutsideWork(definition),
    ...inputFiles(definition.files),
    ...plans,
    ...trackerFiles(definition),
  ];
  const lastRecords = last ? [...recordFiles(last.definition.files), ...last.definition.files.stop] : [];
  const left = last && !build ? unlessDamaged(() => loadFacts(last.home, last.definition)) : null;
  const found: UncommittedChanges = { foreign: [], adopted: { touched: {}, current: left?.current ?? null } };
  const refused: string[] = [];
  for (const entry of splitZero(status)) {
    const path = entry.slice(3);
    const absolute = join(repo.info.root, path);
    const isNew = entry.startsWith('??');
    const isStaged = !isNew && entry[0] !== ' ';
    const touched = left && Object.hasOwn(left.touched, path) ? left.touched[path] : undefined;
    if (expected.some((one) => isInside(one, absolute)) || path.endsWith(TEMPORARY_SUFFIX)) continue;
    if (isNew && (cacheFolderOf(path) || reasonToWithhold(absolute))) continue;
    if (touched && !isStaged && (await fileMatches(repo, path, touched.after))) found.adopted.touched[path] = touched;
    else if (!isStaged && (lastRecords.includes(absolute) || !isInside(definition.workdir, absolute)))
      found.foreign.push(absolute);
    else refused.push(oneLine(path));
  }
  if (refused.length === 0) return found;
  throw new UncommittedChangesError(
    `The tree has uncommitted changes: ${listSome(refused)}.\nCommit or stash them, or use --worktree to work beside them.`,
  );
}

async function fileMatches(repo: Repo, path: string, entry: string | null): Promise<boolean> {
  if (!isFile(join(repo.info.root, path))) return entry === null;
  return entry?.endsWith(await repo.git(['hash-object', '--', path])) ?? false;
}
