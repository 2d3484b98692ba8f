import { linkSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { constants, copyFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { orWhenAbsent } from '../../system/disk/absent.ts';
import { readText, statOf } from '../../system/disk/files.ts';

const FOLDER = /^([0-9a-f]{2}|pack)$/;
const OBJECT_FILE = /^[0-9a-f]{38,}$|^[^.].*\.(pack|promisor|mtimes|idx)$/;

/** For each clone, the folders that lacked nothing, with their stamps then. A long run would list thousands of files each time. */
const completeFolders = new Map<string, Map<string, string | null>>();
const MOST_REMEMBERED = 50;
/** Some disks keep times in steps of this length, so a change within one may not show. */
const COARSEST_CLOCK_MS = 2000;

/**
 * Gives a clone the object files that it lacks, as `git clone --local` does once. Unlike a fetch, this starts no process
 * and works from a shallow or a partial repository. With `mayLink`, hard links save the room.
 */
export async function copyObjects(from: string, to: string, mayLink: boolean): Promise<void> {
  const complete = completeFolders.get(to) ?? new Map<string, string | null>();
  if (completeFolders.size >= MOST_REMEMBERED) completeFolders.clear();
  completeFolders.set(to, complete);
  // Packs come last, so that a loose object which `git gc` packs meanwhile is found there.
  for (const folder of namesIn(from, FOLDER).sort()) {
    const stamp = settledStampOf(join(from, folder), join(to, folder));
    if (stamp && complete.get(folder) === stamp) continue;
    const present = new Set(namesIn(join(to, folder), OBJECT_FILE));
    const missing = namesIn(join(from, folder), OBJECT_FILE).filter((name) => !present.has(name));
    if (missing.length === 0) complete.set(folder, stamp);
    else mkdirSync(join(to, folder), { recursive: true });
    // Git takes a pack for whole once it has an index.
    for (const name of missing.sort((a, b) => Number(a.endsWith('.idx')) - Number(b.endsWith('.idx')))) {
      const isCopied = await copyObject(join(from, folder, name), join(to, folder, name), mayLink);
      if (!isCopied && !namesIn(join(from, folder), OBJECT_FILE).includes(name)) return copyObjects(from, to, mayLink);
    }
  }
}

/** Changes whenever one of the folders gains or loses a file. Null where that cannot be told yet. */
function settledStampOf(...folders: string[]): string | null {
  const stats = folders.map(statOf);
  const isSettled = stats.every((stat) => stat && stat.ctimeMs < Date.now() - COARSEST_CLOCK_MS);
  return isSettled ? stats.map((stat) => `${stat?.ino} ${stat?.ctimeMs}`).join() : null;
}

/** False if the file is gone. */
async function copyObject(from: string, to: string, mayLink: boolean): Promise<boolean> {
  try {
    if (mayLink) linkSync(from, to);
    else {
      const temporary = `${to}.${process.pid}.tmp`;
      await copyFile(from, temporary, constants.COPYFILE_FICLONE);
      renameSync(temporary, to);
    }
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    if (!mayLink) throw error;
    return codeOf(error) === 'EEXIST' || copyObject(from, to, false);
  }
}

/** Deletes the object files that only the clone has, so that a clone which is used again and again does not grow. */
export function dropOwnObjects(from: string, to: string): void {
  for (const folder of namesIn(to, FOLDER)) {
    const theirs = new Set(namesIn(join(from, folder), OBJECT_FILE));
    for (const name of namesIn(join(to, folder), /./).filter((one) => !theirs.has(one)))
      rmSync(join(to, folder, name), { recursive: true, force: true });
  }
}

/** The other object stores that a store borrows from. */
export function alternatesOf(store: string): string[] {
  const lines = readText(join(store, 'info/alternates')).split('\n');
  return lines.filter((line) => line && !line.startsWith('#')).map((line) => resolve(store, line));
}

function namesIn(folder: string, pattern: RegExp): string[] {
  return orWhenAbsent(() => readdirSync(folder), []).filter((name) => pattern.test(name));
}
