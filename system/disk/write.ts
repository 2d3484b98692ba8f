import { existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { realPath } from './paths.ts';

export const TEMPORARY_SUFFIX = '.ralph-tmp';

/** Replaces a file so that a reader, or a crash, finds either the old content or the new. Links and mode are kept. */
export function writeAtomically(path: string, content: string | Buffer): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (!existing) mkdirSync(dirname(path), { recursive: true });
  const target = existing ? realPath(path) : path;
  const temporary = `${target}.${process.pid}${TEMPORARY_SUFFIX}`;
  try {
    writeFileSync(temporary, content, { mode: existing?.mode });
    renameSync(temporary, target);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

/** Makes a folder that git does not see, without touching any ignore file of the user's. */
export function makeIgnoredFolder(directory: string): void {
  if (existsSync(join(directory, '.gitignore'))) return;
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, '.gitignore'), '*\n');
}
