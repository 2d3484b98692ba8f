import type { Confinement } from './confinement.ts';
import type { Repo } from './git/repo.ts';
import type { WorkingTree } from './git/tree.ts';

/**
 * A place to work in: the person's own folder, a worktree, or any other checkout. Checks, guards and commits take one,
 * and so work the same in each.
 */
export interface Workspace {
  /** Where commands start. It is the repository's root, or a folder in it. */
  readonly workdir: string;
  readonly repo: Repo;
  /** Takes snapshots of the files, and puts files back. */
  readonly tree: WorkingTree;
  readonly confinement: Confinement;
}
