import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import type * as z from 'zod';
import type { Options } from '../core/options.ts';
import type { Place } from '../system/confinement.ts';
import { isDirectory } from '../system/disk/files.ts';
import { isInside } from '../system/disk/paths.ts';
import { Repo } from '../system/git/repo.ts';
import { WorkingTree } from '../system/git/tree.ts';
import type { Workspace } from '../system/workspace.ts';
import { runDefinitionSchema } from './definition.ts';
import { recordFiles } from './files.ts';

export const checkoutSchema = runDefinitionSchema.pick({ workdir: true, repo: true, files: true, foreign: true });
/** The stored description of a workspace: where it is, and which of its files are no part of the work. */
export type Checkout = z.infer<typeof checkoutSchema>;

/** Where and how the commands of a checkout start. */
export function placeOf(home: string, { workdir, repo, files }: Checkout, options: Options): Place {
  const kind = options.sandbox ? 'sandbox' : options.devcontainer ? 'devcontainer' : 'none';
  return { workdir, repo: new Repo(repo), confinement: { kind, stateFolder: home, holdouts: files.scenarios } };
}

/** `folder` is for the workspace's own git index. `warn` hears of each file that is kept out of commits. */
export function openWorkspace(
  home: string,
  checkout: Checkout,
  options: Options,
  { folder, warn }: { folder: string; warn(text: string): void },
): Workspace {
  const place = placeOf(home, checkout, options);
  const skipped = pathsOutsideWork(checkout).map((path) => place.repo.path(path));
  const tree = new WorkingTree(place.repo, folder, {
    skips: (path) => skipped.some((one) => path === one || path.startsWith(`${one}/`)),
    allows: (path) => isAllowedFile(checkout, options.allowFile ?? [], path),
    onWithheld: (path, why) => warn(`${path} is not committed: ${why}.`),
  });
  return { ...place, tree };
}

/** Whether `--allow-file` covers a path, as seen from the root or from the workdir. */
function isAllowedFile({ workdir, repo }: Checkout, globs: readonly string[], path: string): boolean {
  const names = [path, relative(workdir, join(repo.root, path))];
  return globs.some((glob) => names.some((name) => name === glob || picomatch.isMatch(name, glob, { dot: true })));
}

/** The paths in the repository that are no part of any task's work. */
export function pathsOutsideWork({ files, foreign, repo }: Checkout): string[] {
  const paths = [
    ...recordFiles(files),
    ...files.stop,
    files.logs,
    files.scratch,
    files.scenarios ?? [],
    ...foreign,
  ].flat();
  return paths.filter((path) => isInside(repo.root, path) && path !== repo.root);
}

/** False once a person has moved or removed the folder or worktree that the run works in. */
export function workspaceExists({ workdir, repo }: Checkout): boolean {
  return isDirectory(workdir) && isDirectory(repo.gitDir);
}
