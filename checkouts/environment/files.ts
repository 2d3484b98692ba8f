import { existsSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { isFile, listDirectory, statOf } from '../../system/disk/files.ts';
import { isInside, isUnder } from '../../system/disk/paths.ts';
import { splitZero } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import type { Clone } from '../clone.ts';
import type { Project } from '../project.ts';
import { Copier, isReal, linkTo, makeRoomFor } from './copier.ts';
import type { Equipping } from './equipping.ts';
import { ignoredIn, kindOf, outlineOf, stamp, type Tracked } from './listing.ts';
import { branchOff, namedByCommands, siblingsOf } from './outside.ts';
import { readState } from './state.ts';

// The files of a checkout that are in no commit, apart from the dependencies of its projects.

/** The paths of `--share`, from the root. */
export function sharedPaths({ options, workdir, repo }: Project, tracked: Tracked): string[] {
  return (options.share ?? []).map((given) => {
    const path = repo.path(resolve(workdir, given));
    const problem = !statOf(resolve(workdir, given))
      ? `there is no ${resolve(workdir, given)}. Correct the path`
      : tracked.has(path || '.')
        ? 'git tracks it, or files in it, so every checkout has its own. Name a path that git ignores'
        : null;
    if (problem) throw new UsageError(`--share ${given}: ${problem}.`);
    return path;
  });
}

/**
 * Gives the clone its links and copies, and removes leftovers where it is to be restored. `held` are the places of the
 * dependencies, with the person's that they are copied from. Gives the copier, for those.
 */
export async function bringFiles(
  equipping: Equipping,
  held: ReadonlyMap<string, string | null>,
  only: readonly string[] | undefined,
): Promise<Copier> {
  const { clone, root, origin, tracked, ignored, shared, state, restores } = equipping;
  const { project } = clone;
  const placeOf = (path: string): string => resolve(root, relative(origin, path));
  const pairs = (paths: readonly string[]): [string, string][] => paths.map((path) => [path, placeOf(path)]);
  const hasRoom = (path: string): boolean => isInside(clone.slot, placeOf(path)) && !isInside(placeOf(path), root);
  const isCopiable = (path: string): boolean => (isInside(origin, path) || hasRoom(path)) && statOf(path) !== null;

  const named = namedByCommands(project);
  const asked = (project.options.copy ?? []).map((path) => resolve(project.workdir, path)).filter(isCopiable);
  const siblings = siblingsOf(equipping).filter(hasRoom);
  const isCopied = (path: string): boolean =>
    [...siblings, ...asked].some((one) => isInside(one, path) || isInside(path, one));
  const linked = [
    ...shared.map((path) => join(origin, path)),
    ...distinct(named.map((path) => branchOff(origin, path))).filter((path) => !isCopied(path)),
  ].filter((path) => isInside(origin, path) || hasRoom(path));
  const scripts = named.filter(
    (path) => isInside(origin, path) && isFile(path) && !tracked.has(relative(origin, path)),
  );
  const due = distinct([
    ...(only ?? ignored).map((path) => path.replace(/\/$/, '')),
    ...ignored.filter((path) => !project.options.setup && kindOf(join(origin, path)) === 'dependencies'),
    ...unignoredDependencies(equipping),
  ]);

  const withheld = new Set([
    ...project.withheld.map((path) => join(origin, path)),
    project.holdouts,
    project.home,
    clone.slot,
  ]);
  const spared = new Set([...held.keys(), ...linked.map(placeOf), ...project.withheld.map((path) => join(root, path))]);
  state.latest ??= oldestOf(root, tracked) - 2000;
  const copier = new Copier(
    {
      places: new Map([
        ...[...held].flatMap(([to, from]): [string, string][] => (from ? [[from, to]] : [])),
        ...pairs([origin, ...siblings]),
      ]),
      withholds: (from) => withheld.has(from),
      spares: (to) =>
        spared.has(to) ||
        (to in state.generated && !state.copies[to]) ||
        (tracked.files.has(to.slice(root.length + 1)) && to.startsWith(root)),
      latest: state.latest,
    },
    state,
  );

  // A path under one that is withheld, spared or copied by itself needs no copy of its own.
  const isFree = (path: string, others: readonly (string | null)[] = []): boolean =>
    ![...withheld, ...others].some((one) => one && one !== origin && isInside(one, path) && !isInside(one, origin)) &&
    ![...spared].some((one) => isInside(one, placeOf(path)));
  const whole = (await untrackedAt(project.repo, [...asked, ...scripts])).filter(
    (path) => isFree(path) && !path.includes('/.git/'),
  );
  const limited = due.map((path) => join(origin, path)).filter((path) => isFree(path, whole));

  // This comes first, so that no kill leaves a copy where it could be committed.
  const inside = [...pairs([...limited, ...whole, ...linked]).map(([, to]) => to), ...held.keys()]
    .filter((to) => isInside(root, to))
    .map((to) => relative(root, to));
  clone.exclude(inside.filter((path) => path && !tracked.has(path)));

  for (const link of state.links)
    if (!spared.has(link) && isReal(dirname(link)) && statOf(link)?.isSymbolicLink()) rmSync(link);
  state.links = linked.map(placeOf);
  await copier.mirror(pairs(limited), restores);
  await copier.mirror(pairs(whole), restores, false);
  // A change to a sibling would make checks pass, and be in no commit.
  await copier.mirror(pairs(siblings), true);
  for (const [from, to] of pairs(linked)) if (makeRoomFor(to)) linkTo(from, to);

  copier.dropOrphans();
  const leftovers = restores ? await ignoredIn(clone.repo, project.withheld) : [];
  for (const path of [...leftovers.map((one) => join(root, one)), ...siblings.map(placeOf)]) copier.prune(path);
  state.copies = copier.copies;
  return copier;
}

/** What git does not track at or under these paths. What it does track comes from a checkout's own commit, or not at all. */
async function untrackedAt(repo: Repo, paths: readonly string[]): Promise<string[]> {
  const { root } = repo.info;
  const list = async (flags: string[], some: readonly string[]): Promise<string[]> =>
    some.length > 0
      ? splitZero(await repo.git(['ls-files', '-z', ...flags, '--', ...some])).map((path) => resolve(root, path))
      : [];
  const tracked = await list(
    [],
    paths.filter((path) => isInside(root, path)),
  );
  const mixed = paths.filter((path) => tracked.some((one) => isInside(path, one) || isInside(one, path)));
  return [...paths.filter((path) => !mixed.includes(path)), ...(await list(['--others', '--directory'], mixed))];
}

/** Those of a folder that has no `.gitignore`, or no git. */
function unignoredDependencies({ clone, origin, tracked }: Equipping): string[] {
  return distinct([origin, clone.project.workdir])
    .flatMap((folder) => [
      join(folder, 'node_modules'),
      ...listDirectory(folder).map((name) => join(folder, name, 'pyvenv.cfg')),
    ])
    .filter(existsSync)
    .map((path) => relative(origin, path.replace(/\/pyvenv\.cfg$/, '')))
    .filter((path) => !tracked.has(path));
}

function oldestOf(root: string, { files }: Tracked): number {
  return [...files].reduce((time, path) => Math.min(time, statOf(join(root, path))?.mtimeMs ?? time), Date.now());
}

/** Like a file's stamp. For dependencies it is their outline. */
export function stampOfAny(path: string): string {
  const stat = statOf(path);
  return stat?.isDirectory() ? outlineOf(path) : stamp(stat);
}

/** The ignored files in a clone, outside its dependencies and caches. Other folders of dependencies are one entry each. */
export async function ignoredFiles(clone: Clone, held: readonly string[]): Promise<string[]> {
  const expand = (path: string): string[] => {
    if (held.includes(path)) return [];
    const kind = kindOf(path);
    if (kind === 'cache' || kind === 'rebuilt') return [];
    if (kind === 'dependencies' || !statOf(path)?.isDirectory()) return [path];
    return listDirectory(path).flatMap((name) => expand(join(path, name)));
  };
  const ignored = await ignoredIn(clone.repo, clone.project.withheld);
  return ignored.flatMap((path) => expand(join(clone.repo.info.root, path)));
}

/**
 * Of the ignored files in the clone, those that are neither as `equip` copied them, nor shared, nor dependencies or caches.
 * Paths are from its root. A folder that holds nothing else is one entry, which ends in a slash.
 */
export async function ownIgnored(clone: Clone): Promise<string[]> {
  const { root } = clone.repo.info;
  const { copies, generated, links, held } = readState(clone);
  const files = (await ignoredFiles(clone, held)).filter((path) => kindOf(path) !== 'dependencies');
  const isGiven = (path: string): boolean =>
    links.includes(path) || [copies[path]?.[1], generated[path]].includes(stampOfAny(path));
  const own = files.filter((path) => !isGiven(path)).map((path) => relative(root, path));
  const others = [...Object.keys(copies), ...Object.keys(generated), ...links, ...held];
  const folders = (await ignoredIn(clone.repo, clone.project.withheld)).filter(
    (path) =>
      statOf(join(root, path))?.isDirectory() && !others.some((one) => `${one}/`.startsWith(`${root}/${path}/`)),
  );
  const whole = new Set(folders);
  return distinct(
    own.map((path) => (isUnder(whole, path) ? `${folders.find((one) => path.startsWith(`${one}/`))}/` : path)),
  );
}
