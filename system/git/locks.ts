import { spawnSync } from 'node:child_process';
import { existsSync, linkSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listDirectory, readRange, statOf, wasWrittenSince } from '../disk/files.ts';
import { parseJsonObject } from '../disk/json.ts';
import { isInside } from '../disk/paths.ts';
import { temporaryBeside } from '../disk/temporary.ts';
import { HAS_PROC, identify, isRunning, type ProcessId, ps, readProc } from '../process/identity.ts';

/** These can stay running for long, and take no lock. */
const READS_ONLY = /^(fsmonitor--daemon|cat-file|daemon|credential.*|log|diff|show|blame)$/;
const TAKES_VALUE = ['-c', '-C', '--git-dir', '--work-tree', '--namespace'];

/** The git commands that run in a folder, such as `commit`. */
export function gitCommandsIn(root: string): string[] {
  const lines = HAS_PROC
    ? listDirectory('/proc')
        .filter((pid) => /^\d/.test(pid) && readProc(pid, 'comm') === 'git\n' && worksIn(pid, root))
        .map((pid) => readProc(pid, 'cmdline').split('\0'))
    : ps(['-A', '-o', 'pid=,command='])
        .split('\n')
        .map((line) => line.trim().split(/ +/))
        .filter(([pid = '', program = '']) => basename(program) === 'git' && worksIn(pid, root))
        .map((words) => words.slice(1));
  return lines.map(
    (words) => words.find((word, at) => at > 0 && word[0] !== '-' && !TAKES_VALUE.includes(words[at - 1] ?? '')) ?? '',
  );
}

/** Whether a git command that may hold a lock runs in a folder. */
export function isGitRunningIn(root: string): boolean {
  return gitCommandsIn(root).some((command) => !READS_ONLY.test(command));
}

function worksIn(pid: string, root: string): boolean {
  if (!HAS_PROC) {
    const { error, stdout } = spawnSync('lsof', ['-a', '-d', 'cwd', '-p', pid, '-Fn'], { encoding: 'utf8' });
    return error !== undefined || isInside(root, /^n(.*)/m.exec(stdout)?.[1] ?? '/');
  }
  try {
    return isInside(root, readlinkSync(`/proc/${pid}/cwd`));
  } catch {
    return false;
  }
}

/** Git holds the lock of a ref for an instant. */
const ABANDONED_MS = 1500;

/** Removes those of git's locks that are old, if no git is left to hold them. Gives the ones that remain. */
export async function clearAbandonedLocks(locks: readonly string[], root: string): Promise<string[]> {
  const held = (): string[] => locks.filter((lock) => existsSync(lock));
  const isYoung = (lock: string): boolean => wasWrittenSince(lock, Date.now() - ABANDONED_MS);
  for (let waited = 0; waited <= ABANDONED_MS && held().some(isYoung); waited += 50) await sleep(50);
  for (const lock of held()) if (!isYoung(lock) && !isGitRunningIn(root)) rmSync(lock, { force: true });
  return held();
}

/** Takes one of git's locks, and gives the function that releases it. Null if somebody else has it. */
export function takeLock(lock: string): (() => void) | null {
  if (isAbandoned(lock)) rmSync(lock, { force: true });
  const mine = temporaryBeside(lock);
  writeFileSync(mine, JSON.stringify({ ralph: identify(process.pid) }), { flush: true });
  const isTaken = placeNew(mine, lock);
  rmSync(mine, { force: true });
  return isTaken ? () => rmSync(lock, { force: true }) : null;
}

/** Whether a lock is from `takeLock`, and its process has been killed. */
export function isAbandoned(lock: string): boolean {
  const owner = parseJsonObject<{ ralph?: ProcessId }>(readRange(lock, 0, 200).toString())?.ralph;
  return owner !== undefined && !isRunning(owner);
}

/** Moves a file, whole, to a path at which there is nothing. False if there is something. */
export function placeNew(file: string, path: string): boolean {
  try {
    if (statOf(file)?.isSymbolicLink()) symlinkSync(readlinkSync(file), path);
    else linkSync(file, path);
  } catch {
    // Some disks have no hard links.
    if (statOf(path)) return false;
    renameSync(file, path);
  }
  rmSync(file, { force: true });
  return true;
}
