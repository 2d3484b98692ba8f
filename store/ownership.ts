import { join } from 'node:path';
import type { RunView } from '../core/view.ts';
import { digest } from '../system/disk/digest.ts';
import { readStored, writeStored } from '../system/disk/json.ts';
import type { RepoInfo } from '../system/git/repo.ts';
import { withLock } from '../system/process/lock.ts';
import { findDefinition, type RunDefinition } from './definition.ts';
import { viewOf } from './status.ts';

// One run at a time owns a working tree. The note of it is in the git folder, where every installation finds it.

export interface Owner {
  home: string;
  definition: RunDefinition;
  view: RunView;
}

function ownerFile(home: string, repo: RepoInfo): string {
  return repo.kind === 'shadow'
    ? join(home, 'owners', `${digest(repo.root)}.json`)
    : join(repo.gitDir, 'ralph', 'owner.json');
}

/** The last run that took this working tree, whether or not it has ended. */
export function lastOwner(home: string, repo: RepoInfo): Owner | null {
  const noted = readStored<{ home: string; key: string }>(ownerFile(home, repo));
  const definition = noted && findDefinition(noted.home, noted.key);
  return definition ? { home: noted.home, definition, view: viewOf(noted.home, definition) } : null;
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
