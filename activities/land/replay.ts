import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Clone } from '../../checkouts/clone.ts';
import type { Candidate } from '../../store/candidate.ts';
import { refsOf } from '../../store/definition.ts';
import { noWorkOn } from '../../store/task-state.ts';
import { splitZero } from '../../system/git/git.ts';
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
