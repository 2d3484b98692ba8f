import { existsSync, mkdirSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { listSome } from '../core/text.ts';
import type { Checkout } from '../store/checkout.ts';
import { branchOf, type RunDefinition } from '../store/definition.ts';
import { inputFiles, recordFiles, relocate } from '../store/files.ts';
import { runDirectory } from '../store/home.ts';
import { describeLeftOut } from '../system/disk/copier.ts';
import { isDirectory, isFile, listDirectory } from '../system/disk/files.ts';
import { isInside, movePath } from '../system/disk/paths.ts';
import { Repo } from '../system/git/repo.ts';
import { addWorktree, copyMissingHooks, type WorktreeSpec } from '../system/git/worktree.ts';
import { removeWorktree } from './removal.ts';

/**
 * Makes a worktree of a checkout. It gets the plan and the other inputs as they are now, committed or not, and the
 * paths in `copy`, which are relative to the workdir.
 */
export async function makeWorktree(
  home: string,
  source: RunDefinition,
  spec: Omit<WorktreeSpec, 'hide'>,
  announce: (text: string) => void,
): Promise<Checkout> {
  // An interrupted start may have left one.
  if (existsSync(spec.directory)) await removeWorktree(home, source, spec.directory, announce);
  const { files, repo: from } = source;
  const inputs = inputFiles(files);
  const ignored = spec.copy.map((path) => resolve(source.workdir, path));
  const hide = files.scenarios && isInside(from.root, files.scenarios) ? relative(from.root, files.scenarios) : null;
  const { repo, replacedLinks, leftOut } = await addWorktree(new Repo(from), {
    ...spec,
    copy: [...inputs, ...recordFiles(files), ...ignored],
    hide,
  });
  if (replacedLinks.length > 0)
    announce(`a worktree gets no link that leads out of it, so it has its own ${listSome(replacedLinks)}`);
  if (leftOut.length > 0) announce(describeLeftOut('a worktree', leftOut));
  const move = (path: string): string => movePath(path, from.root, repo.root);
  const hooks = await copyMissingHooks(from, repo);
  // A spec that is as it was committed can be part of the work here too, since a reviewer may accept a change to it.
  const committed = await new Repo(repo).unchanged(
    files.specs.filter((path) => isFile(path) && isInside(from.root, path)).map((path) => relative(from.root, path)),
  );
  const isCommitted = (path: string): boolean => committed.includes(relative(from.root, path));
  const foreign = [
    ...[...inputs.filter((path) => !isCommitted(path)), ...ignored]
      .filter((path) => isInside(from.root, path))
      .map(move),
    ...(hide ? [join(repo.root, hide)] : []),
    ...hooks,
    ...replacedLinks.map((path) => join(repo.root, path)),
  ];
  mkdirSync(move(source.workdir), { recursive: true });
  return { repo, workdir: move(source.workdir), files: relocate(files, from.root, repo.root), foreign };
}

/** The branches of the build that exist, each with its worktree. */
export function keptBranches(home: string, definition: RunDefinition): string[] {
  const directory = join(runDirectory(home, definition.key), 'worktrees');
  return listDirectory(directory)
    .filter((name) => isDirectory(join(directory, name)))
    .map((name) => `${branchOf(definition, name)} (worktree ${join(directory, name)})`);
}
