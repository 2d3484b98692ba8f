import { existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { listSome } from '../core/text.ts';
import { overwriterFor } from '../store/copies.ts';
import { branchOf, loopsOf, type RunDefinition } from '../store/definition.ts';
import { loadFacts } from '../store/facts.ts';
import { recordFiles } from '../store/files.ts';
import { runDirectory } from '../store/home.ts';
import { isDirectory, listDirectory, readBytes, sizeOf, statOf } from '../system/disk/files.ts';
import { orNull } from '../system/git/git.ts';
import { findRepo, Repo } from '../system/git/repo.ts';
import { cacheFolderOf, OUTPUT_FOLDER, smallFilesIn } from '../system/git/withheld.ts';
import { deleteRefs, forgetWorktree } from '../system/git/worktree.ts';

// Removes the worktrees and branches that the engine made, without losing what exists only there.

function worktreesOf(home: string, definition: RunDefinition): string[] {
  const parent = join(runDirectory(home, definition.key), 'worktrees');
  const own = definition.repo.kind === 'worktree' ? [definition.repo.root] : [];
  return [...listDirectory(parent).map((name) => join(parent, name)), ...own].filter(isDirectory);
}

/**
 * The paths in a worktree whose content is in no commit, and not in the person's folder either. Of the ignored files,
 * the small ones count, unless they are build output. If git cannot open the worktree, everything counts.
 */
async function uniquePaths(
  definition: RunDefinition,
  directory: string,
): Promise<{ unignored: string[]; ignored: string[] }> {
  const { originRepo, files } = definition;
  // A build's worktrees have copies of its plans and records, which the build gathers.
  const copies = definition.job.build && directory !== definition.repo.root ? recordsOf(definition) : new Set<string>();
  const info = existsSync(join(directory, '.git')) ? await findRepo(directory) : null;
  const [uncommitted, ignored] = (info &&
    (await orNull(Promise.all([new Repo(info).uncommitted(), new Repo(info).ignored()])))) ?? [
    listDirectory(directory)
      .filter((name) => name !== '.git')
      .map((name) => (isDirectory(join(directory, name)) ? `${name}/` : name)),
    [],
  ];
  const isUnique = (path: string): boolean => {
    const own = join(directory, path);
    if (!statOf(own) || cacheFolderOf(path) || copies.has(path)) return false;
    const original = readBytes(join(originRepo.root, path));
    return !original || original.length !== sizeOf(own) || !readBytes(own)?.equals(original);
  };
  const isEngines = (path: string): boolean => path.split('/').includes(basename(files.scratch));
  return {
    unignored: uncommitted.filter(isUnique),
    ignored: smallFilesIn(directory, ignored).filter(
      (path) => !OUTPUT_FOLDER.test(path) && !isEngines(path) && isUnique(path),
    ),
  };
}

/** Deletes a worktree of a run, after saving what exists only there. */
export async function removeWorktree(
  home: string,
  definition: RunDefinition,
  directory: string,
  announce: (text: string) => void,
): Promise<void> {
  const { unignored, ignored } = await uniquePaths(definition, directory);
  const why = `it was in no commit when the worktree ${basename(directory)} was removed`;
  overwriterFor(home, definition, directory, announce).removeRoot([...unignored, ...ignored], { why });
  if (existsSync(definition.originRepo.gitDir)) await forgetWorktree(new Repo(definition.originRepo), directory);
}

/** Removes every worktree of a run, and the branches of a build that are merged. Gives the branches that are left. */
export async function removeWorktrees(
  home: string,
  definition: RunDefinition,
  announce: (text: string) => void,
): Promise<string[]> {
  for (const directory of worktreesOf(home, definition)) await removeWorktree(home, definition, directory, announce);
  return existsSync(definition.originRepo.gitDir) ? deleteMergedBranches(definition) : [];
}

/** At the end of a run that is done. A worktree with work that no commit holds stays. Gives lines for the closing summary. */
export async function removeFinishedWorktrees(
  home: string,
  definition: RunDefinition,
  announce: (text: string) => void,
): Promise<string[]> {
  const ignoredWork = [definition, ...loopsOf(home, definition.key)].map((loop) => ({
    root: loop.repo.root,
    paths: loadFacts(home, loop).ignored,
  }));
  const kept: string[] = [];
  for (const directory of worktreesOf(home, definition)) {
    const { unignored } = await uniquePaths(definition, directory);
    const work = [...unignored, ...ignoredWork.flatMap(({ root, paths }) => (root === directory ? paths : []))];
    if (work.length > 0) kept.push(`Kept the worktree ${directory}, since no commit holds ${listSome(work)}`);
    else await removeWorktree(home, definition, directory, announce);
  }
  const branches = kept.length > 0 ? [] : await deleteMergedBranches(definition);
  return [...kept, ...branches.map((branch) => `Kept the branch ${branch}, which has commits that were not merged`)];
}

function recordsOf({ files, repo, job }: RunDefinition): Set<string> {
  const plans = (job.build?.components ?? []).flatMap(({ plan }) => plan ?? []);
  return new Set([...recordFiles(files), ...plans].map((path) => relative(repo.root, path)));
}

/** Deletes those of a build's branches that the run's own branch contains, and gives the others. */
async function deleteMergedBranches(definition: RunDefinition): Promise<string[]> {
  if (!definition.job.build) return [];
  const repo = new Repo(definition.originRepo);
  const listed = async (...filter: string[]): Promise<string[]> => {
    const pattern = `refs/heads/${branchOf(definition, '*')}`;
    return (
      (await orNull(
        repo.git(['for-each-ref', '--format=%(refname)', ...filter, pattern], { env: { GIT_LITERAL_PATHSPECS: '0' } }),
      )) ?? ''
    )
      .split('\n')
      .filter(Boolean);
  };
  const current = (await repo.head()).ref;
  await deleteRefs(
    repo,
    (await listed('--merged', definition.start.ref ?? 'HEAD')).filter((ref) => ref !== current),
  );
  return (await listed()).map((ref) => ref.replace('refs/heads/', ''));
}
