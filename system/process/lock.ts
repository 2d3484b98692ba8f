import { mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/errors.ts';
import { identify, isRunning, processIdSchema } from './identity.ts';

/**
 * Runs `work` while no other process does. The lock names its holder, so one left by `kill -9` is taken over at once,
 * where a lock that goes stale by age would cost every recovery its timeout.
 */
export async function withLock<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  mkdirSync(dirname(path), { recursive: true });
  while (!tryLock(path)) await sleep(25);
  try {
    return await work();
  } finally {
    rmSync(path, { force: true });
  }
}

/** `withLock` for work that takes a moment and awaits nothing. No `withLock` may use the same path. */
export function withLockSync<T>(path: string, work: () => T): T {
  mkdirSync(dirname(path), { recursive: true });
  while (!tryLock(path)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
  try {
    return work();
  } finally {
    rmSync(path, { force: true });
  }
}

function tryLock(path: string): boolean {
  try {
    symlinkSync(JSON.stringify(identify(process.pid)), path);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  // Breaking a lock is itself locked, so that two waiters cannot remove each other's fresh lock.
  if (isAbandoned(path) && tryLock(`${path}.break`)) {
    if (isAbandoned(path)) rmSync(path, { force: true });
    rmSync(`${path}.break`, { force: true });
  }
  return false;
}

function isAbandoned(path: string): boolean {
  try {
    return !isRunning(processIdSchema.parse(JSON.parse(readlinkSync(path))));
  } catch (error) {
    return codeOf(error) !== 'ENOENT';
  }
}
