import { realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { orWhenAbsent } from './absent.ts';

/** The path with symbolic links resolved, as far as it exists. */
export function realPath(path: string): string {
  return orWhenAbsent(() => realpathSync.native(path), null) ?? join(realPath(dirname(path)), basename(path));
}

export function isInside(directory: string, path: string): boolean {
  const way = relative(directory, path);
  return way !== '..' && !way.startsWith('../') && !isAbsolute(way);
}

/** The path as a person in `directory` would write it. */
export function displayPath(directory: string, path: string): string {
  return isInside(directory, path) ? relative(directory, path) || '.' : path;
}

/** The place of a path in another copy of a folder. A path outside the folder stays as it is. */
export function movePath(path: string, from: string, to: string): string {
  return isInside(from, path) ? join(to, relative(from, path)) : path;
}

/** Whether a relative path is in the set, or in a folder that is. */
export function isUnder(paths: ReadonlySet<string>, path: string): boolean {
  for (let end = path.length; end > 0; end = path.lastIndexOf('/', end - 1))
    if (paths.has(path.slice(0, end))) return true;
  return false;
}

/** For a path from some text, which may lead through a folder that cannot be read. */
export function realPathIfAllowed(path: string): string {
  try {
    return realPath(path);
  } catch {
    return path;
  }
}

/** Whether no part of a path is a link, which could lead to the person's files. */
export function isReal(path: string): boolean {
  return realPath(path) === path;
}
