import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { TaskSummary } from '../../core/tasks/task.ts';
import { count, listSome } from '../../core/text.ts';
import { ticksIn, treeWithTicks } from '../../project/commits/committed-plan.ts';
import { landingBranch } from '../../store/definition.ts';
import type { BranchChange } from '../../store/snapshot-sections.ts';
import { orNull } from '../../system/git/git.ts';
import { branchName } from '../../system/git/repo.ts';
import { copiesIn } from '../../system/git/rewritten.ts';
import type { PhaseContext } from '../step/context.ts';
import { describeRed, failedTests, failuresOn, tryOn } from './checks.ts';
import { Conflict, remake } from './remake.ts';

/** Puts the run's branch on top of `into`, and checks that. It throws why that cannot land. */
export async function prepareMerge(
  context: PhaseContext,
  into: string,
  tasks: readonly TaskSummary[],
): Promise<{ change: BranchChange; text: string }> {
  const { run, snapshot } = context;
  const { repo, definition } = run;
  const [own, target] = [landingBranch(definition), branchName(into)];
  const from = await repo.resolve(into);
  if (!from) throw new UsageError(`The branch ${target} is gone.`);
  const { tip: to, remade } = await onTop(context, from).catch((error: unknown) => {
    if (!(error instanceof Conflict)) throw error;
    throw new UsageError(
      `${own} conflicts with ${target} in ${listSome(error.paths)}. Resolve that yourself, with \`git merge ${own}\`.`,
    );
  });
  if ((await repo.changes(from, to)).length === 0)
    return {
      change: { ref: into, from, to: from, isRewrite: false, remade: {} },
      text: `${target} has the work of ${own} already.`,
    };

  const { failures, required } = await failuresOn(context, to, { tasks, before: from, withWhole: true });
  for (const red of failures) {
    // What fails without the merge is not its doing.
    const before = required.includes(red.command) ? null : await tryOn(context, from, red);
    const failed = failedTests(context, red);
    if (before && failed.length > 0 && failed.every((name) => failedTests(context, before).includes(name))) continue;
    const old = before && !before.green ? ` It is red on ${target} as well.` : '';
    throw new UsageError(
      `With ${own} on top of ${target}, ${describeRed(context, red)}.${old} To merge it all the same: \`git merge ${own}\`.`,
    );
  }
  if (to !== snapshot.line.tip) snapshot.checks.fresh = null;
  const added = Number(await repo.git(['rev-list', '--count', to, `^${from}`]));
  const text = `${own} is merged into ${target}, which has ${count(added, 'new commit')} and is now at ${to.slice(0, 7)}.`;
  return { change: { ref: into, from, to, isRewrite: false, remade }, text };
}

async function onTop(context: PhaseContext, onto: string): Promise<{ tip: string; remade: Record<string, string> }> {
  const { repo, definition } = context.run;
  const { tip } = context.snapshot.line;
  if (await repo.contains(tip, onto)) return { tip, remade: {} };
  // If the person has rewritten what the run began with, those old commits must not come back.
  const fork = await orNull(repo.git(['merge-base', '--fork-point', definition.baseBranch ?? onto, tip]));
  const isRewritten = fork && !(await repo.contains(onto, fork)) && (await repo.contains(definition.start.sha, fork));
  // On another branch than the run began on, only the run's commits are wanted.
  const base = definition.baseBranch && (await repo.resolve(`refs/heads/${definition.baseBranch}`));
  const left = distinct([onto, base, isRewritten ? fork : null]).map((commit) => `^${commit}`);
  const copies = Object.fromEntries(await copiesIn(repo, onto, tip));
  const listed = await repo.git(['rev-list', '--reverse', '--first-parent', tip, ...left]);
  const made = await remake(
    context,
    listed.split('\n').filter((one) => one && !copies[one]),
    onto,
    {
      winner: 'onto',
      async settle(tree, old, wasInConflict) {
        const earlier = wasInConflict ? await ticksIn(definition, `${old}^`) : [];
        const ticks = wasInConflict ? (await ticksIn(definition, old)).filter((key) => !earlier.includes(key)) : [];
        return (ticks.length > 0 && (await treeWithTicks(definition, tree, ticks))) || tree;
      },
    },
  );
  return { tip: made.tip, remade: { ...copies, ...made.remade } };
}
