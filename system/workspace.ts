import { join } from 'node:path';
import type { Confinement } from './confinement.ts';
import { type AddedSecret, secretsAddedBy } from './git/added-secrets.ts';
import { type Change, isSubmodule, type Repo } from './git/repo.ts';
import type { WorkingTree } from './git/tree.ts';
import { reasonWhateverItHolds } from './git/withheld.ts';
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

/** The secrets that changes add to a commit, by default the last one, outside the files that the user has allowed. */
export async function findAddedSecrets(
  { repo, tree: { rules } }: Workspace,
  changes: readonly Change[],
  commit?: string,
): Promise<AddedSecret[]> {
  const guarded = changes.filter(({ path }) => !rules.allows(path));
  return secretsAddedBy(repo, rules.secrets, commit ?? (await repo.head()).sha, guarded);
}

/** Those of the changes to a commit that look secret or are huge. A ref can be pushed, so no ref of the engine's holds one. */
export async function unfitForRef(workspace: Workspace, commit: string, changes: readonly Change[]): Promise<Change[]> {
  const { repo, tree } = workspace;
  const withSecrets = new Set((await findAddedSecrets(workspace, changes, commit)).map(({ path }) => path));
  const isWithheld = ({ path, after }: Change): boolean =>
    after !== null &&
    !isSubmodule(after) &&
    !tree.rules.allows(path) &&
    reasonWhateverItHolds(join(repo.info.root, path)) !== null;
  return changes.filter((change) => withSecrets.has(change.path) || isWithheld(change));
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
  const unfit = await unfitForRef(workspace, head, changes);
  const fit = changes.filter((change) => !unfit.includes(change));
  await repo.keepUnderRef(ref, await repo.treeWith(head, fit, tree.scratchIndex), head, message);
}
