import * as z from 'zod';
import { listSome } from '../../core/text.ts';
import { type CheckResult, checkResultSchema } from '../../store/attempt.ts';
import { isFile } from '../../system/disk/files.ts';
import { type Change, changeSchema } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { canCheckApart, inPrivateCheckout } from './apart.ts';
import { onCommittableTree, type TreeSetup } from './aside.ts';

/** Each of a person's files that the work might need costs one more run of the checks. */
const MOST_FILES_TRIED = 5;

export interface WorkToCheck extends TreeSetup {
  /** What the commit would hold. */
  changes: readonly Change[];
  /** A person's uncommitted changes. */
  persons: readonly Change[];
}

export interface Checker {
  run(workspace: Workspace, name: string): Promise<CheckResult[]>;
  passes(results: readonly CheckResult[]): boolean;
}

export interface CheckedWork {
  results: CheckResult[];
  /** What the checks changed in the work. It is in the workspace. */
  absorbed: Change[];
  /** The person's changes without which the checks fail, or `unknown` if there were too many to try. */
  needed: Change[] | 'unknown';
}

/**
 * Checks exactly what would be committed. A person's uncommitted changes are never taken out of their tree for that:
 * where there are any, the checks run in a private checkout. If they fail only there, further runs show why.
 */
export async function checkWork(
  step: Step,
  workspace: Workspace,
  name: string,
  work: WorkToCheck,
  checker: Checker,
): Promise<CheckedWork> {
  const inPlace = async (setup: TreeSetup): Promise<CheckedWork> => {
    const { result, absorbed } = await onCommittableTree(step, workspace, name, setup, () =>
      checker.run(workspace, name),
    );
    return { results: result, absorbed, needed: [] };
  };
  const { persons } = work;
  if (persons.length === 0 || !canCheckApart(workspace)) return inPlace(work);
  const apart = (label: string, theirs: readonly Change[]): Promise<CheckedWork> =>
    checkPrivately(step, workspace, `${name}-${label}`, { ...work, changes: [...work.changes, ...theirs] }, checker);
  const isOver = ({ results }: CheckedWork): boolean =>
    checker.passes(results) || results.some(({ interrupted }) => interrupted);
  const theirs = listSome(
    persons.map(({ path }) => path),
    4,
  );

  step.logDecision(`${name}/apart`, `checking in a private checkout, without your uncommitted changes to ${theirs}`);
  const alone = await apart('apart', []);
  if (isOver(alone)) {
    await workspace.overwriter.apply(workspace.tree, alone.absorbed, { why: 'a check reformatted it' });
    return alone;
  }
  step.logDecision(`${name}/together`, 'checking again with your changes, to see whether the work needs them');
  const tree = await step.once(`${name}.now`, z.object({ head: z.string(), tree: z.string() }), async () => ({
    head: (await workspace.repo.head()).sha,
    tree: await workspace.tree.snapshot(),
  }));
  const together = await inPlace({ ...work, ...tree });
  if (!checker.passes(together.results)) return together;
  if (!isOver(await apart('all', persons))) {
    step.run.warn(
      `the checks do not pass in a private checkout, so they ran with your uncommitted changes to ${theirs}`,
    );
    return together;
  }
  if (persons.length > MOST_FILES_TRIED) return { ...together, needed: 'unknown' };
  let needed = [...persons];
  for (const [index, change] of persons.entries()) {
    const fewer = needed.filter((one) => one !== change);
    if (fewer.length > 0 && checker.passes((await apart(`without-${index}`, fewer)).results)) needed = fewer;
  }
  return {
    ...together,
    results: step.isInterrupted() ? together.results.map((one) => ({ ...one, interrupted: true })) : together.results,
    needed,
  };
}

export async function checkPrivately(
  step: Step,
  origin: Workspace,
  name: string,
  work: WorkToCheck,
  checker: Checker,
): Promise<CheckedWork> {
  const spec = {
    head: work.head,
    tree: () => origin.repo.treeWith(work.head, [...work.changes, ...removedRecords(step)], origin.tree.scratchIndex),
    withheld: work.hidden,
  };
  const schema = z.object({ results: z.array(checkResultSchema), absorbed: z.array(changeSchema) });
  const checked = await inPrivateCheckout(step, origin, name, spec, schema, async (workspace, tree) => {
    const results = await checker.run(workspace, name);
    const changed = work.mayChange ? await workspace.tree.changes(tree, await workspace.tree.snapshot()) : [];
    return { results, absorbed: changed.filter(({ path, after }) => after && work.mayChange?.has(path)) };
  });
  return { ...checked, needed: [] };
}

/** The records that have left the tree, and that the last commit may still hold. */
function removedRecords({ run: { files, workspace } }: Step): Change[] {
  return files.vacated
    .filter((path) => !isFile(path))
    .map((path) => ({ path: workspace.repo.path(path), before: null, after: null }));
}

/** What to ask of a person whose uncommitted changes the checks need. */
export function askAboutChanges(changes: readonly Change[]): string {
  return `the checks pass only with your uncommitted changes to ${listSome(changes.map(({ path }) => path))}. Commit those that belong to the work, then resume`;
}
