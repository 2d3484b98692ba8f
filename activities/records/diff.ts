import { fenced } from '../../core/text.ts';
import type { ValidationReport } from '../../store/attempt.ts';
import { pathsOutsideWork } from '../../store/checkout.ts';
import type { Run } from '../step/run.ts';

/** A commit, a snapshot, and those of the changes between them that are the work. */
export type WorkSnapshot = Pick<ValidationReport, 'head' | 'tree' | 'changes'>;

const MOST_PATHSPECS = 500;
const DIFF_LIMIT = 120_000;
const LOCKFILES = ['package-lock.json', 'pnpm-lock.yaml', '*.lock', 'go.sum'].map(
  (name) => `:(exclude,glob)**/${name}`,
);

/** The patch of the uncommitted work, without lockfiles and a person's own changes. */
export async function workPatch(
  { workspace, definition }: Run,
  { head, tree, changes }: WorkSnapshot,
): Promise<string> {
  if (changes.length === 0) return '';
  const pathspecs =
    changes.length <= MOST_PATHSPECS
      ? changes.map(({ path }) => `:(literal)${path}`)
      : pathsOutsideWork(definition)
          .slice(0, MOST_PATHSPECS)
          .map((path) => `:(exclude,literal)${workspace.repo.path(path)}`);
  return workspace.repo.patch(head, tree, [...pathspecs, ...LOCKFILES], DIFF_LIMIT);
}

export async function workDiff(run: Run, work: WorkSnapshot): Promise<string> {
  const patch = await workPatch(run, work);
  return patch && fenced(patch, 'diff');
}
