import {
  type CopySyncOptions,
  closeSync,
  cpSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { orWhenAbsent } from './absent.ts';
import { statOf } from './files.ts';
import { realPath } from './paths.ts';
import { temporaryBeside } from './temporary.ts';

/**
 * Replaces a file so that a reader, a crash or a power cut finds either the old content or the new. Links are kept, and so
 * is the mode unless one is given. `flush: false` is for a file that nothing depends on, such as a log.
 */
export function writeAtomically(
  path: string,
  content: string | Buffer,
  { flush = true, mode }: { flush?: boolean; mode?: number } = {},
): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (!existing) mkdirSync(dirname(path), { recursive: true });
  const target = existing ? realPath(path) : path;
  const temporary = temporaryBeside(target);
  try {
    writeFileSync(temporary, content, { mode: mode ?? existing?.mode, flush });

    renameSync(temporary, target);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
  if (flush) flushToDisk(dirname(target));
}

/** Copies a file, a folder, or a link as it is written. From Node 22 on, `cpSync` judges a link by what it leads to. */
export function copyEntry(from: string, to: string, options: CopySyncOptions = {}): void {
  if (statOf(from)?.isSymbolicLink()) {
    mkdirSync(dirname(to), { recursive: true });
    rmSync(to, { force: true });
    symlinkSync(readlinkSync(from), to);
  } else cpSync(from, to, { recursive: true, verbatimSymlinks: true, ...options });
}

/** Moves a file, a link or a folder into the place of another, or of a folder that holds no file, also from another disk. */
export function moveFile(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  if (statOf(to)?.isDirectory()) rmSync(to, { recursive: true });
  try {
    renameSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    const temporary = temporaryBeside(to);
    copyEntry(from, temporary, { preserveTimestamps: true });
    renameSync(temporary, to);
    rmSync(from, { recursive: true });
  }
}

/** Waits until a file's content, or a folder's list of names, is on the disk. */
export function flushToDisk(path: string): void {
  const file = orWhenAbsent(() => openSync(path, 'r'), null);
  if (file === null) return;
  try {
    fsyncSync(file);
  } catch (error) {
    // Some file systems cannot flush a folder.
    if (!['EINVAL', 'ENOTSUP', 'EBADF'].includes(String(codeOf(error)))) throw error;
  } finally {
    closeSync(file);
  }
}

/** Prettier reads no `.gitignore` but the root's. This setting makes it pass over every file of a folder. */
const UNFORMATTED = '{ "requirePragma": true }\n';

/** Makes a folder that git and Prettier do not see, without touching any ignore file of the user's. */
export function makeIgnoredFolder(directory: string): void {
  if (['.gitignore', '.prettierrc'].every((name) => existsSync(join(directory, name)))) return;
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, '.gitignore'), '*\n');
  writeFileSync(join(directory, '.prettierrc'), UNFORMATTED);
}
