import { join } from 'node:path';
import * as z from 'zod';
import { isLive } from '../core/status.ts';
import { digest } from '../system/disk/digest.ts';
import { isFile } from '../system/disk/files.ts';
import { readRebuildable, unlessDamaged, writeStored } from '../system/disk/json.ts';
import type { RepoInfo } from '../system/git/repo.ts';
import { withLock } from '../system/process/lock.ts';
import { findRun, listRuns, type StoredRun } from './runs.ts';

// One run at a time owns a working tree. The owner file is in the git folder, where every installation finds it.

function ownerFile(home: string, repo: RepoInfo): string {
  return repo.kind === 'shadow'
    ? join(home, 'owners', `${digest(repo.root)}.json`)
    : join(repo.gitDir, 'ralph', 'owner.json');
}

/** The last run that took this working tree, whether or not it has ended. */
export function lastOwner(home: string, repo: RepoInfo): StoredRun | null {
  const file = ownerFile(home, repo);
  const owner = readRebuildable(file, z.object({ home: z.string(), key: z.string() }));
  if (owner) return unlessDamaged(() => findRun(owner.home, owner.key));
  if (!isFile(file)) return null;
  // The file is damaged, so the runs themselves are asked.
  const here = listRuns(home).filter(({ definition }) => definition.repo.root === repo.root);
  return here.find((run) => isLive(run.state())) ?? here[0] ?? null;
}

/** Runs `work` while no other process may take this working tree. `take` makes a run its owner. */
export function withOwnershipLock<T>(
  home: string,
  repo: RepoInfo,
  work: (take: (key: string) => void) => Promise<T>,
): Promise<T> {
  const file = ownerFile(home, repo);
  return withLock(`${file}.lock`, () => work((key) => writeStored(file, { home, key })));
}
