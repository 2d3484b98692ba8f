import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf } from '../../../core/errors.ts';
import { listSome } from '../../../core/text.ts';
import { stampOf } from '../../disk/files.ts';
import { GitError } from '../git.ts';
import { clearAbandonedLocks, gitCommandsIn, takeLock } from '../locks.ts';
import type { Repo } from '../repo.ts';
import { hasReached, isCheckedOut, moveRef, operationIn, otherWorktreeOf, refLocks, tipOf } from './refs.ts';
import { type Survey, survey } from './survey.ts';
import { Swap } from './swap.ts';

export { isCheckedOut, tipOf };

export interface Landing {
  /** The person's. It already has `commit`. */
  repo: Repo;
  /** Null for a HEAD that was detached when the run began. */
  ref: string | null;
  /** Where the ref must be. A ref that does not exist is made. */
  expected: string;
  /** A descendant of `expected`. */
  commit: string;
  /** Files or folders that stay as they are, and are never in the way. Only their entries in the index follow the commit. */
  kept?: readonly string[];
  /** The run's own, for scratch files. */
  folder: string;
  /** Makes an announced saved copy of files that hold something which git does not see. */
  save(paths: readonly string[], why: string): void;
}

export type Landed =
  | { kind: 'landed' }
  | { kind: 'moved' }
  /** `isBrief` is for a lock or a git command in progress, which is worth waiting for. */
  | { kind: 'blocked'; why: string; isBrief: boolean };

/** Commands that read HEAD or the files, and act on them later without holding a lock in between. */
const SWITCHES = ['checkout', 'switch', 'rebase', 'bisect'];
const COMMITS = [...SWITCHES, 'commit', 'merge', 'pull', 'am', 'cherry-pick', 'revert', 'reset', 'stash'];

/** Long enough for another run's landing, or for a git command that waits for nobody. */
const PATIENCE_MS = 2000;

const blocked = (why: string, isBrief = false): Landed => ({ kind: 'blocked', why, isBrief });
const SWITCHED = blocked('another branch has just been checked out', true);

/**
 * Fast-forwards a ref, with the index and the files if it is checked out. It does all of that or nothing, and runs no hook.
 * It can be killed and repeated. A commit that has landed once counts as landed, also if the person has dropped it since.
 *
 * This is not `git merge --ff-only`, which overwrites edits that git does not see, moves whichever branch is checked out,
 * and cannot be repeated after it has failed halfway.
 */
export async function land(landing: Landing): Promise<Landed> {
  const { repo, ref } = landing;
  try {
    if (!(await recoverLanding(repo))) return (await outcomeSoFar(landing)) ?? lockedBy(repo.indexLock);
    const isHere = await isCheckedOut(repo, ref);
    const outcome = (await outcomeSoFar(landing)) ?? (await obstacleTo(landing, isHere));
    return outcome ?? (await (isHere ? landInFolder(landing) : landElsewhere(landing)));
  } catch (error) {
    if (!(error instanceof GitError) && !codeOf(error)) throw error;
    return (await outcomeSoFar(landing)) ?? blocked(messageOf(error), /\block/.test(messageOf(error)));
  }
}

/** Undoes what a killed landing left half done, and frees its lock. False if somebody else has the index's lock. */
export async function recoverLanding(repo: Repo): Promise<boolean> {
  const swap = new Swap(repo);
  return !swap.wasInterrupted || !(await withIndexLocked(repo, () => swap.settle()));
}

/** Null while the ref is still where it was expected. */
async function outcomeSoFar({ repo, ref, expected, commit }: Landing): Promise<Landed | null> {
  const tip = await tipOf(repo, ref);
  if (await hasReached(repo, ref ?? 'HEAD', tip, commit)) return { kind: 'landed' };
  return tip === expected || (ref && !tip) ? null : { kind: 'moved' };
}

async function obstacleTo({ repo, ref }: Landing, isHere: boolean): Promise<Landed | null> {
  const { root } = repo.info;
  const [lock] = await clearAbandonedLocks(refLocks(repo, ref, isHere), root);
  if (lock) return lockedBy(lock);
  const worktree = ref && (await otherWorktreeOf(repo, ref));
  if (worktree) return blocked(`the branch is checked out in ${worktree} (switch to another one there)`);
  return personIsBusy(repo, isHere);
}

async function personIsBusy(repo: Repo, isHere: boolean): Promise<Landed | null> {
  const { root } = repo.info;
  const running = gitCommandsIn(root).find((command) => (isHere ? COMMITS : SWITCHES).includes(command));
  if (running) return blocked(`\`git ${running}\` is running in ${root} (let it finish)`, true);
  const operation = isHere && (await operationIn(repo));
  return operation ? blocked(`a ${operation} is under way in ${root} (finish or abort it)`) : null;
}

/** A switch that read the branch before it moved would leave the old files under the new commit. The lock makes it fail. */
function landElsewhere({ repo, ref, expected, commit }: Landing): Promise<Landed> {
  return withIndexLocked(repo, async (): Promise<Landed> => {
    const busy = await personIsBusy(repo, false);
    if (busy || !ref || (await isCheckedOut(repo, ref))) return busy ?? SWITCHED;
    await moveRef(repo, ref, commit, (await tipOf(repo, ref)) && expected);
    for (let waited = 0; waited < PATIENCE_MS && (await personIsBusy(repo, false)); waited += 50) await sleep(50);
    return { kind: 'landed' };
  });
}

/** The ref moves last, and that decides whether the rest is kept or undone. */
async function landInFolder(landing: Landing): Promise<Landed> {
  const { repo, ref, expected, commit, kept, folder } = landing;
  const from = (await tipOf(repo, ref)) && expected;
  const look = (): Promise<Survey> => survey(repo, from, commit, new Set(kept), join(folder, 'landing'));
  // The person's git commands fail while the index is locked, so a landing that is blocked never takes the lock.
  const stamp = stampOf(repo.index);
  const first = await look();
  if (first.inTheWay.length > 0) return (await outcomeSoFar(landing)) ?? editsInTheWay(first);
  return withIndexLocked(repo, async () => {
    const swap = new Swap(repo);
    await swap.settle();
    const outcome = (await personIsBusy(repo, true)) ?? (await outcomeSoFar(landing));
    if (outcome || !(await isCheckedOut(repo, ref))) return outcome ?? SWITCHED;
    const found = stampOf(repo.index) === stamp ? first : await look();
    if (found.inTheWay.length > 0) return editsInTheWay(found);
    if (found.unseen.length > 0) landing.save(found.unseen, 'a commit replaced content that a git filter leaves out');
    try {
      const edited = await swap.apply(commit, found.steps);
      if (edited) return blocked(`${edited} is being edited`, true);
      // Some commands begin without the index, such as `git switch -c` and `git reset --soft`.
      const late = (await isCheckedOut(repo, ref)) ? await personIsBusy(repo, true) : SWITCHED;
      if (!late) await moveRef(repo, ref, commit, from);
      return late ?? { kind: 'landed' };
    } finally {
      await swap.settle();
    }
  });
}

async function withIndexLocked<T>(repo: Repo, work: () => Promise<T>): Promise<T | Landed> {
  if (repo.info.kind === 'shadow') await clearAbandonedLocks([repo.indexLock], repo.info.root);
  for (let waited = 0; waited < PATIENCE_MS; waited += 50, await sleep(50)) {
    const release = takeLock(repo.indexLock);
    if (release) return work().finally(release);
  }
  return lockedBy(repo.indexLock);
}

function editsInTheWay({ inTheWay }: Survey): Landed {
  return blocked(`your uncommitted changes to ${listSome(inTheWay)} are in the way (commit, stash or move them)`);
}

function lockedBy(lock: string): Landed {
  return blocked(`git is locked by ${lock} (if no git command is running, delete that file)`, true);
}
