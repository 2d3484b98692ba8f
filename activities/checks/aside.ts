import * as z from 'zod';
import { listSome } from '../../core/text.ts';
import { LOCKFILE } from '../../project/file-kinds.ts';
import { refsOf } from '../../store/definition.ts';
import { type Change, changeSchema } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';

export interface TreeSetup {
  head: string;
  /** The snapshot of the tree as it is now. */
  tree: string;
  /** Changes to take out of the tree while the checks run, and to put back afterwards. */
  aside: readonly Change[];
  /**
   * If a check, such as a formatter, changes one of these paths or a lockfile, the change joins the work. With null,
   * none does.
   */
  mayChange: ReadonlySet<string> | null;
}

/**
 * Runs checks on exactly what would be committed. What they leave behind is removed, so that it is neither committed
 * nor taken for the agent's work. A ref keeps it, in case a person made it meanwhile.
 */
export async function onCommittableTree<T>(
  step: Step,
  { tree, repo }: Workspace,
  name: string,
  setup: TreeSetup,
  checks: () => Promise<T>,
): Promise<{ result: T; tree: string; absorbed: Change[] }> {
  const { definition } = step.run;
  const { aside, mayChange } = setup;
  const before =
    aside.length === 0
      ? setup.tree
      : await step.once(`${name}.aside`, z.string(), async () => {
          await tree.undo(aside);
          return tree.snapshot();
        });
  const result = await checks();
  const after = await step.once(`${name}.after`, z.string(), () => tree.snapshot());
  const made = await tree.changes(before, after);
  const absorbed = made.filter(
    ({ path, after: entry }) => mayChange && entry && (mayChange.has(path) || LOCKFILE.test(path)),
  );
  const leftovers = made.filter((change) => !absorbed.includes(change));
  if (leftovers.length > 0) {
    const ref = `${refsOf(definition)}/left-${step.serial}-${name}`;
    await repo.keepUnderRef(ref, after, setup.head, 'What changed in the tree while the checks ran');
    await tree.undo(leftovers);
    step.run.warn(
      `the checks changed ${listSome(leftovers.map(({ path }) => path))}. That was undone, and is kept under ${refsOf(definition)}/left-*. Have git ignore what checks generate.`,
    );
  }
  const checked =
    absorbed.length === 0 ? before : await step.once(`${name}.checked`, z.string(), () => tree.snapshot());
  await tree.redo(aside);
  return { result, tree: checked, absorbed };
}

/** The last commit, a snapshot of the tree, and those of the changes between them that `pick` chooses to set aside. */
export function snapshotForChecks(
  step: Step,
  { repo, tree }: Workspace,
  pick: (changes: Change[]) => Change[],
): Promise<Omit<TreeSetup, 'mayChange'>> {
  const schema = z.object({ head: z.string(), tree: z.string(), aside: z.array(changeSchema) });
  return step.once('start', schema, async () => {
    const head = (await repo.head()).sha;
    tree.syncWithHead(head);
    const snapshot = await tree.snapshot();
    return { head, tree: snapshot, aside: pick(await tree.changes(head, snapshot)) };
  });
}
