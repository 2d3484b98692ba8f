import { spawnSync } from 'node:child_process';
import { existsSync, readlinkSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { listDirectory, wasWrittenSince } from '../disk/files.ts';
import { isInside } from '../disk/paths.ts';
import { HAS_PROC, readProc } from '../process/identity.ts';

/** These can stay running for long, and take no lock. */
const READS_ONLY = /[\0 ](fsmonitor--daemon|cat-file|daemon|credential\S*|log|diff|show|blame)([\0 ]|$)/;

/** Whether a git command that may hold a lock runs in a folder. Without /proc, one in any folder counts. */
export function isGitRunningIn(root: string): boolean {
  if (!HAS_PROC) {
    const commands = spawnSync('ps', ['-axo', 'command='], { encoding: 'utf8' }).stdout?.split('\n') ?? [];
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
