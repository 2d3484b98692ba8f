import { join } from 'node:path';
import { z } from 'zod';
import { branchOf } from '../../store/definition.ts';
import { readRebuildable, writeStored } from '../../system/disk/json.ts';
import { orNull } from '../../system/git/git.ts';
import type { Run } from '../step/run.ts';

// The branches on which a build's loops work.

const markerOf = ({ directory }: Run, name: string): string => join(directory, 'merges', `${name}.json`);

/** Notes where a component's branch was when it was merged. Its commits may have been made again since. */
export function noteMerged(run: Run, name: string, tip: string): void {
  writeStored(markerOf(run, name), { tip });
}

/** Null for a component that has not merged. */
export function mergedTipOf(run: Run, name: string): string | null {
  return readRebuildable(markerOf(run, name), z.object({ tip: z.string() }))?.tip ?? null;
}

export async function branchesOfBuild({ repo, definition }: Run): Promise<string[]> {
  const args = ['for-each-ref', '--format=%(refname:lstrip=2)', `refs/heads/${branchOf(definition, '*')}`];
  return (await repo.git(args)).split('\n').filter(Boolean);
}

/** Deletes those that hold nothing but what has landed, and that no person has checked out. Gives the others. */
export async function deleteMergedBranches(run: Run): Promise<string[]> {
  const { repo, definition } = run;
  for (const branch of await branchesOfBuild(run)) {
    const tip = (await repo.resolve(`refs/heads/${branch}`)) ?? '';
    const wasMerged = tip === mergedTipOf(run, branch.slice(`${branchOf(definition)}--`.length));
    if (wasMerged || (await repo.contains(definition.start.ref ?? 'HEAD', tip)))
      await orNull(repo.git(['branch', '-D', branch]));
  }
  return branchesOfBuild(run);
}
