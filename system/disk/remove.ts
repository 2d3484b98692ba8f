import { readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDirectory, statOf, walk } from './files.ts';

/** Removes a file, and the folders up to the root that this leaves empty. */
export function removeFile(root: string, path: string): void {
  if (!isDirectory(dirname(join(root, path)))) return;
  try {
    rmSync(join(root, path), { force: true });
  } catch (error) {
    // A folder here is a submodule, or is what a repeated call has already put in the file's place.
    if (!isDirectory(join(root, path))) throw error;
  }
  for (
    let parent = dirname(path);
    parent !== '.' && readdirSync(join(root, parent)).length === 0;
    parent = dirname(parent)
  ) {
    rmdirSync(join(root, parent));
  }
}

/** Whether writing a file here would destroy another: a folder with content in its place, or a file in its folder's place. */
export function isObstructed(root: string, path: string): boolean {
  if (statOf(join(root, path))?.isDirectory() && walk(join(root, path))?.length) return true;
  for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) {
    if (statOf(join(root, parent))?.isDirectory() === false) return true;
  }
  return false;
}

export function removeIfEmpty(folder: string): void {
  if (isDirectory(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
}
