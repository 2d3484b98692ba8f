import { randomBytes } from 'node:crypto';
import { statfsSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { orWhenAbsent } from '../system/disk/absent.ts';
import { statOf } from '../system/disk/files.ts';

// Space that is held back on RALPH_HOME's disk. When that disk fills, it is what lets the call in hand be recorded, the
// server keep its history, and the run write why it ended. An empty file means that the reserve has been given up.

const RESERVE_BYTES = 16 * 1024 ** 2;
const FULL_BELOW_BYTES = 64 * 1024;
const WATCH_MS = 50;

const fileOf = (home: string): string => join(home, 'reserve');

function freeBytes(home: string): number {
  const { blocks, bavail, bsize } = statfsSync(home);
  // Some file systems report no size at all.
  return blocks === 0 ? Number.POSITIVE_INFINITY : bavail * bsize;
}

/** Sets the reserve aside, unless it is there. On a small disk it takes half of what is free. */
export function keepReserve(home: string): void {
  if (statOf(fileOf(home))?.size) return;
  // Zeros would take no space on a disk that compresses.
  writeFileSync(fileOf(home), randomBytes(Math.min(RESERVE_BYTES, Math.floor(freeBytes(home) / 2))));
}

/** For as long as this process lives, gives the reserve up as soon as the disk is full. */
export function watchDisk(home: string): void {
  setInterval(() => releaseIfFull(home), WATCH_MS).unref();
}

export function releaseIfFull(home: string): void {
  orWhenAbsent(() => freeBytes(home) < FULL_BELOW_BYTES && truncateSync(fileOf(home)), null);
}

export function hasDiskFilled(home: string): boolean {
  return statOf(fileOf(home))?.size === 0;
}

/** Throws if the reserve has been given up, unless plenty of space has come back since. */
export function requireRoom(home: string): void {
  releaseIfFull(home);
  if (!hasDiskFilled(home)) return;
  if (freeBytes(home) < 4 * RESERVE_BYTES)
    throw Object.assign(new Error(`there is no space left for ${home}`), { code: 'ENOSPC' });
  keepReserve(home);
}
