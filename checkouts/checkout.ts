import { ownIndexOf } from '../system/git/capture.ts';
import { copyIndex } from '../system/git/index-file.ts';
import type { Clone } from './clone.ts';
import { InPlace } from './in-place.ts';

/** Where agents, checks and hooks run: a clone from the pool, or with `--in-place` the person's folder. */
export type Checkout = Clone | InPlace;

/** Gives a checkout the files of a commit. With an earlier `head`, git shows the difference as uncommitted. */
export async function show(checkout: Checkout, commit: string, head = commit): Promise<void> {
  await checkout.moveTo(commit);
  if (checkout instanceof InPlace) return;
  copyIndex(checkout.repo.index, ownIndexOf(checkout.folder));
  if (head !== commit) await checkout.repo.git(['reset', '-q', head, '--']);
}
