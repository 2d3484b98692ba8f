import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listDirectory, readText } from '../../disk/files.ts';
import { realPath } from '../../disk/paths.ts';
import { orNull } from '../git.ts';
import type { Repo } from '../repo.ts';

const REBASES = ['rebase-merge', 'rebase-apply'];

/** The branch that a rebase or a bisect has detached HEAD from and will return to, or the commit if it began on none. */
function leftFor(gitDir: string): string | null {
  const read = (...path: string[]): string => readText(join(gitDir, ...path)).trim();
  for (const folder of REBASES) {
    const name = read(folder, 'head-name');
    if (name) return name.startsWith('refs/') ? name : read(folder, 'orig-head');
  }
  const start = read('BISECT_START');
  return /^[0-9a-f]{40,64}$/.test(start) ? start : start ? `refs/heads/${start}` : null;
}

/** What the folder has checked out, as if no rebase or bisect were under way. */
async function position(repo: Repo): Promise<{ ref: string | null; sha: string }> {
  const before = leftFor(repo.info.gitDir);
  const head = await repo.head();
  // A rebase that starts or ends meanwhile must not be taken for a detached HEAD.
  const left = head.ref ? null : (before ?? leftFor(repo.info.gitDir));
  if (!left) return head;
  return left.startsWith('refs/') ? { ref: left, sha: head.sha } : { ref: null, sha: left };
}

/**
 * Where the ref is now. Null if it is gone, or if a detached HEAD has since been put on a branch. During a rebase of that
 * branch it is where the branch still is.
 */
export async function tipOf(repo: Repo, ref: string | null): Promise<string | null> {
  if (ref) return repo.resolve(ref);
  const at = await position(repo);
  return at.ref ? null : at.sha;
}

/** Whether that ref is what the person's folder has checked out, also in the middle of rebasing it. */
export async function isCheckedOut(repo: Repo, ref: string | null): Promise<boolean> {
  return (await position(repo)).ref === ref;
}

/** What the person has begun and not finished, with the operations that only a landing must wait for. */
export async function operationIn(repo: Repo): Promise<string | null> {
  const has = (mark: string): boolean => existsSync(join(repo.info.gitDir, mark));
  return (
    (await repo.operation()) ?? (has('BISECT_START') ? 'bisect' : has('sequencer') ? 'cherry-pick or revert' : null)
  );
}

/** The folder of another worktree that has this branch checked out, or will return to it. */
export async function otherWorktreeOf(repo: Repo, ref: string): Promise<string | null> {
  const { commonDir, gitDir } = repo.info;
  const linked = listDirectory(join(commonDir, 'worktrees')).map((name) => join(commonDir, 'worktrees', name));
  for (const other of [commonDir, ...linked].filter((folder) => realPath(folder) !== realPath(gitDir))) {
    const ask = (...args: string[]): Promise<string | null> => orNull(repo.git(args, { env: { GIT_DIR: other } }));
    if ((leftFor(other) ?? (await ask('symbolic-ref', '-q', 'HEAD'))) !== ref) continue;
    if (other !== commonDir) return dirname(readText(join(other, 'gitdir')).trim());
    if ((await ask('config', '--bool', 'core.bare')) !== 'true') return dirname(commonDir);
  }
  return null;
}

/** Whether a ref contains a commit, or has been at it. */
export async function hasReached(repo: Repo, ref: string, tip: string | null, commit: string): Promise<boolean> {
  if (!tip) return false;
  if (await repo.contains(tip, commit)) return true;
  // Git logs a move before it makes it, so after a kill the newest line can be untrue.
  const log = await orNull(repo.git(['reflog', 'show', '--skip=1', '-n', '100', '--format=%H %gs', ref, '--']));
  return log?.split('\n').includes(`${commit} ${REFLOG_MESSAGE}`) ?? false;
}

const REFLOG_MESSAGE = 'ralph: fast-forward';

/** Fails unless the ref is at `from`, or does not exist if that is null. */
export async function moveRef(repo: Repo, ref: string | null, to: string, from: string | null): Promise<void> {
  const args = ['update-ref', '-m', REFLOG_MESSAGE, ...(ref ? [ref] : ['--no-deref', 'HEAD']), to, from ?? ''];
  await repo.git(args, { mayUnlock: () => false });
}

/** The lock files that moving a ref takes. */
export function refLocks(repo: Repo, ref: string | null, isHead: boolean): string[] {
  const { gitDir, commonDir } = repo.info;
  return [
    ...(ref ? [join(commonDir, `${ref}.lock`)] : []),
    ...(isHead ? [join(gitDir, 'HEAD.lock')] : []),
    ...[gitDir, commonDir].map((folder) => join(folder, 'reftable', 'tables.list.lock')),
  ];
}
