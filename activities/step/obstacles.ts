import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { wrongBranch } from '../../store/checkout.ts';
import { clearDeadEngineLock, isGitRunningIn } from '../../system/git/locks.ts';
import type { Repo } from '../../system/git/repo.ts';
import type { Step } from './step.ts';

/** How long a person may keep git locked, as with a commit message open in an editor. */
const LOCK_PATIENCE_MS = 30 * 60_000;
/** A lock with no git running is stale, or belongs to a program with a git of its own, which holds it briefly. */
const STALE_LOCK_PATIENCE_MS = 5000;
/** A rebase or merge without conflicts is over in this time. */
const OPERATION_PATIENCE_MS = 10_000;

/** Waits while a person's git command holds the index, or until the run is stopped. */
export async function waitForIndex(step: Step, repo: Repo): Promise<void> {
  clearDeadEngineLock(repo.indexLock);
  for (let waited = 0, idle = 0; existsSync(repo.indexLock) && !step.isInterrupted(); waited += 100) {
    step.run.throwIfAbandoned();
    idle = isGitRunningIn(repo.info.root) ? 0 : idle + 100;
    if (idle >= STALE_LOCK_PATIENCE_MS || waited >= LOCK_PATIENCE_MS) return;
    if (waited === 1000) step.logDecision('index-lock', 'waiting for a git command of yours to finish');
    await sleep(100);
  }
}

/** Why the run may not work in its workspace until a person has acted, or null. */
export async function findObstacle(step: Step, repo: Repo): Promise<string | null> {
  const { definition } = step.run;
  if (definition.job.planOnly) return null;
  for (let waited = 0; repo.operation && waited < OPERATION_PATIENCE_MS && !step.isInterrupted(); waited += 100)
    await sleep(100);
  if (repo.operation)
    return `a git ${repo.operation} is under way in ${repo.info.root}. Finish or abort it, then resume`;
  const wrong = await wrongBranch(definition, repo);
  return wrong && `${wrong}, then resume`;
}
