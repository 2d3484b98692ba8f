import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import type { Confinement, Place } from '../system/confinement.ts';
import { listDirectory, readText, statOf } from '../system/disk/files.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import { isInside, isUnder, movePath, realPath } from '../system/disk/paths.ts';
import { deleteFolder } from '../system/disk/remove.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { orNull, splitZero } from '../system/git/git.ts';
import type { Repo } from '../system/git/repo.ts';
import { Copier } from './copying/copier.ts';
import { checkOut, ignore, skipInWorktree } from './git/files.ts';
import { fetchObjects, type Pair, remove, repoAt, resetRefs, restoreGitFolder, submoduleOf } from './git/folder.ts';
import { copyHook, installHooks, isInTree } from './git/hooks.ts';
import { dropOwnObjects } from './git/objects.ts';
import { publish } from './git/publish.ts';
import { readRefs, untrackedIn } from './git/settings.ts';
import { Tracked } from './git/tracked.ts';
import { leadsOut, rootIn } from './location.ts';
import type { Holder } from './pool.ts';
import type { Project } from './project.ts';
import { folderOf, notesOf, type Slot } from './slots.ts';

const paths = z.array(z.string()).default([]);
const stateSchema = z.object({
  /** Null stands for a variable that is unset. */
  env: z.record(z.string(), z.string().nullable()).default({}),
  commit: z.string().nullable().default(null),
  hooksDir: z.string().optional(),
  /** Where the person's `core.hooksPath` leads. */
  hooksPath: z.string().nullable().default(null),
  lfsStore: z.string().optional(),
  /** Folders of the person's that git reads from the clone. */
  outside: paths,
  given: paths,
  copiedHooks: paths,
  /** The committed links that were replaced, each with its entry in the commit. */
  links: z.record(z.string(), z.string()).default({}),
  submodules: paths,
});
type State = z.infer<typeof stateSchema>;

/** A clone of the person's repository, which one holder has to itself. Paths are from its root. */
export class Clone implements Place {
  readonly workdir: string;
  readonly repo: Repo;
  /** For the engine's notes on this clone. It is outside the clone, and lives as long. */
  readonly folder: string;
  /** The clone's own folder in the pool. What is put beside the clone must lie in it. */
  readonly slot: string;
  readonly pair: Pair;

  constructor(
    readonly project: Project,
    readonly holder: Holder,
    slot: Slot,
  ) {
    const { repo: origin, options } = project;
    this.slot = folderOf(slot);
    this.folder = notesOf(project.home, slot.id);
    const root = rootIn(this.slot, origin.info.root);
    this.workdir = movePath(project.workdir, origin.info.root, root);
    this.repo = repoAt(root, join(root, '.git'), this.state.hooksDir);
    this.pair = { origin, clone: this.repo, mayLink: !options.sandbox && !options.devcontainer };
  }

  get confinement(): Confinement {
    const { home, holdouts, workdir, options } = this.project;
    const { outside, lfsStore } = this.state;
    return {
      kind: options.sandbox ? 'sandbox' : options.devcontainer ? 'devcontainer' : 'none',
      stateFolder: home,
      holdouts,
      clone: {
        slot: this.slot,
        shared: (options.share ?? []).map((path) => resolve(workdir, path)),
        gitReads: outside,
        lfsStore,
      },
    };
  }

  /** What every command here gets. */
  get env(): Record<string, string | undefined> {
    return Object.fromEntries(Object.entries(this.state.env).map(([name, value]) => [name, value ?? undefined]));
  }

  setEnv(env: Record<string, string | undefined>): void {
    this.update({ env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? null])) });
  }

  /** Where this holder last moved it. Null before that and after a move that was cut off, when its files mean nothing. */
  get commit(): string | null {
    return this.state.commit;
  }

  /** The paths that are no part of the work. */
  get excluded(): string[] {
    const { given, copiedHooks } = this.state;
    return [...new Set([...this.holdouts, ...this.replacedLinks, ...copiedHooks, ...given])];
  }

  /** The committed links that led out of the clone. A copy of what they lead to stands in their place. */
  get replacedLinks(): string[] {
    return Object.keys(this.state.links);
  }

  /** Adds to `excluded` until the next holder. `moveTo` leaves these paths alone. */
  exclude(more: readonly string[]): void {
    const given = new Set(this.state.given);
    const added = more.map((path) => path.replace(/\/$/, '')).filter((path) => !given.has(path));
    if (added.length === 0) return;
    this.update({ given: [...given, ...added] });
    ignore(this.repo, added);
  }

  /** Readies the clone for a new holder. Of the last one, only the files and the index are left. */
  async renew(): Promise<void> {
    const { origin } = this.pair;
    const { gitDir } = this.repo.info;
    this.update(stateSchema.parse({ env: this.state.env }));
    // Read before the objects are copied, so that none names an object that came later.
    writeAtomically(this.refsFile, await readRefs(origin));
    await this.restore();
    dropOwnObjects(join(origin.info.commonDir, 'objects'), join(gitDir, 'objects'));
    await deleteFolder(join(gitDir, 'modules'));
    await this.fetch();
    resetRefs(this.repo, readText(this.refsFile), null, (await origin.head()).sha);
    mkdirSync(this.workdir, { recursive: true });
  }

  /**
   * Makes HEAD, the index and the files exactly a commit, and undoes all that was done to the git folder. Ignored and
   * excluded files stay. It runs no hook.
   */
  async moveTo(commit: string): Promise<void> {
    const hooks = await this.restore();
    const tracked = await Tracked.of(this.repo, commit);
    const links = Object.entries(this.state.links).filter(([path, entry]) => tracked.entryOf(path) === entry);
    const copiedHooks = hooks.filter((path) => !tracked.entryOf(path));
    this.update({ commit: null, links: Object.fromEntries(links), copiedHooks });
    resetRefs(this.repo, readText(this.refsFile), this.project.branch, commit);
    const submodules = await this.fill(this.pair, tracked, '');
    for (const path of this.holdouts) this.removeInside(path);
    await this.copyHooks();
    mkdirSync(this.workdir, { recursive: true });
    this.update({ commit, submodules });
  }

  /** Gives the clone every object of the person's repository, and so any commit there. */
  fetch(_commit?: string): Promise<void> {
    return fetchObjects(this.pair);
  }

  /** Undoes what was done to the settings, the hooks and `info/`, and removes locks. HEAD, the index and the files stay. */
  async repair(): Promise<void> {
    await this.restore();
    const pairs = new Map([['.', this.pair]]);
    for (const path of this.state.submodules) {
      const [above = '.', parent = this.pair] = [...pairs].findLast(([one]) => path.startsWith(`${one}/`)) ?? [];
      const pair = await submoduleOf(parent, above === '.' ? path : path.slice(above.length + 1));
      if (!pair || !this.holds(join(path, '.git')) || !existsSync(join(pair.clone.info.root, '.git'))) continue;
      pairs.set(path, pair);
      await restoreGitFolder(pair);
    }
    await this.copyHooks();
    ignore(this.repo, this.excluded);
  }

  /** Forces a ref in the person's repository to a commit. Commits made in a submodule go to the person's submodule. */
  publish(commit: string, ref: string): Promise<void> {
    return publish(this.pair, commit, ref);
  }

  /** Restores the git folder. Gives the hooks that lie in the person's tree and in no commit, as Husky's `.husky/_` does. */
  private async restore(): Promise<string[]> {
    const { origin } = this.pair;
    if (leadsOut(this.slot, this.repo.info.root))
      throw new UsageError(
        `${this.repo.info.root} now leads out of the pool through a link. Resume to get a new checkout.`,
      );
    const { hooksPath, lfsStore, outside } = await restoreGitFolder(this.pair);
    this.update({ hooksDir: this.repo.info.hooksDir, hooksPath, lfsStore, outside });
    const folder = hooksPath !== null && isInTree(origin.info, hooksPath) ? origin.path(hooksPath) : '';
    return folder ? untrackedIn(origin, folder) : [];
  }

  /** Checks HEAD out in the clone or in its submodule at `prefix`, and so on down. Gives the submodules. */
  private async fill(pair: Pair, tracked: Tracked, prefix: string): Promise<string[]> {
    const { origin, clone } = pair;
    const kept = this.excluded.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
    await checkOut(clone, tracked, kept);
    const shielded = new Set(kept);
    const isKept = (path: string): boolean => isUnder(shielded, path);
    const filled: string[] = [];

    const links = tracked.links.filter((path) => !isKept(path));
    const [theirs, own] = [this.project.repo.info.root, this.repo.info.root];
    const fromRoot = links.map((path) => prefix + path);
    const replaced = (await Copier.replaceLinks(theirs, own, this.project.withheld, fromRoot)).map((path) =>
      path.slice(prefix.length),
    );
    await skipInWorktree(clone, replaced);
    ignore(clone, replaced);
    const more = replaced.map((path) => [prefix + path, tracked.entryOf(path)]);
    this.update({ links: { ...this.state.links, ...Object.fromEntries(more) } });

    for (const path of tracked.submodules.filter((one) => !isKept(one))) {
      const [folder, pointer] = [join(clone.info.root, path), tracked.entryOf(path)?.slice(7) ?? ''];
      if (!statOf(folder)) continue;
      const submodule = await submoduleOf(pair, path);
      if (submodule) {
        const refs = await readRefs(submodule.origin);
        await restoreGitFolder(submodule);
        const inner = await filesOfSubmodule(submodule, pointer, prefix + path);
        resetRefs(submodule.clone, refs, null, pointer);
        filled.push(prefix + path, ...(await this.fill(submodule, inner, `${prefix}${path}/`)));
        continue;
      }
      // One that the person left empty stays so, unless the work has needed it.
      const isWanted = listDirectory(folder).length > 0 || !existsSync(join(origin.info.root, path));
      await deleteFolder(folder);
      mkdirSync(folder);
      if (isWanted)
        await orNull(clone.git(['submodule', 'update', '--init', '--checkout', '--force', '--recursive', '--', path]));
    }
    return filled;
  }

  private async copyHooks(): Promise<void> {
    const [theirs, own] = [this.project.repo.info, this.repo.info];
    const { hooksPath, copiedHooks } = this.state;
    // Once more, now that the files are there which a hook may be a link to.
    installHooks(theirs, own, hooksPath);
    if (copiedHooks.length === 0) return;
    const listing = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--', own.hooksDir];
    for (const path of splitZero((await orNull(this.repo.git(listing))) ?? '')) this.removeInside(path);
    for (const path of copiedHooks.filter((one) => this.holds(one)))
      copyHook(theirs, own, join(theirs.root, path), join(own.root, path));
  }

  private removeInside(path: string): void {
    if (this.holds(path)) remove(join(this.repo.info.root, path));
  }

  /** False if a link leads the path's folder out of the clone. */
  private holds(path: string): boolean {
    const { root } = this.repo.info;
    return isInside(root, realPath(dirname(join(root, path))));
  }

  private get holdouts(): string[] {
    const { holdouts, repo } = this.project;
    return holdouts && isInside(repo.info.root, holdouts) && holdouts !== repo.info.root ? [repo.path(holdouts)] : [];
  }

  /** The person's refs as they were when this holder took the clone. */
  private get refsFile(): string {
    return join(this.folder, 'refs');
  }

  private get state(): State {
    return readRebuildable(join(this.folder, 'clone.json'), stateSchema) ?? stateSchema.parse({});
  }

  private update(change: Partial<State>): void {
    const { state } = this;
    const next = { ...state, ...change };
    if (JSON.stringify(next) !== JSON.stringify(state)) writeStored(join(this.folder, 'clone.json'), next);
  }
}

async function filesOfSubmodule({ origin, clone }: Pair, commit: string, name: string): Promise<Tracked> {
  const tracked =
    (await orNull(Tracked.read(clone, commit))) ??
    (await orNull(
      clone.git(['fetch', '--quiet', '--no-tags', 'origin', commit]).then(() => Tracked.read(clone, commit)),
    ));
  if (tracked) return tracked;
  throw new UsageError(
    `The submodule ${name} should be at ${commit}, which neither ${origin.info.root} nor its remote has. Fetch that commit there, or commit the submodule as you have it.`,
  );
}
