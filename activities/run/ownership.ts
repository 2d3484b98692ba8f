import { join } from 'node:path';
import { applyEvent, blankView, type RunView } from '../../core/events.ts';
import { blankStatus } from '../../core/status.ts';
import { digest } from '../disk/digest.ts';
import { load, store } from '../disk/files.ts';
import { withLock } from '../disk/lock.ts';
import type { RepoInfo } from '../git/repo.ts';
import { runDirectory } from './home.ts';
import { eventReader } from './journal.ts';
import { findRecord, type RunRecord } from './record.ts';

// One run at a time owns a working tree. The note of it is in the git folder, where every installation finds it.

export interface Owner {
  home: string;
  record: RunRecord;
  view: RunView;
}

function ownerFile(home: string, repo: RepoInfo): string {
  return repo.kind === 'shadow'
    ? join(home, 'owners', `${digest(repo.root)}.json`)
    : join(repo.gitDir, 'ralph', 'owner.json');
}

export function viewOf(home: string, record: RunRecord): RunView {
  const view = blankView(blankStatus(record.name, record.workflowId));
  for (const event of eventReader(runDirectory(home, record.key))()) applyEvent(view, event);
  return view;
}

/** The last run that took this working tree, whether or not it has ended. */
export function lastOwner(home: string, repo: RepoInfo): Owner | null {
  const noted = load<{ home: string; key: string }>(ownerFile(home, repo));
  const record = noted && findRecord(noted.home, noted.key);
  return record ? { home: noted.home, record, view: viewOf(noted.home, record) } : null;
}

/** Runs `work` while no other process may take this working tree. `take` makes a run its owner. */
export function withWorkspace<T>(
  home: string,
  repo: RepoInfo,
  work: (take: (key: string) => void) => Promise<T>,
): Promise<T> {
  const file = ownerFile(home, repo);
  return withLock(`${file}.lock`, () => work((key) => store(file, { home, key })));
}
