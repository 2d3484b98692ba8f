import * as z from 'zod';
import { ownChanges } from '../../system/git/attribution.ts';
import { type Change, changeSchema, isSubmodule } from '../../system/git/repo.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import { changedUnattended } from '../../system/process/timeline.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';

export interface TreeSetup {
  head: string;
  /** The snapshot of the tree as it is now. */
  tree: string;
  /** Changes of the agents' to take out of the tree while the checks run, and to put back afterwards. */
  aside: readonly Change[];
  /** Ignored files of the agents' that the checks must not see either. */
  hidden?: readonly string[];
  /** If a check, such as a formatter, changes one of these paths or a lockfile, the change joins the work. With null, none does. */
  mayChange: ReadonlySet<string> | null;
}

/**
 * Runs checks in a workspace, without what is set aside. What they leave behind is undone, so that it is neither
 * committed nor taken for the agent's work. A person's edit during a check looks the same, so a copy is announced.
 */
export async function onCommittableTree<T>(
  step: Step,
  workspace: Workspace,
  name: string,
  setup: TreeSetup,
  checks: () => Promise<T>,
): Promise<{ result: T; absorbed: Change[] }> {
  const { tree, overwriter } = workspace;
  const { aside, mayChange } = setup;
  const why = 'it was set aside while the checks ran';
  const setAside = async (): Promise<{ copy: string | null; tree: string }> => {
    const copy = await step.once(
      `${name}.copy`,
      z.string().nullable(),
      () => overwriter.save(pathsWritten(aside), { why, notice: 'quiet' })?.id ?? null,
    );
    await overwriter.undo(tree, aside, { why, notice: 'quiet' });
    return { copy, tree: await tree.snapshot() };
  };
  const before =
    aside.length === 0
      ? { copy: null, tree: setup.tree }
      : await step.once(`${name}.set-aside`, z.object({ copy: z.string().nullable(), tree: z.string() }), setAside);
  const result = await overwriter.without(setup.hidden ?? [], checks);
  const made = await step.once(`${name}.made`, z.array(changeSchema), () =>
    ownChanges(workspace, { head: setup.head, tree: before.tree }, changedUnattended(step.directory, 0)),
  );
  const absorbed = made.filter(({ path, after }) => mayChange && after && (mayChange.has(path) || LOCKFILE.test(path)));
  await overwriter.undo(
    tree,
    made.filter((change) => !absorbed.includes(change)),
    {
      why: 'it changed while the checks ran, and was put back. Have git ignore what checks generate',
      since: setup.head,
      sparesStaged: true,
    },
  );
  await overwriter.redo(tree, aside, before.copy, why);
  return { result, absorbed };
}

/** The paths of the files that these changes leave on the disk. */
export function pathsWritten(changes: readonly Change[]): string[] {
  return changes.filter(({ after }) => after && !isSubmodule(after)).map(({ path }) => path);
}

/** The last commit, a snapshot of the tree, and the changes between them. */
export function snapshotForChecks(
  step: Step,
  { repo, tree }: Workspace,
): Promise<{ head: string; tree: string; changes: Change[] }> {
  return step.once(
    'start',
    z.object({ head: z.string(), tree: z.string(), changes: z.array(changeSchema) }),
    async () => {
      const head = (await repo.head()).sha;
      const snapshot = await tree.snapshot();
      return { head, tree: snapshot, changes: await tree.changes(head, snapshot) };
    },
  );
}
