import type * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { readBytes, readText } from './files.ts';
import { writeAtomically } from './write.ts';

/** The version of the JSON files and lines whose format has never changed. Processes of earlier releases share some. */
export const FORMAT_VERSION = 1;

/** The version of the files that say what a run is and knows. An earlier release refuses such a run by it. */
export const RUN_FORMAT = 2;

export class DamagedFileError extends UsageError {}

export function writeStored(path: string, value: object, version = FORMAT_VERSION): void {
  writeAtomically(path, JSON.stringify({ ...value, version }));
}

/**
 * Reads what `writeStored` wrote, or gives null if nothing is there. Content that does not fit the schema is an error.
 */
export function readStored<T>(path: string, schema: z.ZodType<T>): T | null {
  const bytes = readBytes(path);
  if (!bytes) return null;
  const stored = parseJsonObject(bytes.toString());
  if (typeof stored?.version === 'number' && stored.version > RUN_FORMAT)
    throw new UsageError(`${path} has format ${stored.version}, from a newer durable-ralph. Upgrade to open it.`);
  const parsed = schema.safeParse(stored);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.');
  throw new DamagedFileError(
    `${path} is damaged${field ? ` at "${field}"` : ''}, and no copy of it is left. Your files and commits are intact. Delete it, and start a new run.`,
  );
}

/** Reads a file that can be made again, and so counts as missing when it is damaged. */
export function readRebuildable<T>(path: string, schema: z.ZodType<T>): T | null {
  return unlessDamaged(() => readStored(path, schema));
}

/** Null if the read meets a damaged file. */
export function unlessDamaged<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof DamagedFileError) return null;
    throw error;
  }
}

/** Writes a file that cannot be made again, and a second copy of it. */
export function writeWithBackup(path: string, value: object, version = FORMAT_VERSION): void {
  writeStored(path, value, version);
  writeAtomically(`${path}.backup`, readText(path), { flush: false });
}

/** Reads what `writeWithBackup` wrote. If it is damaged, the second copy is read. */
export function readWithBackup<T>(path: string, schema: z.ZodType<T>): T | null {
  try {
    return readStored(path, schema);
  } catch (error) {
    const backup = error instanceof DamagedFileError && readRebuildable(`${path}.backup`, schema);
    if (backup) return backup;
    throw error;
  }
}

export function parseJsonObject<T = Record<string, unknown>>(text: string): T | null {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && !Array.isArray(value) ? (value as T | null) : null;
  } catch {
    return null;
  }
}
