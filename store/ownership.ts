import { join } from 'node:path';
import * as z from 'zod';
import { digest } from '../system/disk/digest.ts';
import { readStored, writeStored } from '../system/disk/json.ts';
import type { RepoInfo } from '../system/git/repo.ts';
import { withLock } from '../system/process/lock.ts';
import { findRun, type StoredRun } from './runs.ts';

// One run at a time owns a working tree. The owner file is in the git folder, where every installation finds it.

function ownerFile(home: string, repo: RepoInfo): string {
  return repo.kind === 'shadow'
    ? join(home, 'owners', `${digest(repo.root)}.json`)
    : join(repo.gitDir, 'ralph', 'owner.json');
}

/** The last run that took this working tree, whether or not it has ended. */
export function lastOwner(home: string, repo: RepoInfo): StoredRun | null {
  const owner = readStored(ownerFile(home, repo), z.object({ home: z.string(), key: z.string() }));
  return owner && findRun(owner.home, owner.key);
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
