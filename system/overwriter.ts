import { chmodSync, constants, copyFileSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { distinct } from '../core/lists.ts';
import { isFile, readText, statOf, walk } from './disk/files.ts';
import { realPath } from './disk/paths.ts';
import { flushToDisk, writeAtomically } from './disk/write.ts';
import { describeCopy, type FileToSave, type SavedCopies, type SavedCopy } from './saved.ts';

/** Whose copies these are, and who is told of each. */
export interface CopyOwner extends Pick<SavedCopy, 'run' | 'key' | 'root' | 'fallbackRoot'> {
  copies: SavedCopies;
  announce(text: string): void;
}

/** Why files are overwritten, as the log says it. `unnamed` logs no path. */
export interface Reason {
  why: string;
  notice?: 'unnamed';
}

/** The one way in which the engine overwrites or deletes in the person's folder. Each method saves what it replaces first. */
export class Overwriter {
  constructor(private readonly owner: CopyOwner) {}

  /** Saves files, and everything under those that are folders. Paths are relative to the root. */
  save(files: readonly (string | FileToSave)[], { why, notice }: Reason): SavedCopy | null {
    const { copies, announce, ...about } = this.owner;
    const expanded = files.flatMap((file): FileToSave[] => {
      const { path, from = join(about.root, path) } = typeof file === 'string' ? { path: file } : file;
      const inside = statOf(from)?.isDirectory() ? (walk(from) ?? []) : [from];
      return inside.map((one) => ({ path: join(path, relative(from, one)), from: one }));
    });
    const copy = copies.save({ ...about, why, unnamed: notice === 'unnamed' }, expanded);
    if (copy) announce(describeCopy(copy));
    return copy;
  }

  /** Replaces a file. With null it is deleted. `path` is absolute. */
  replace(path: string, bytes: string | Buffer | null, reason: Reason): void {
    // A link to a file is written through, so it is that file whose bytes are replaced.
    this.save([relative(this.owner.root, bytes !== null && isFile(path) ? realPath(path) : path)], reason);
    if (bytes === null || !isFile(path)) rmSync(path, { force: true, recursive: true });
    if (bytes !== null) writeAtomically(path, bytes);
  }

  /** Brings files of a copy back, and gives the copy of what they replaced. */
  restore(copy: SavedCopy, files: SavedCopy['files'], reason: Reason): SavedCopy | null {
    const { root } = this.owner;
    const inTheWay = distinct(files.map(({ path }) => obstacleTo(root, path)));
    const replaced = this.save(inTheWay, reason);
    for (const path of inTheWay) rmSync(join(root, path), { force: true, recursive: true });
    for (const file of files) this.write(copy, file);
    return replaced;
  }

  private write(copy: SavedCopy, file: SavedCopy['files'][number]): void {
    const [content, target] = [this.owner.copies.contentOf(copy, file), join(this.owner.root, file.path)];
    mkdirSync(dirname(target), { recursive: true });
    rmSync(target, { force: true, recursive: true });
    if (file.isLink) return void symlinkSync(readText(content), target);
    copyFileSync(content, target, constants.COPYFILE_FICLONE);
    chmodSync(target, file.mode);
    flushToDisk(target);
  }
}

/** What must go for a file to be written: a file in the place of one of its folders, or whatever is at its own path. */
function obstacleTo(root: string, path: string): string {
  for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) {
    if (isFile(join(root, parent))) return parent;
  }
  return path;
}
