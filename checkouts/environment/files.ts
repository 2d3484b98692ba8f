import { existsSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { isFile, listDirectory, statOf } from '../../system/disk/files.ts';
import { isInside, isReal, isUnder } from '../../system/disk/paths.ts';
import { git, orNull, splitZero } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import { scriptFilesOf } from '../../system/shell.ts';
import { Copier, linkTo, makeRoomFor } from '../copying/copier.ts';
import { ignoredIn, kindOf } from '../copying/listing.ts';
import type { Tracked } from '../git/tracked.ts';
import type { Project } from '../project.ts';
import type { Equipping } from './equipping.ts';
import { branchOff, namedByCommands, siblingsOf } from './outside.ts';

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

/** The person's paths that a clone gets, by how it gets them. */
interface Due {
  /** Copied as far as they fit. */
  limited: string[];
  /** Copied whatever their size. */
  whole: string[];
  /** The same, and no change to them lasts: it would make a check pass, and be in no commit. */
  scripts: string[];
  siblings: string[];
  linked: string[];
}

const placeOf = ({ root, origin }: Equipping, path: string): string =>
  path.startsWith(`${origin}/`) ? root + path.slice(origin.length) : resolve(root, relative(origin, path));

/**
 * Gives the clone its links and copies, and removes leftovers where it is to be restored. `held` are the places of the
 * dependencies, with the person's that they are copied from. Gives the copier, for those.
 */
export async function bringFiles(
  equipping: Equipping,
  held: ReadonlyMap<string, string | null>,
  only: readonly string[] | undefined,
): Promise<Copier> {
  const { clone, root, origin, tracked, state, restores } = equipping;
  const { project } = clone;
  const pairs = (paths: readonly string[]): [string, string][] => paths.map((path) => [path, placeOf(equipping, path)]);
  const placesOf = (paths: readonly string[]): string[] => paths.map((path) => placeOf(equipping, path));
  const withheld = new Set(
    distinct([
      ...project.withheld.map((path) => join(origin, path)),
      project.holdouts,
      project.home,
      clone.slot,
    ]).filter((path) => !isInside(path, origin)),
  );
  const due = await dueTo(equipping, only);
  const spared = new Set([
    ...held.keys(),
    ...placesOf(due.linked),
    ...project.withheld.map((path) => join(root, path)),
  ]);
  const [limited = [], whole = [], scripts = [], siblings = []] = [
    due.limited,
    due.whole,
    due.scripts,
    due.siblings,
  ].map((paths) => paths.filter((path) => !isUnder(withheld, path) && !isUnder(spared, placeOf(equipping, path))));
  // This comes first, so that no kill leaves a copy where it could be committed.
  const isNew = (path: string): boolean => equipping.isNewHolder || !state.copies[placeOf(equipping, path)];
  await exclude(equipping, [...held.keys(), ...placesOf(due.linked)], [...scripts, ...whole, ...limited].filter(isNew));

  state.latest ??= oldestOf(root, tracked) - 2000;
  const dependencies = [...held].flatMap(([to, from]): [string, string][] => (from ? [[from, to]] : []));
  const copier = new Copier(
    {
      places: new Map([...dependencies, ...pairs([origin, ...due.siblings])]),
      withholds: (from) => withheld.has(from),
      spares: (to) =>
        spared.has(to) ||
        (to in state.generated && !state.copies[to]) ||
        (to.startsWith(`${root}/`) && tracked.entryOf(to.slice(root.length + 1)) !== undefined),
      latest: state.latest,
    },
    state,
  );
  for (const link of state.links)
    if (!spared.has(link) && isReal(dirname(link)) && statOf(link)?.isSymbolicLink()) rmSync(link);
  state.links = placesOf(due.linked);
  state.scripts = placesOf(scripts);
  await copier.mirror(pairs(limited), restores);
  await copier.mirror(pairs(whole), restores, false);
  await copier.mirror(pairs(scripts), true, false);
  await copier.mirror(pairs(siblings), true);
  for (const [from, to] of pairs(due.linked)) if (makeRoomFor(to)) linkTo(from, to);

  copier.dropOrphans();
  const leftovers = restores ? await ignoredIn(clone.repo, project.withheld) : [];
  // Hooks that git does not track are put there by the clone itself.
  const pruned = leftovers.map((path) => join(root, path)).filter((path) => !isInside(clone.repo.info.hooksDir, path));
  for (const path of [...pruned, ...placesOf(siblings)]) copier.prune(path);
  state.copies = copier.copies;
  return copier;
}

async function dueTo(equipping: Equipping, only: readonly string[] | undefined): Promise<Due> {
  const { clone, root, origin, ignored, shared } = equipping;
  const { options, workdir, commands, repo } = clone.project;
  const hasPlace = (path: string): boolean =>
    isInside(origin, path) ||
    (isInside(clone.slot, placeOf(equipping, path)) && !isInside(placeOf(equipping, path), root));
  const asked = (options.copy ?? [])
    .map((path) => resolve(workdir, path))
    .filter((path) => hasPlace(path) && statOf(path));
  const siblings = siblingsOf(equipping).filter(hasPlace);

  const named = namedByCommands(clone.project);
  const isCopied = (path: string): boolean =>
    [...siblings, ...asked].some((one) => isInside(one, path) || isInside(path, one));
  const inside = `${origin}/`;
  const outside = named.filter((path) => !path.startsWith(inside));
  const beside = distinct(outside.map((path) => branchOff(origin, path))).filter((path) => !isCopied(path));
  const files = named.filter(
    (path) =>
      path.startsWith(inside) &&
      !equipping.tracked.has(path.slice(inside.length)) &&
      !path.includes('/.git/') &&
      isFile(path),
  );
  const untracked = await untrackedAt(repo, [...asked, ...files.filter((path) => isReal(dirname(path)))]);
  const run = untracked.length > 0 ? commands.flatMap((command) => scriptFilesOf(command, workdir)) : [];
  // An ignored file that a command only names may be what a task is to make.
  const scripts = untracked.filter(
    (path) => run.includes(path) || (files.includes(path) && !isUnder(new Set(ignored), relative(origin, path))),
  );

  const dependencies =
    only && !options.setup ? ignored.filter((path) => kindOf(join(origin, path)) === 'dependencies') : [];
  const listed = [...(only ?? ignored), ...dependencies, ...unignoredDependencies(equipping)];
  const unlimited = new Set(untracked);
  return {
    limited: distinct(listed.map((path) => resolve(origin, path))).filter((path) => !isUnder(unlimited, path)),
    whole: untracked.filter((path) => !scripts.includes(path)),
    scripts,
    siblings,
    linked: [...shared.map((path) => join(origin, path)), ...beside].filter(hasPlace),
  };
}

/** Keeps some places out of the work, and the copies of those `originals` that the clone does not ignore. */
async function exclude(
  { clone, root, origin, tracked }: Equipping,
  places: readonly string[],
  originals: readonly string[],
): Promise<void> {
  const within = (folder: string, paths: readonly string[]): string[] =>
    paths
      .flatMap((path) => (path.startsWith(`${folder}/`) ? [path.slice(folder.length + 1)] : []))
      .filter((path) => !tracked.has(path));
  const copied = within(origin, originals).map(
    (path) => `./${path}${statOf(join(origin, path))?.isDirectory() ? '/' : ''}`,
  );
  const call = { input: copied.map((path) => `${path}\0`).join(''), env: { GIT_LITERAL_PATHSPECS: '0' } };
  const answer = call.input && (await orNull(clone.repo.git(['check-ignore', '--no-index', '-z', '--stdin'], call)));
  const ignored = new Set(splitZero(answer ?? ''));
  clone.exclude([...within(root, places), ...copied.filter((path) => !ignored.has(path)).map((path) => path.slice(2))]);
}

/** What git does not track at or under these paths. What it does track comes from a checkout's own commit, or not at all. */
async function untrackedAt(repo: Repo, paths: readonly string[]): Promise<string[]> {
  const { root } = repo.info;
  const untracked: string[] = [];
  for (const path of distinct(paths)) {
    // In a submodule, only its own repository knows.
    let top = path === root ? root : dirname(path);
    while (isInside(root, top) && top !== root && !statOf(join(top, '.git'))) top = dirname(top);
    const list = async (...flags: string[]): Promise<string[]> => {
      const args = ['ls-files', '-z', ...flags, '--', path];
      const listed = await (top === root ? repo.git(args) : orNull(git(args, { cwd: top })));
      return splitZero(listed ?? '').map((one) => resolve(top, one));
    };
    const isMixed = isInside(root, top) && (await list()).length > 0;
    untracked.push(...(isMixed ? await list('--others', '--directory') : [path]));
  }
  return untracked;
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
  return files.reduce((time, path) => Math.min(time, statOf(join(root, path))?.mtimeMs ?? time), Date.now());
}
