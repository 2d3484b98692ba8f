import type { Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ECOSYSTEMS } from '../../project/survey/ecosystems.ts';
import { Folder } from '../../project/survey/folder.ts';
import { isVirtualEnvironment } from '../../project/survey/python-environment.ts';
import { digest } from '../../system/disk/digest.ts';
import { isDirectory, isFile, listDirectory, sizeOf } from '../../system/disk/files.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { Tracked } from '../git/tracked.ts';

// What a folder holds besides its commit, and of which kind each thing is.

/**
 * - `dependencies`: copied whole and once, and not looked into afterwards.
 * - `cache`: a build tool's, which it keeps right by itself. It is copied once, and then is the checkout's.
 * - `rebuilt`: never copied, since it is made again and would be wrong in another place.
 * - `output`: other build output.
 */
export type Kind = 'dependencies' | 'cache' | 'rebuilt' | 'output' | 'plain';

const DEPENDENCIES = /^(node_modules|vendor|deps|\.dart_tool)$/;
const REBUILT = /^(__pycache__|\.\w+_cache|\.tox|\.nox|\.eslintcache|.+\.tsbuildinfo)$/;
const OUTPUT = /^(_?build|dist|out|target|obj|coverage|\.next)$/;

export function kindOf(path: string): Kind {
  const name = basename(path);
  if (isFile(path)) return REBUILT.test(name) ? 'rebuilt' : 'plain';
  if (DEPENDENCIES.test(name) || path.endsWith('/vendor/bundle') || isVirtualEnvironment(path)) return 'dependencies';
  // CMake's cache names the folder of the sources, which a copy would go on building.
  if (REBUILT.test(name) || isFile(join(path, 'CMakeCache.txt'))) return 'rebuilt';
  const maker = ECOSYSTEMS.find(
    ({ output, manifest }) => output?.name.test(name) && new Folder(dirname(path)).has(manifest),
  );
  return maker?.output?.is ?? (OUTPUT.test(name) ? 'output' : 'plain');
}

/** Changes whenever the file is written or replaced. */
export function stamp(stat: Stats | null): string {
  return stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : '';
}

/** The files in which npm, pnpm and Yarn note what they have installed. */
export const RECEIPTS = ['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml'];

export function sitePackagesOf(environment: string): string[] {
  return listDirectory(join(environment, 'lib'))
    .map((python) => join(environment, 'lib', python, 'site-packages'))
    .filter(isDirectory);
}

/** Changes when a package is added to a folder of dependencies, or removed. It is empty if nothing is there. */
export function outlineOf(path: string): string {
  if (!isDirectory(path)) return isFile(path) ? String(sizeOf(path)) : '';
  const names = [path, ...sitePackagesOf(path)]
    .flatMap(listDirectory)
    .filter((name) => !/^(\.|__pycache__$)/.test(name));
  return digest([...names, ...RECEIPTS.map((name) => sizeOf(join(path, name)))].join('/'));
}

/** What git ignores, by paths from the root, with no path under another. It does not look into `unopened`. */
export async function ignoredIn(repo: Repo, unopened: readonly string[]): Promise<string[]> {
  const { root } = repo.info;
  const submodules = isFile(join(root, '.gitmodules')) ? (await Tracked.read(repo)).submodules : [];
  const found = await ignoredInOne(repo, unopened);
  for (const path of submodules) {
    const info = isDirectory(join(root, path)) ? await findRepo(join(root, path)) : null;
    if (info?.root === join(root, path))
      found.push(...(await ignoredIn(new Repo(info), [])).map((one) => join(path, one)));
  }
  return found;
}

async function ignoredInOne(repo: Repo, unopened: readonly string[]): Promise<string[]> {
  const listed = (await repo.ignored(unopened)).map((path) => path.replace(/\/$/, ''));
  const all = new Set(listed);
  // Git also lists a folder that merely has nothing else, and then its content too. A new file there is not ignored.
  const parents = new Set(listed.map(dirname));
  const whole = new Set(listed.filter((path) => !parents.has(path) || all.has(`${path}/.gitignore`)));
  const closed = new Set(unopened);
  return [...whole].filter((path) => !isUnder(whole, dirname(path)) && !isUnder(closed, path));
}
