import { join } from 'node:path';
import * as z from 'zod';
import { listSome } from '../../core/text.ts';
import { statOf } from '../../system/disk/files.ts';
import { type AddedSecret, describeAdded } from '../../system/git/added-secrets.ts';
import { type Change, changeSchema } from '../../system/git/repo.ts';
import { findAddedSecrets, type Workspace } from '../../system/workspace.ts';

export const leaksSchema = z.object({
  /** The changes that add a secret, which must be undone. */
  undo: z.array(changeSchema),
  /** New files with a secret. They may be a person's, so they stay where they are, outside every snapshot. */
  withheld: z.array(z.string()),
  refusals: z.array(z.string()),
});
export type Leaks = z.infer<typeof leaksSchema>;

/** The secrets that changes add, and what to tell the agent of them and of those in the `withheld` files. */
export async function findLeaks(
  workspace: Workspace,
  changes: readonly Change[],
  withheld: readonly AddedSecret[] = [],
): Promise<Leaks> {
  const added = await findAddedSecrets(workspace, changes);
  const places = [
    ...added.map((one) => `${describeAdded(one)}, so that file was put back`),
    ...withheld.map(
      (one) => `${describeAdded(one)}, so that new file is still there, but stays out of the commit while it has any`,
    ),
  ];
  const advice = 'Read secrets from the environment or an ignored file, and use placeholders in samples and tests';
  return {
    undo: changes.filter(({ path }) => added.some((one) => one.path === path)),
    withheld: withheld.map(({ path }) => path),
    refusals: places.length > 0 ? [`it wrote a secret: ${listSome(places, 20)}. ${advice}`] : [],
  };
}

/**
 * The secrets that a call has written. `earlier` are the untracked files that held one before it. Those are a person's,
 * or have failed an attempt already and are hidden from the checks.
 */
export async function findLeaksOfCall(
  workspace: Workspace,
  changes: readonly Change[],
  call: { since: number; earlier: readonly string[]; isPersons(path: string): boolean },
): Promise<Leaks> {
  const withheld = (await workspace.tree.withSecrets()).filter(({ path }) => {
    const absolute = join(workspace.repo.info.root, path);
    // A move, or a copy that keeps the file's times, changes only this one. It comes from a coarser clock than `since`.
    const isTouched = (statOf(absolute)?.ctimeMs ?? 0) >= call.since - 20;
    return !call.earlier.includes(path) && isTouched && !call.isPersons(absolute);
  });
  return findLeaks(workspace, changes, withheld);
}
