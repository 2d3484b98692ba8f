import { join } from 'node:path';
import type { Confinement } from './confinement.ts';
import { type Change, isSubmodule, type Repo } from './git/repo.ts';
import type { WorkingTree } from './git/tree.ts';
import { reasonToWithhold } from './git/withheld.ts';
import type { Overwriter } from './overwriter.ts';

/**
 * A place to work in: the person's own folder, a worktree, or any other checkout. Checks, guards and commits take one,
 * and so work the same in each.
 */
export interface Workspace {
  /** Where commands start. It is the repository's root, or a folder in it. */
  readonly workdir: string;
  readonly repo: Repo;
  /** Takes snapshots of the files. */
  readonly tree: WorkingTree;
  /** Overwrites and deletes files, and saves them first. */
  readonly overwriter: Overwriter;
  readonly confinement: Confinement;
}

/** Whether a changed file looks secret or is huge. A ref can be pushed, so no ref of the engine's holds such a change. */
export function isUnfitForRef({ repo, tree }: Workspace, { path, after }: Change): boolean {
  return (
    after !== null &&
    !isSubmodule(after) &&
    !tree.rules.allows(path) &&
    reasonToWithhold(join(repo.info.root, path)) !== null
  );
}

/** Keeps a commit with some changes on top of it under a ref, without those that are unfit for one. */
export async function keepChanges(
  workspace: Workspace,
  ref: string,
  head: string,
  changes: readonly Change[],
  message: string,
): Promise<void> {
  const { repo, tree } = workspace;
  const fit = changes.filter((change) => !isUnfitForRef(workspace, change));
  await repo.keepUnderRef(ref, await repo.treeWith(head, fit, tree.scratchIndex), head, message);
}
