import { listSome } from '../../core/text.ts';
import { LOCKFILE } from '../../project/file-kinds.ts';
import { refsOf } from '../../store/definition.ts';
import type { Change } from '../../system/git/repo.ts';
import type { Stage } from '../step/step.ts';

export interface TreeSetup {
  head: string;
  /** The snapshot of the tree as it is now. */
  tree: string;
  /** Changes to take out of the tree while the checks run, and to put back afterwards. */
  aside: readonly Change[];
  /** Paths whose changes by a check, such as a formatter, belong to the work. Null for none, not even a lockfile. */
  absorbs: ReadonlySet<string> | null;
}

/**
 * Runs checks on exactly what would be committed. What they leave behind is removed, so that it is neither committed
 * nor taken for the agent's work. A ref keeps it, in case a person made it meanwhile.
 */
export async function onCommittableTree<T>(
  stage: Stage,
  name: string,
  setting: TreeSetup,
  checks: () => Promise<T>,
): Promise<{ result: T; tree: string; absorbed: Change[] }> {
  const { tree, repo, definition } = stage.run;
  const { aside, absorbs } = setting;
  const before =
    aside.length === 0
      ? setting.tree
      : await stage.once(`${name}.aside`, async () => {
          await tree.undo(aside);
          return tree.snapshot();
        });
  const result = await checks();
  const after = await stage.once(`${name}.after`, () => tree.snapshot());
  const made = await tree.changes(before, after);
  const absorbed = made.filter(
    ({ path, after: entry }) => absorbs && entry && (absorbs.has(path) || LOCKFILE.test(path)),
  );
  const leftovers = made.filter((change) => !absorbed.includes(change));
  if (leftovers.length > 0) {
    const ref = `${refsOf(definition)}/left-${stage.step.serial}-${name}`;
    await repo.keep(ref, after, setting.head, 'What changed in the tree while the checks ran');
    await tree.undo(leftovers);
    stage.run.warn(
      `the checks changed ${listSome(leftovers.map(({ path }) => path))}. That was undone, and is kept under ${refsOf(definition)}/left-*. Have git ignore what checks generate.`,
    );
  }
  const checked = absorbed.length === 0 ? before : await stage.once(`${name}.checked`, () => tree.snapshot());
  await tree.redo(aside);
  return { result, tree: checked, absorbed };
}
