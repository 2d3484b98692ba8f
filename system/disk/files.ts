import {
  closeSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  type Stats,
  statSync,
} from 'node:fs';
import { fdir } from 'fdir';
import { orWhenAbsent } from './absent.ts';
import { realPath } from './paths.ts';

/** Null for anything but a plain file. Reading a pipe or a device might never end. */
export function readBytes(path: string): Buffer | null {
  return isFile(path) ? orWhenAbsent(() => readFileSync(path), null) : null;
}

export function readText(path: string): string {
  return readBytes(path)?.toString() ?? '';
}

export function listDirectory(path: string): string[] {
  return orWhenAbsent(() => readdirSync(path).sort(), []);
}

const MOST_LISTED = 20_000;

/** The absolute paths of the first files under a folder. Links are followed, and a file that several lead to is given once. */
export function filesUnder(directory: string): string[] {
  const crawler = new fdir().withBasePath().withSymlinks({ resolvePaths: false }).withMaxFiles(MOST_LISTED);
  const paths = crawler.crawl(directory).sync();
  // Of the paths to one file, the shortest comes last and stays.
  const byFile = new Map(paths.sort((a, b) => b.length - a.length).map((path) => [realPath(path), path]));
  return [...byFile.values()].sort();
}

export function sizeOf(path: string): number {
  return orWhenAbsent(() => statSync(path, { throwIfNoEntry: false })?.size ?? 0, 0);
}

export function wasWrittenSince(path: string, time: number): boolean {
  // File times come from a coarser clock than `Date.now`.
  return orWhenAbsent(() => (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= time - 20, false);
}

export function isFile(path: string): boolean {
  return orWhenAbsent(() => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false, false);
}

export function isDirectory(path: string): boolean {
  return orWhenAbsent(() => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false, false);
}

/** Up to `length` bytes from `start`. A negative start counts from the end. */
export function readRange(path: string, start: number, length: number): Buffer {
  if (!isFile(path)) return Buffer.alloc(0);
  return orWhenAbsent(() => {
    const file = openSync(path, 'r');
    try {
      const { size } = fstatSync(file);
      const from = start < 0 ? Math.max(0, size + start) : start;
      const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, size - from)));
      return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, from));
    } finally {
      closeSync(file);
    }
  }, Buffer.alloc(0));
}

export function readTail(path: string, length: number): string {
  return readRange(path, -length, length).toString();
}

/** The files and links under a folder, without following links. Null if there are more than `limit`. */
export function walk(directory: string, limit = Number.POSITIVE_INFINITY): string[] | null {
  const crawler = new fdir().withBasePath().withMaxFiles(limit + 1);
  const found = crawler.crawl(directory).sync();
  return found.length > limit ? null : found.sort();
}

/** What is at a path, without following a link. */
export function statOf(path: string): Stats | null {
  return orWhenAbsent(() => lstatSync(path), null);
}

/** Changes whenever the file does. Null if there is no file. */
export function stampOf(path: string): string | null {
  if (!isFile(path)) return null;
  const { ino, size, ctimeNs } = statSync(path, { bigint: true });
  return `${ino} ${size} ${ctimeNs}`;
}
