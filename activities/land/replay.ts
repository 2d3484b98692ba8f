import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Clone } from '../../checkouts/clone.ts';
import type { Candidate } from '../../store/candidate.ts';
import { refsOf } from '../../store/definition.ts';
import { noWorkOn } from '../../store/task-state.ts';
import { orNull, splitZero } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import { attemptRef, candidateOf } from '../step/candidates.ts';
import { cloneFor } from '../step/checkouts.ts';
import type { Step } from '../step/step.ts';

// Puts work on top of another commit. Only git runs for that, in a clone.

/** Gives the paths with conflicts. The checkout then holds them with their markers. */
async function pick({ repo }: Clone, flags: readonly string[], commit: string): Promise<string[]> {
  try {
    await repo.git(['-c', 'rerere.enabled=false', 'cherry-pick', '-m', '1', ...flags, commit]);
    return [];
  } catch (error) {
    const conflicts = splitZero(await repo.git(['diff', '-z', '--name-only', '--diff-filter=U']));
    if (conflicts.length === 0) throw error;
    return conflicts;
  }
}

async function cloneAt({ run }: Step, commit: string): Promise<Clone> {
  const clone = await cloneFor(run, 'trial');
  rmSync(join(clone.folder, 'use'), { force: true });
  await clone.moveTo(commit);
  return clone;
}

/** The same work on another base, and the paths in which it then has conflict markers. */
export async function putOnTop(
  step: Step,
  candidate: Candidate,
  onto: string,
  ref = attemptRef(step),
): Promise<{ candidate: Candidate; conflicts: string[] }> {
  if (candidate.base === onto) return { candidate, conflicts: [] };
  if (candidate.commit === candidate.base) return { candidate: noWorkOn(onto), conflicts: [] };
  const clone = await cloneAt(step, onto);
  const conflicts = await pick(clone, ['--no-commit'], candidate.commit);
  if (conflicts.length > 0) await clone.repo.git(['update-index', '--add', '--remove', '--', ...conflicts]);
  const moved = await candidateOf(step, onto, await clone.repo.git(['write-tree']), { checkout: clone, ref });
  return { candidate: moved.commit === onto ? moved : { ...moved, work: candidate.work }, conflicts };
}

/**
 * Makes the commits after `base` up to `tip` again on `onto`, with their messages. Gives each old one's new one.
 * Those in `copies` are there already, and are not made again.
 */
export async function replay(
  step: Step,
  base: string,
  tip: string,
  onto: string,
  copies: ReadonlyMap<string, string> = new Map(),
): Promise<{ tip: string; commits: Record<string, string> } | { conflicts: string[] }> {
  const clone = await cloneAt(step, onto);
  const { repo } = clone;
  const commits = Object.fromEntries(copies);
  const listed = await repo.git(['rev-list', '--reverse', '--first-parent', tip, `^${base}`, `^${onto}`]);
  for (const commit of listed.split('\n').filter((one) => one && !commits[one])) {
    const conflicts = await pick(clone, ['--keep-redundant-commits', '--cleanup=verbatim'], commit);
    if (conflicts.length > 0) return { conflicts };
    commits[commit] = (await repo.head()).sha;
  }
  const { sha } = await repo.head();
  await clone.publish(sha, `${refsOf(step.run.definition)}/replayed-${step.serial}`);
  return { tip: sha, commits };
}

/** Stores a commit for a branch. It is signed if the repository wants that, and runs no hook. */
export async function writeCommit(
  repo: Repo,
  tree: string,
  parents: readonly string[],
  { text, author }: { text: string; author?: NodeJS.ProcessEnv },
): Promise<string> {
  const signs = (await orNull(repo.git(['config', '--bool', 'commit.gpgSign']))) === 'true';
  const args = ['commit-tree', ...(signs ? ['-S'] : []), ...parents.flatMap((one) => ['-p', one]), `${tree}^{tree}`];
  return repo.git(args, { input: text, env: author });
}

export async function messageOfCommit(
  repo: Repo,
  commit: string,
): Promise<{ text: string; author: NodeJS.ProcessEnv }> {
  const told = await repo.git(['log', '-1', '--format=%an%x00%ae%x00%aI%x00%B', commit, '--']);
  const [GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE, text = ''] = told.split('\0');
  return { text, author: { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE } };
}

/** `onto` with the difference between two commits, and the paths in which that then has conflict markers, which show `name`. */
export async function applyDifference(
  step: Step,
  { from, to, name = 'the other side' }: { from: string; to: string; name?: string },
  onto: string,
): Promise<{ commit: string; conflicts: string[] }> {
  const work = { base: from, commit: await step.run.repo.commit(to, [from], name), work: '' };
  const { candidate, conflicts } = await putOnTop(step, work, onto, `${refsOf(step.run.definition)}/+applied`);
  return { commit: candidate.commit, conflicts };
}
