import { accessSync, constants } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { isFile } from '../disk/files.ts';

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
