import { createHash } from 'node:crypto';
import { extname, join, relative } from 'node:path';
import type { Picture } from '../core/status/events.ts';
import { oneLine } from '../core/text.ts';
import { readBytes, statOf, walk } from '../system/disk/files.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { runDirectory } from './home.ts';

// Pictures are stored under a digest of their content, so one that has not changed is stored once.

/** The name of the folder that `RALPH_ARTIFACTS` leads to. */
export const ARTIFACTS = 'artifacts';
const MOST_BYTES = 2 * 1024 ** 2;
export const MOST_ARTIFACTS = 20;
const TYPES = new Map(Object.entries({ png: 'png', jpg: 'jpeg', jpeg: 'jpeg', gif: 'gif', webp: 'webp' }));

type Owner = { home: string; definition: { key: string } };

const typeOf = (path: string): string | undefined => TYPES.get(extname(path).slice(1).toLowerCase());

/** The loops of a build share its pictures. */
export function pictureFile({ home, definition }: Owner, file: string): string {
  return join(runDirectory(home, definition.key.split('/')[0] ?? ''), 'pictures', file);
}

/** Gives the name that it is stored under, or null for a file that is too large or is a link. */
export function storePicture(run: Owner, path: string): string | null {
  const stat = statOf(path);
  const bytes = stat?.isFile() && stat.size <= MOST_BYTES ? readBytes(path) : null;
  if (!bytes) return null;
  const file = `${createHash('sha256').update(bytes).digest('hex').slice(0, 20)}${extname(path).toLowerCase()}`;
  writeAtomically(pictureFile(run, file), bytes, { flush: false });
  return file;
}

/** Stores the pictures that a check or an agent has left in its `RALPH_ARTIFACTS`. */
export function storeArtifacts(run: Owner, folder: string): Picture[] {
  const paths = statOf(folder)?.isDirectory() ? (walk(folder, 2000) ?? []) : [];
  return paths
    .filter(typeOf)
    .sort()
    .slice(0, MOST_ARTIFACTS)
    .map((path) => {
      const file = storePicture(run, path);
      const notes = file ? [] : ['It is left out, since it is a link or is over 2 MiB.'];
      return { label: oneLine(relative(folder, path), 120), file, notes };
    });
}

export function dataUrlOf(run: Owner, file: string): string | null {
  const bytes = readBytes(pictureFile(run, file));
  return bytes && `data:image/${typeOf(file)};base64,${bytes.toString('base64')}`;
}
