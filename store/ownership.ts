import { join } from 'node:path';
import * as z from 'zod';
import { isLive } from '../core/status/status.ts';
import { digest } from '../system/disk/digest.ts';
import { isFile } from '../system/disk/files.ts';
import { readRebuildable, unlessDamaged, writeStored } from '../system/disk/json.ts';
import { branchName } from '../system/git/repo.ts';
import { withLock } from '../system/process/lock.ts';
import { isQueued, type RunDefinition } from './definition.ts';
import { findRun, listRuns, type StoredRun } from './runs.ts';

// One run at a time lands on a branch. The owner file is in the git folder, where every installation finds it.

type Target = Pick<RunDefinition, 'repo' | 'start' | 'baseBranch'>;

function ownerFile(home: string, { repo, start, baseBranch }: Target): string {
  if (repo.kind === 'shadow') return join(home, 'owners', `${digest(repo.root)}.json`);
  const isOwnBranch = branchName(start.ref) === baseBranch;
  return join(repo.gitDir, 'ralph', isOwnBranch ? 'owner.json' : `owner-${digest(start.ref ?? '')}.json`);
}

/** The last run that took this folder, or the other branch that is named, whether or not it has ended. */
export function lastOwner(home: string, target: Target): StoredRun | null {
  const file = ownerFile(home, target);
  const owner = readRebuildable(file, z.object({ home: z.string(), key: z.string() }));
  const found = owner && unlessDamaged(() => findRun(owner.home, owner.key));
  // A run that follows its pull request has moved to another branch.
  if (owner) return found && ownerFile(home, found.definition) === file ? found : null;
  if (!isFile(file)) return null;
  // The file is damaged, so the runs themselves are asked.
  const here = listRuns(home).filter(({ definition }) => !isQueued(definition) && ownerFile(home, definition) === file);
  return here.find((run) => isLive(run.state())) ?? here[0] ?? null;
}

/** Runs `work` while no other process may take it. `take` makes a run its owner. */
export function withOwnershipLock<T>(
  home: string,
  target: Target,
  work: (take: (key: string) => void) => Promise<T>,
): Promise<T> {
  const file = ownerFile(home, target);
  return withLock(`${file}.lock`, () => work((key) => writeStored(file, { home, key })));
}
