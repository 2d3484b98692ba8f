import { existsSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/errors.ts';
import { listDirectory, readRange, wasWrittenSince } from '../disk/files.ts';
import { isInside } from '../disk/paths.ts';
import { commandLineOf, HAS_PROC, ps, readProc } from '../process/identity.ts';

/** These can stay running for long, and take no lock. */
const READS_ONLY = /[\0 ](fsmonitor--daemon|cat-file|daemon|credential\S*|log|diff|show|blame)([\0 ]|$)/;

/** Whether a git command that may hold a lock runs in a folder. Without /proc, one in any folder counts. */
export function isGitRunningIn(root: string): boolean {
  if (!HAS_PROC) {
    const commands = ps(['-A', '-o', 'command=']).split('\n');
    return commands.some((command) => /^(\S*\/)?git /.test(command) && !READS_ONLY.test(command));
  }
  return listDirectory('/proc').some(
    (pid) =>
      /^\d/.test(pid) &&
      readProc(pid, 'comm') === 'git\n' &&
      !READS_ONLY.test(readProc(pid, 'cmdline')) &&
      worksIn(pid, root),
  );
}

function worksIn(pid: string, root: string): boolean {
  try {
    return isInside(root, readlinkSync(`/proc/${pid}/cwd`));
  } catch {
    return false;
  }
}

/** Removes a lock that a killed process of the engine's left: one made since `since`, with no git left to hold it. */
export async function clearAbandonedLock(lock: string, root: string, since: number): Promise<void> {
  for (let waited = 0; waited < 10 && existsSync(lock); waited++) await sleep(50);
  if (wasWrittenSince(lock, since) && !isGitRunningIn(root)) rmSync(lock, { force: true });
}

const ENGINES_LOCK = /^durable-ralph (\d+)\n$/;
const INDEX_PATIENCE_MS = 2000;

/**
 * Runs `work` while holding git's lock on the index, so that nobody can stage or commit meanwhile. If someone else
 * holds it for long, as with a commit message open in an editor, `work` runs all the same, and is told so.
 */
export async function withIndexLock<T>(lock: string, work: (isHeld: boolean) => Promise<T>): Promise<T> {
  for (let waited = 0; waited < INDEX_PATIENCE_MS; waited += 20) {
    try {
      writeFileSync(lock, `durable-ralph ${process.pid}\n`, { flag: 'wx' });
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
      clearDeadEngineLock(lock);
      await sleep(20);
      continue;
    }
    return work(true).finally(() => rmSync(lock, { force: true }));
  }
  return work(false);
}

/** Removes the lock of `withIndexLock` if the process that took it has been killed. */
export function clearDeadEngineLock(lock: string): void {
  const pid = ENGINES_LOCK.exec(readRange(lock, 0, 64).toString())?.[1];
  if (pid && !/node|ralph/.test(commandLineOf(Number(pid)))) rmSync(lock, { force: true });
}
