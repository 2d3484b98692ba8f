import { dirname, join, relative } from 'node:path';
import picomatch from 'picomatch';
import type * as z from 'zod';
import type { Warning } from '../core/events.ts';
import type { Options } from '../core/options.ts';
import { listSome } from '../core/text.ts';
import type { Place } from '../system/confinement.ts';
import { isDirectory } from '../system/disk/files.ts';
import { isInside, isUnder } from '../system/disk/paths.ts';
import { Repo } from '../system/git/repo.ts';
import { WorkingTree } from '../system/git/tree.ts';
import { LOCKFILE } from '../system/git/withheld.ts';
import type { Secrets } from '../system/secrets/known.ts';
import { secretsInScope } from '../system/secrets/scope.ts';
import type { Workspace } from '../system/workspace.ts';
import { overwriterFor } from './copies.ts';
import { type RunDefinition, runDefinitionSchema } from './definition.ts';
import { inputFiles, recordFiles } from './files.ts';

export const checkoutSchema = runDefinitionSchema.pick({ workdir: true, repo: true, files: true, foreign: true });
/** The stored description of a workspace: where it is, and which of its files are no part of the work. */
export type Checkout = z.infer<typeof checkoutSchema>;

/** Where and how the commands of a checkout start. */
export function placeOf(home: string, { workdir, repo, files }: Checkout, options: Options): Place {
  const kind = options.sandbox ? 'sandbox' : options.devcontainer ? 'devcontainer' : 'none';
  return { workdir, repo: new Repo(repo), confinement: { kind, stateFolder: home, holdouts: files.scenarios } };
}

/** Opens a checkout for a run. `folder` is for the workspace's own git index. */
export function openWorkspace(
  home: string,
  run: RunDefinition,
  checkout: Checkout,
  { folder, warn, secrets = secretsInScope() }: { folder: string; warn(warning: Warning): void; secrets?: Secrets },
): Workspace {
  const place = placeOf(home, checkout, run.options);
  const { repo } = place;
  const skipped = new Set(pathsOutsideWork(checkout).map((path) => repo.path(path)));
  const tree = new WorkingTree(repo, folder, {
    skips: (path) => isUnder(skipped, path),
    logFolders: [repo.path(checkout.files.logs)],
    isOutside: outsideTest(checkout),
    onChangedOutside: (paths) =>
      warn({ text: `changed outside the workdir, so left alone and not committed: ${listSome(paths)}` }),
    allows: (path) => isAllowedFile(checkout, run.options.allowFile ?? [], path),
    onWithheld: (path, why) => warn({ text: `${path} is not committed: ${why}.`, leftOut: path }),
    secrets,
  });
  const overwriter = overwriterFor(home, run, checkout.repo.root, (text) => warn({ text, kind: 'saved-copy' }));
  return { ...place, tree, overwriter };
}

/**
 * In a person's own repository, what lies outside the workdir is theirs. The exceptions are the run's input files, and
 * a lockfile in a folder above the workdir, which a package manager rewrites for a change inside it.
 */
function outsideTest({ workdir, repo, files }: Checkout): (path: string) => boolean {
  if (repo.kind !== 'user' || workdir === repo.root) return () => false;
  const own = new Set([workdir, ...inputFiles(files)].map((path) => relative(repo.root, path)));
  return (path) => !isUnder(own, path) && !(LOCKFILE.test(path) && isInside(dirname(join(repo.root, path)), workdir));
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

/** Says so if the workspace is on another branch than the run's. A build's loops have branches of their own. */
export async function wrongBranch({ start, child }: RunDefinition, repo: Repo): Promise<string | null> {
  const { ref } = await repo.head();
  if (child || ref === start.ref) return null;
  const nameOf = (branch: string | null): string => branch?.replace('refs/heads/', '') ?? 'a detached HEAD';
  const fix = start.ref ? `git switch ${nameOf(start.ref)}` : 'git switch --detach';
  return `the run works on ${nameOf(start.ref)}, and ${repo.info.root} is now on ${nameOf(ref)}. Go back with \`${fix}\``;
}
