import { createHash, randomBytes } from 'node:crypto';
import {
  chmodSync,
  constants,
  copyFileSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { count, listSome, oneLine } from '../core/text.ts';
import { listDirectory, readRange, sizeOf, statOf } from './disk/files.ts';
import { readWithBackup, unlessDamaged, writeWithBackup } from './disk/json.ts';
import { flushToDisk } from './disk/write.ts';

const savedCopySchema = z.object({
  id: z.string(),
  /** The name and the key of the run that made it. */
  run: z.string(),
  key: z.string(),
  at: z.number(),
  why: z.string(),
  /** Its paths could give a holdout scenario away, so the run's logs do not name them. */
  unnamed: z.boolean().optional(),
  /** The folder that the files were in, and the one to restore to if that is gone. */
  root: z.string(),
  fallbackRoot: z.string(),
  /** Paths are relative to `root`. The content of a link is its target. */
  files: z.array(z.object({ path: z.string(), mode: z.number(), isLink: z.boolean() })),
});
export type SavedCopy = z.infer<typeof savedCopySchema>;

/** A file to save as `path`. Its bytes are read from `from`, if that is another place. */
export interface FileToSave {
  path: string;
  from?: string;
}

/** Copies of files with their bytes and modes. They are plain files outside any repository, so nothing can push them. */
export class SavedCopies {
  constructor(private readonly folder: string) {}

  /** Saves those of the files that exist, and flushes them. Saving the same again gives the same copy. */
  save(about: Omit<SavedCopy, 'id' | 'at' | 'files'>, wanted: readonly FileToSave[]): SavedCopy | null {
    const present = wanted.flatMap(({ path, from = join(about.root, path) }) => {
      const stat = statOf(from);
      return stat?.isFile() || stat?.isSymbolicLink()
        ? [{ path, from, mode: stat.mode & 0o7777, isLink: stat.isSymbolicLink() }]
        : [];
    });
    if (present.length === 0) return null;
    const files = present.map(({ from: _from, ...file }) => file);
    const staging = join(this.folder, `.${randomBytes(6).toString('hex')}`);
    mkdirSync(staging, { recursive: true, mode: 0o700 });
    try {
      const hash = createHash('sha256').update(JSON.stringify([about, files]));
      for (const [index, { from, isLink }] of present.entries()) {
        const target = join(staging, String(index));
        if (isLink) writeFileSync(target, readlinkSync(from));
        else copyFileSync(from, target, constants.COPYFILE_FICLONE);
        chmodSync(target, 0o600);
        flushToDisk(target);
        for (let offset = 0; offset < sizeOf(target); offset += CHUNK_BYTES)
          hash.update(readRange(target, offset, CHUNK_BYTES));
      }
      const copy = { ...about, id: hash.digest('hex').slice(0, 8), at: Date.now(), files };
      const earlier = this.find(copy.id);
      if (earlier) return earlier;
      writeWithBackup(join(staging, 'copy.json'), copy);
      this.remove(copy.id);
      renameSync(staging, join(this.folder, copy.id));
      flushToDisk(this.folder);
      return copy;
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }

  find(id: string): SavedCopy | null {
    return /^[0-9a-f]{8}$/.test(id) ? readWithBackup(join(this.folder, id, 'copy.json'), savedCopySchema) : null;
  }

  /** Oldest first. */
  list(): SavedCopy[] {
    return listDirectory(this.folder)
      .flatMap((id) => unlessDamaged(() => this.find(id)) ?? [])
      .sort((a, b) => a.at - b.at);
  }

  /** The file that holds the bytes of one of a copy's files. */
  contentOf(copy: SavedCopy, file: SavedCopy['files'][number]): string {
    return join(this.folder, copy.id, String(copy.files.indexOf(file)));
  }

  remove(id: string): void {
    rmSync(join(this.folder, id), { recursive: true, force: true });
  }
}

const CHUNK_BYTES = 4 * 1024 * 1024;

/** A copy as the log and the closing summary name it. */
export function describeCopy({ id, why, files, unnamed }: SavedCopy): string {
  const what = !unnamed
    ? listSome(
        files.map(({ path }) => oneLine(path, 80)),
        4,
      )
    : count(files.length, 'file');
  return `saved ${what}: ${why}. To get that back: ralph restore ${id}`;
}
