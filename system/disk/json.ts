import type * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { readText } from './files.ts';
import { writeAtomically } from './write.ts';

/** The version of every JSON file and line that the engine stores. */
export const FORMAT_VERSION = 1;

export function writeStored(path: string, value: object): void {
  writeAtomically(path, JSON.stringify({ ...value, version: FORMAT_VERSION }));
}

/**
 * Reads what `writeStored` wrote, or gives null if nothing is there. Content that does not fit the schema is an error.
 */
export function readStored<T>(path: string, schema: z.ZodType<T>): T | null {
  const text = readText(path);
  if (!text) return null;
  const stored = parseJsonObject(text);
  if (typeof stored?.version === 'number' && stored.version > FORMAT_VERSION)
    throw new UsageError(`${path} has format ${stored.version}, from a newer durable-ralph. Upgrade to open it.`);
  const parsed = schema.safeParse(stored);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.');
  throw new UsageError(`${path} is damaged${field ? ` at "${field}"` : ''}. Move it away, and try again.`);
}

export function parseJsonObject<T = Record<string, unknown>>(text: string): T | null {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && !Array.isArray(value) ? (value as T | null) : null;
  } catch {
    return null;
  }
}
