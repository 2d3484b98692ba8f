import { mkdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Run } from '../activities/step/run.ts';
import { INTEGRATION } from '../core/build.ts';
import { branchOf, type RunDefinition } from '../store/definition.ts';
import { inputFiles, recordFiles, relocate } from '../store/files.ts';
import { runDirectory } from '../store/home.ts';
import { isDirectory, listDirectory } from '../system/disk/files.ts';
import { isInside } from '../system/disk/paths.ts';
import { orNull } from '../system/git/git.ts';
import { Repo } from '../system/git/repo.ts';
import { addWorktree } from '../system/git/worktree.ts';

/** The same run in a new worktree, which gets the plan and the other inputs as they are now, committed or not. */
export async function moveToWorktree(
  definition: RunDefinition,
  directory: string,
  branch: string,
  start: string,
): Promise<RunDefinition> {
  const { files, repo: from, originRepo } = definition;
  const inputs = inputFiles(files);
  const ignored = (definition.options.copy ?? []).map((path) => resolve(definition.workdir, path));
  const hide =
    files.scenarios && isInside(originRepo.root, files.scenarios) ? new Repo(originRepo).path(files.scenarios) : null;
  const repo = await addWorktree(new Repo(from), {
    directory,
    branch,
    start,
    copy: [...inputs, ...recordFiles(files), ...ignored],
    hide,
  });
  const move = (path: string): string => join(repo.root, path.slice(from.root.length));
  const moved = relocate(files, from.root, repo.root);
  const foreign = [
    ...[...inputs, ...ignored].filter((path) => isInside(from.root, path)).map(move),
    ...(hide ? [join(repo.root, hide)] : []),
  ];
  mkdirSync(move(definition.workdir), { recursive: true });
  return { ...definition, repo, workdir: move(definition.workdir), files: moved, foreign };
}

/** The branches of the build that exist, each with its worktree. */
export function keptBranches(run: Run): string[] {
  const directory = join(run.directory, 'worktrees');
  return listDirectory(directory)
    .filter((name) => isDirectory(join(directory, name)))
    .map((name) => `${branchOf(run.definition, name)} (worktree ${join(directory, name)})`);
}

export async function removeWorkspaces(home: string, definition: RunDefinition): Promise<void> {
  const repo = new Repo(definition.originRepo);
  const directory = join(runDirectory(home, definition.key), 'worktrees');
  const names = listDirectory(directory);
  for (const name of names) await orNull(repo.git(['worktree', 'remove', '--force', '--force', join(directory, name)]));
  rmSync(directory, { recursive: true, force: true });
  const known = [INTEGRATION, ...(definition.job.build?.components ?? []).map(({ name }) => name)];
  await repo.git(['update-ref', '--stdin'], {
    input: known.map((name) => `delete refs/heads/${branchOf(definition, name)}\n`).join(''),
  });
}
