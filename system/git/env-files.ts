import { basename, join } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { listDirectory, readRange, readText, statOf } from '../disk/files.ts';
import { decode } from '../disk/user-text.ts';
import { splitZero } from './git.ts';
import type { Repo } from './repo.ts';
import { cacheFolderOf, SAMPLE_NAME } from './withheld.ts';

const ENV_FILE = /^(\.env([._-].+)?|.+\.env|\.envrc|\.flaskenv|\.dev\.vars)$/i;
/** Each file in one of these is a .env file. */
const ENV_FOLDER = /(^|\/)\.envs\//;
const MOST_BYTES = 1024 * 1024;
/** Of each folder that git does not know, as many entries are looked into, nearest first. Build output can have millions. */
const MOST_VISITED = 300;

/** The text of each .env file that git does not track. `skips` tells the paths that are the engine's own. */
export async function readEnvFiles(repo: Repo, skips: (path: string) => boolean): Promise<string[]> {
  const { root } = repo.info;
  // Without any ignore rules, this lists ignored and untracked paths alike, and a folder of them as one entry.
  const untracked = splitZero(await repo.git(['ls-files', '-z', '--others', '--directory']));
  const submodules = [...readText(join(root, '.gitmodules')).matchAll(/^\s*path\s*=\s*(.+?)\s*$/gm)];
  return [...untracked, ...submodules.map(([, path]) => `${path}/`)]
    .filter((path) => !skips(path.replace(/\/$/, '')))
    .flatMap((path) => (path.endsWith('/') ? nearestIn(root, path) : [path]))
    .filter(isEnvFile)
    .map((path) => unlessForbidden(() => decode(readRange(join(root, path), 0, MOST_BYTES)).text, ''))
    .filter(Boolean);
}

function isEnvFile(path: string): boolean {
  return (ENV_FILE.test(basename(path)) || ENV_FOLDER.test(path)) && !SAMPLE_NAME.test(basename(path));
}

function nearestIn(root: string, folder: string): string[] {
  const paths = [folder.slice(0, -1)];
  for (let next = 0; next < Math.min(paths.length, MOST_VISITED); next++) {
    const path = paths[next] ?? '';
    if (cacheFolderOf(`${path}/`) || basename(path) === '.git') continue;
    const absolute = join(root, path);
    const names = unlessForbidden(() => (statOf(absolute)?.isDirectory() ? listDirectory(absolute) : []), []);
    for (const name of names) paths.push(`${path}/${name}`);
  }
  return paths;
}

/** What the engine may not read, such as the data folder of a container, its agents cannot read either. */
function unlessForbidden<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch (error) {
    if (['EACCES', 'EPERM'].includes(String(codeOf(error)))) return fallback;
    throw error;
  }
}
