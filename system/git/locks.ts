import { existsSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { wasWrittenSince } from '../disk/files.ts';

/** A lock made since `since`, by a process of ours that has been killed, stays for good. Anyone else's goes quickly. */
export async function clearAbandonedLock(lock: string, since: number): Promise<void> {
  for (let waited = 0; waited < 10 && existsSync(lock); waited++) await sleep(50);
  if (wasWrittenSince(lock, since)) rmSync(lock, { force: true });
}
