import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname } from 'node:path';
import { readBytes } from '../disk/files.ts';
import { TEMPORARY_SUFFIX } from '../disk/temporary.ts';

/**
 * Copies an index with its time. Git trusts cached entries that are older than the index, so a newer time could hide a
 * change.
 */
export function copyIndex(from: string, to: string): void {
  const stat = statSync(from, { throwIfNoEntry: false });
  if (!stat) {
    rmSync(to, { force: true });
    return;
  }
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to + TEMPORARY_SUFFIX);
  utimesSync(to + TEMPORARY_SUFFIX, stat.atime, new Date(Math.floor(stat.mtimeMs)));
  renameSync(to + TEMPORARY_SUFFIX, to);
}

/** Whether an index ends with the checksum of its content. Git writes zeros there under `index.skipHash`. */
export function isWholeIndex(path: string): boolean {
  const bytes = readBytes(path);
  if (bytes?.toString('latin1', 0, 4) !== 'DIRC') return false;
  return ['sha1', 'sha256'].some((algorithm) => {
    const size = algorithm === 'sha1' ? 20 : 32;
    const stored = bytes.subarray(-size);
    return (
      stored.equals(createHash(algorithm).update(bytes.subarray(0, -size)).digest()) ||
      stored.every((byte) => byte === 0)
    );
  });
}
