import { UsageError } from '../../core/errors.ts';
import { readText } from './files.ts';
import { writeAtomically } from './write.ts';

/** The version of every JSON file and line that the engine stores. */
export const FORMAT_VERSION = 1;

export function writeStored(path: string, value: object): void {
  writeAtomically(path, JSON.stringify({ ...value, version: FORMAT_VERSION }));
}

/** Reads what `store` wrote, or gives null if nothing is there. */
export function readStored<T>(path: string): T | null {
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
