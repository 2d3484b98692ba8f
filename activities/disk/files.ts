import {
  accessSync,
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { codeOf, UsageError } from '../../core/errors.ts';

/** The version of every JSON file and line that the engine stores. */
export const FORMAT_VERSION = 1;

/** The last two are for a text that can be no path at all: too long, or with a NUL in it. */
const NOTHING_THERE = ['ENOENT', 'ENOTDIR', 'EISDIR', 'ELOOP', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'];

function orWhenAbsent<T, U>(read: () => T, fallback: U): T | U {
  try {
    return read();
  } catch (error) {
    if (NOTHING_THERE.includes(String(codeOf(error)))) return fallback;
    throw error;
  }
}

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

/** The first files under a folder. Links are followed, but to no folder twice. */
export function filesUnder(directory: string): string[] {
  const files: string[] = [];
  const seen = new Set<string>();
  const visit = (folder: string): void => {
    const real = realPath(folder);
    if (seen.has(real)) return;
    seen.add(real);
    for (const path of listDirectory(folder).map((name) => join(folder, name))) {
      if (files.length + seen.size > MOST_LISTED) return;
      if (isDirectory(path)) visit(path);
      else files.push(path);
    }
  };
  if (isDirectory(directory)) visit(directory);
  return files;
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

/** The path with symbolic links resolved, as far as it exists. */
export function realPath(path: string): string {
  return orWhenAbsent(() => realpathSync.native(path), null) ?? join(realPath(dirname(path)), basename(path));
}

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

export const TEMPORARY_SUFFIX = '.ralph-tmp';

export function store(path: string, value: object): void {
  writeAtomically(path, JSON.stringify({ ...value, version: FORMAT_VERSION }));
}

/** Reads what `store` wrote, or gives null if nothing is there. */
export function load<T>(path: string): T | null {
  const text = readText(path);
  if (!text) return null;
  let stored: { version?: number };
  try {
    stored = JSON.parse(text);
  } catch {
    throw new UsageError(`${path} is damaged. Move it away, and try again.`);
  }
  const { version = FORMAT_VERSION, ...value } = stored;
  if (version <= FORMAT_VERSION) return value as T;
  throw new UsageError(`${path} has format ${version}, from a newer durable-ralph. Upgrade to open it.`);
}

export function parseJsonObject<T = Record<string, unknown>>(text: string): T | null {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && !Array.isArray(value) ? (value as T | null) : null;
  } catch {
    return null;
  }
}

export function isInside(directory: string, path: string): boolean {
  const way = relative(directory, path);
  return way !== '..' && !way.startsWith('../') && !isAbsolute(way);
}

/** The path as a person in `directory` would write it. */
export function shown(directory: string, path: string): string {
  return isInside(directory, path) ? relative(directory, path) || '.' : path;
}

export function findProgram(program: string, searchPath = process.env.PATH ?? ''): string | null {
  const candidates = program.includes('/')
    ? [resolve(program)]
    : searchPath.split(delimiter).map((directory) => resolve(directory, program));
  return candidates.find(isRunnable) ?? null;
}

function isRunnable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isFile(path);
  } catch {
    return false;
  }
}
