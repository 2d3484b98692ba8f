import { distinct } from '../../core/lists.ts';
import { treeWithTicks } from '../../project/commits/committed-plan.ts';
import { branchOf, landingBranch, separateBranch } from '../../store/definition.ts';
import { pathInRepo } from '../../store/paths.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { isCheckedOut, otherWorktreeOf } from '../../system/git/landing/refs.ts';
import { ownFiles } from '../land/line.ts';
import { applyDifference, messageOfCommit, writeCommit } from '../land/replay.ts';
import { plansOfComponents } from '../records/backlog.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';

// Makes a run's commits again, or undoes them. The plan and the records never stand in the way of that.

/** The work does not apply. */
export class Conflict extends Error {
  constructor(readonly paths: string[]) {
    super(`a conflict in ${paths.join(', ')}`);
  }
}

/** The tree of `onto` with a difference. Where the plan or a record conflicts, it is as `winner` has it. */
async function apply(
  { run, step }: PhaseContext,
  difference: { from: string; to: string },
  onto: string,
  winner: string,
): Promise<{ tree: string; wasInConflict: boolean }> {
  const { repo, definition } = run;
  const own = new Set(distinct(ownFiles(definition).map((file) => pathInRepo(definition, file))));
  const { commit, conflicts } = await applyDifference(step, difference, onto);
  const others = conflicts.filter((path) => !isUnder(own, path));
  if (others.length > 0) throw new Conflict(others);
  const settled = (await repo.changes(commit, winner)).filter(({ path }) => conflicts.includes(path));
  return { tree: await repo.treeWith(commit, settled), wasInConflict: conflicts.length > 0 };
}

/** A commit on no branch, with the work of `commits` taken out of `from`. They are given oldest first. */
export async function without(context: PhaseContext, commits: readonly string[], from: string): Promise<string> {
  let left = from;
  for (const sha of commits.toReversed()) {
    const { tree } = await apply(context, { from: sha, to: `${sha}^` }, left, left);
    left = await context.run.repo.commit(tree, [from], 'Work that is not verified');
  }
  return left;
}

/** The tree with these tasks open in the plan. */
export async function unticked(run: Run, tree: string, keys: readonly string[]): Promise<string> {
  const { definition } = run;
  let result = tree;
  for (const plan of [{ path: definition.files.plan, keys }, ...plansOfComponents(run, keys)]) {
    const about = { ...definition, files: { ...definition.files, plan: plan.path } };
    result = (await treeWithTicks(about, result, plan.keys, { done: false })) ?? result;
  }
  return result;
}

interface Remaking {
  /** Whose plan and records count where they conflict. */
  winner: 'commit' | 'onto';
  /** Corrects the plan in a commit's new tree. */
  settle(tree: string, old: string, wasInConflict: boolean): Promise<string>;
}

/** Makes commits again on `onto`, with their messages and authors. Gives the last, and each old one's new one. */
export async function remake(
  context: PhaseContext,
  commits: readonly string[],
  onto: string,
  { winner, settle }: Remaking,
): Promise<{ tip: string; remade: Record<string, string> }> {
  const { repo } = context.run;
  const remade: Record<string, string> = {};
  let tip = onto;
  for (const old of commits) {
    const from = await repo.git(['rev-parse', `${old}^`]);
    const { tree, wasInConflict } = await apply(context, { from, to: old }, tip, winner === 'onto' ? tip : old);
    const settled = await settle(tree, old, wasInConflict);
    const message = await messageOfCommit(repo, old);
    const isEmptyChore = settled === (await repo.treeOf(tip)) && !/^(Ralph-Task:|Task) /m.test(message.text);
    if (!isEmptyChore) tip = await writeCommit(repo, settled, [tip], message);
    remade[old] = tip;
  }
  return { tip, remade };
}

/** Whether the run's branch is its own, and nobody can be building on it from this commit on. */
export async function mayRewrite({ repo, definition, options }: Run, since: string): Promise<boolean> {
  const { ref } = definition.start;
  const isOwn = definition.madeBranch || landingBranch(definition) === branchOf(definition);
  if (!ref || !separateBranch(definition) || !isOwn || options.pr) return false;
  const kinds = ['refs/heads', 'refs/remotes', 'refs/tags'];
  const holders = await repo.git(['for-each-ref', '--format=%(refname)', '--contains', since, ...kinds]);
  return holders === ref && !(await isCheckedOut(repo, ref)) && !(await otherWorktreeOf(repo, ref));
}
