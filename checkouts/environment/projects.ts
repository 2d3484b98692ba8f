import { basename, dirname, join, relative } from 'node:path';
import { distinct } from '../../core/lists.ts';
import type { Ecosystem, Environment, Environments } from '../../project/survey/ecosystem.ts';
import { ECOSYSTEMS } from '../../project/survey/ecosystems.ts';
import { openFolder } from '../../project/survey/folder.ts';
import { Survey } from '../../project/survey/index.ts';
import { python } from '../../project/survey/python.ts';
import { isVirtualEnvironment, packageName, virtualEnvironmentIn } from '../../project/survey/python-environment.ts';
import { digest } from '../../system/disk/digest.ts';
import { listDirectory, readText, statOf } from '../../system/disk/files.ts';
import { isInside, isUnder, movePath, realPath } from '../../system/disk/paths.ts';
import { sitePackagesOf } from '../copying/listing.ts';
import type { Equipping } from './equipping.ts';

/** A project of the repository that has dependencies of its own. */
export interface Dependent {
  key: string;
  /** Its folder in the clone. */
  folder: string;
  environment: Environment;
  /** The places in the clone that hold its dependencies, each with the person's, if they have it. */
  held: Map<string, string | null>;
  /** Its manifests and lockfiles, from the root. */
  inputs: string[];
  /** The digest of what those ask for, in the folder with this root. */
  needsIn(root: string): string;
  /** The checks of the workdir are likely to need it, as they do not need an example's. */
  isNear: boolean;
  /** Its dependencies are the person's own, through `--share`. */
  isShared: boolean;
  /** The place of its Python environment, which may not exist. */
  virtual: string | null;
}

const NO_COMMANDS: Environment = { holds: [], install: null, update: null, virtual: {} };

export async function dependentsOf(equipping: Equipping): Promise<Dependent[]> {
  const { clone, root } = equipping;
  const survey = new Survey(clone.workdir, root);
  const near = [...survey.folder.upwards, ...survey.projects.map(({ folder }) => folder)].map(({ path }) => path);
  const all: Dependent[] = [];
  for (const ecosystem of ECOSYSTEMS)
    if (ecosystem.environments) all.push(...(await inEcosystem(equipping, ecosystem, ecosystem.environments, near)));
  return all;
}

async function inEcosystem(
  equipping: Equipping,
  ecosystem: Ecosystem,
  environments: Environments,
  near: readonly string[],
): Promise<Dependent[]> {
  const { clone, root, origin, tracked, shared } = equipping;
  const inputs = tracked.named(environments.inputs).filter((path) => !/(^|\/)(node_modules|vendor)\//.test(path));
  const folders = distinct(inputs.map((path) => join(root, dirname(path)))).sort((a, b) => a.length - b.length);
  const isPython = ecosystem === python;
  const found: Pick<Dependent, 'folder' | 'environment' | 'held' | 'virtual'>[] = [];
  // A virtual environment needs no manifest.
  for (const path of isPython ? distinct([...folders, clone.workdir, root]) : folders) {
    const folder = openFolder(path, root);
    const plain = environments.of(folder, []);
    if (!isPython) {
      if (plain) found.push({ folder: path, environment: plain, held: new Map(), virtual: null });
      continue;
    }
    const isMain = near.includes(path) && !found.some((one) => near.includes(one.folder));
    const { theirs, place } = await virtualOf(equipping, path, plain, isMain);
    if (found.some(({ virtual }) => virtual === place) || !(plain || theirs || isVirtualEnvironment(place))) continue;
    const packages = theirs ? sitePackagesOf(theirs).flatMap(listDirectory) : [];
    const installed = packages.filter((name) => name.endsWith('.dist-info')).map(packageName);
    const environment = environments.of(folder, installed) ?? NO_COMMANDS;
    found.push({ folder: path, environment, held: new Map([[place, theirs]]), virtual: place });
  }
  const ownerOf = (path: string): string | undefined =>
    found
      .map(({ folder }) => folder)
      .filter((folder) => isInside(folder, path))
      .sort((a, b) => b.length - a.length)[0];

  return found.map((one) => {
    const own = inputs.filter((path) => ownerOf(join(root, path)) === one.folder);
    const holders = distinct(own.map(dirname)).flatMap((folder) =>
      one.environment.holds.map((name) => join(folder, name)),
    );
    for (const path of holders.filter((holder) => !tracked.has(holder)))
      one.held.set(join(root, path), statOf(join(origin, path)) ? realPath(join(origin, path)) : null);
    const essenceOf = (file: string): unknown =>
      environments.essence?.(basename(file), readText(file)) ?? readText(file);
    return {
      ...one,
      key: `${ecosystem.name} ${relative(root, one.folder)}`,
      inputs: own,
      needsIn: (base) => digest(JSON.stringify(own.map((path) => [path, essenceOf(join(base, path))]))),
      isNear: near.includes(one.folder),
      isShared: [...one.held.keys()].some((path) => isUnder(new Set(shared), relative(root, path))),
    };
  });
}

/** The person's virtual environment for a project of the clone, and the place of the clone's. */
async function virtualOf(
  equipping: Equipping,
  folder: string,
  environment: Environment | null,
  isMain: boolean,
): Promise<{ theirs: string | null; place: string }> {
  const { clone, root, origin } = equipping;
  const original = movePath(folder, root, origin);
  const { locate, isMadeByTool } = environment?.virtual ?? {};
  const searched = openFolder(original, origin).upwards.slice(0, environment && !environment.install ? undefined : 1);
  const inside = searched.map(({ path }) => virtualEnvironmentIn(path)).find(Boolean);
  if (inside) return { theirs: realPath(inside), place: movePath(inside, origin, root) };
  if (isMadeByTool) return { theirs: null, place: join(folder, '.venv') };

  // Were one from outside used as it is, an install in the clone would change it, and point it at the clone.
  const outside = locate ? await ask(equipping, original, locate) : isMain && environment && process.env.VIRTUAL_ENV;
  const theirs = outside && isVirtualEnvironment(outside) ? realPath(outside) : null;
  if (theirs && isInside(origin, theirs)) return { theirs, place: movePath(theirs, origin, root) };
  // In the project, linters would read it. But only one can be activated, so the others lie where their tools look.
  const place = isMain ? join(clone.slot, 'ralph-python') : join(folder, '.venv');
  return { theirs, place: (!theirs && virtualEnvironmentIn(folder)) || place };
}

/** What a program prints in the person's folder, or nothing if it fails. */
export async function ask(
  { state }: Equipping,
  cwd: string,
  [program = '', ...args]: readonly string[],
): Promise<string> {
  const key = digest([cwd, program, ...args].join(' '));
  if (state.answers[key] === undefined) {
    const { execa } = await import('execa');
    const { stdout, failed } = await execa(program, args, { cwd, reject: false, stdin: 'ignore', timeout: 60_000 });
    state.answers[key] = failed ? '' : stdout.trim();
  }
  return state.answers[key];
}
