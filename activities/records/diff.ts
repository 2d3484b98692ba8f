import { fenced } from '../../core/text.ts';
import type { Candidate } from '../../store/candidate.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import type { Run } from '../step/run.ts';

const MOST_PATHSPECS = 500;
const DIFF_LIMIT = 120_000;
const LOCKFILES = ['package-lock.json', 'pnpm-lock.yaml', '*.lock', 'go.sum'].map(
  (name) => `:(exclude,glob)**/${name}`,
);

/** The patch from `base` to `commit`, without lockfiles, records and the paths in `apart`. */
export async function workPatch(
  { repo, definition }: Run,
  { base, commit }: Range,
  apart: readonly string[] = [],
): Promise<string> {
  if (base === commit) return '';
  const left = [...apart, ...pathsOutsideWork(definition)].slice(0, MOST_PATHSPECS);
  return repo.patch(base, commit, [...left.map((path) => `:(exclude,literal)${path}`), ...LOCKFILES], DIFF_LIMIT);
}

type Range = Pick<Candidate, 'base' | 'commit'>;

export async function workDiff(run: Run, work: Range, apart: readonly string[] = []): Promise<string> {
  const patch = await workPatch(run, work, apart);
  return patch && fenced(patch, 'diff');
}
