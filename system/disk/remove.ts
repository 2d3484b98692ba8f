import { execFile } from 'node:child_process';
import { readdirSync, rmdirSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isDirectory } from './files.ts';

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

export function removeIfEmpty(folder: string): void {
  if (isDirectory(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
}

export async function deleteFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  await remove().catch(() => openFolders(folder).then(remove));
}

/** Makes every folder under one writable. Go's module cache, for one, is not. */
export function openFolders(top: string): Promise<unknown> {
  const args = [top, '-type', 'd', '!', '-perm', '-700', '-exec', 'chmod', 'u+rwx', '{}', ';'];
  return new Promise((resolve) => execFile('find', args, resolve));
}
