import { fenced } from '../../core/text.ts';
import { pathsOutsideWork } from '../../store/files.ts';
import type { Stage } from '../step/step.ts';

const DIFF_LIMIT = 120_000;
const LOCKFILES = ['package-lock.json', 'pnpm-lock.yaml', '*.lock', 'go.sum'].map(
  (name) => `:(exclude,glob)**/${name}`,
);

/** The patch of the uncommitted work, without the loop's own files, holdouts and lockfiles. */
export async function workPatch({ run }: Stage, between?: { head: string; tree: string }): Promise<string> {
  const { head, tree } = between ?? { head: (await run.repo.head()).sha, tree: await run.tree.snapshot() };
  const left = pathsOutsideWork(run.definition)
    .slice(0, 500)
    .map((path) => `:(exclude,literal)${run.repo.path(path)}`);
  return run.repo.patch(head, tree, [...left, ...LOCKFILES], DIFF_LIMIT);
}

export async function workDiff(stage: Stage, between?: { head: string; tree: string }): Promise<string> {
  const patch = await workPatch(stage, between);
  return patch && fenced(patch, 'diff');
}
