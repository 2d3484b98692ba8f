import { fenced } from '../../core/text.ts';
import { pathsOutsideWork } from '../../store/checkout.ts';
import type { Run } from '../step/run.ts';

const DIFF_LIMIT = 120_000;
const LOCKFILES = ['package-lock.json', 'pnpm-lock.yaml', '*.lock', 'go.sum'].map(
  (name) => `:(exclude,glob)**/${name}`,
);

/** The patch of the uncommitted work, without the loop's own files, holdouts and lockfiles. */
export async function workPatch(
  { workspace, definition }: Run,
  between?: { head: string; tree: string },
): Promise<string> {
  const { head, tree } = between ?? { head: (await workspace.repo.head()).sha, tree: await workspace.tree.snapshot() };
  const left = pathsOutsideWork(definition)
    .slice(0, 500)
    .map((path) => `:(exclude,literal)${workspace.repo.path(path)}`);
  return workspace.repo.patch(head, tree, [...left, ...LOCKFILES], DIFF_LIMIT);
}

export async function workDiff(run: Run, between?: { head: string; tree: string }): Promise<string> {
  const patch = await workPatch(run, between);
  return patch && fenced(patch, 'diff');
}
