import * as z from 'zod';
import { refsOf } from '../../store/definition.ts';
import type { Facts } from '../../store/facts.ts';
import { recordFiles } from '../../store/files.ts';
import { agentsWork } from '../../store/touched.ts';
import { stampOf } from '../../system/disk/files.ts';
import { copyIndex } from '../../system/git/index-file.ts';
import { headSchema } from '../../system/git/repo.ts';
import { smallFilesIn } from '../../system/git/withheld.ts';
import { unfitForRef, type Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { copyPersonalFiles, personalFilesSchema } from './personal-files.ts';
import { copyOf, pinFiles, pinnedFileSchema } from './protected-files.ts';
import { listStash, stashSchema } from './stash.ts';

/** The state of a workspace just before an agent starts. */
export const beforeCallSchema = z.object({
  at: z.number(),
  head: headSchema,
  tree: z.string(),
  /** The stamp of git's index. */
  index: z.string().nullable(),
  files: z.array(pinnedFileSchema),
  /** What git ignored. A folder ends in a slash. */
  ignored: z.array(z.string()),
  personal: personalFilesSchema.default([]),
  stash: stashSchema.default([]),
  /** The untracked files that already held a secret. */
  withSecrets: z.array(z.string()).default([]),
});
export type BeforeCall = z.infer<typeof beforeCallSchema>;

/** What the guards around a call must know of the task in hand. */
export type TaskInHand = Readonly<Pick<Facts, 'attempt' | 'touched' | 'ignored'>>;

export async function captureBeforeCall(step: Step, workspace: Workspace, inHand: TaskInHand): Promise<BeforeCall> {
  const { repo, tree } = workspace;
  const at = Date.now();
  const head = await repo.head();
  const files = await pinFiles(step, workspace, inHand.attempt);
  const index = stampOf(repo.index);
  copyIndex(repo.index, copyOf(step, 'index'));
  const [snapshot, ignored, stash] = await Promise.all([tree.snapshot(), tree.ignored(), listStash(repo)]);
  const uncommitted = await tree.changes(head.sha, snapshot);
  // Without a ref, a `git gc` during the call would take away what the call is compared with.
  if (snapshot !== head.sha && (await unfitForRef(workspace, head.sha, uncommitted)).length === 0) {
    await repo.keepUnderRef(
      `${refsOf(step.run.definition)}/before-call`,
      snapshot,
      head.sha,
      'The tree before the latest agent call',
    );
  }
  const work = new Set([...agentsWork(inHand.touched, uncommitted).map(({ path }) => path), ...inHand.ignored]);
  const guarded = [...files.map(({ path }) => path), ...recordFiles(step.run.files), ...step.run.files.stop].map(
    (path) => repo.path(path),
  );
  const candidates = [
    ...uncommitted.map(({ path }) => path),
    ...tree.leftOut,
    ...smallFilesIn(repo.info.root, ignored),
  ];
  const personal = copyPersonalFiles(
    step,
    workspace,
    candidates.filter((path) => !work.has(path) && !guarded.includes(path)),
  );
  return {
    at,
    head,
    tree: snapshot,
    index,
    files,
    ignored,
    personal,
    stash,
    withSecrets: (await tree.withSecrets()).map(({ path }) => path),
  };
}
