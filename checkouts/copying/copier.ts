import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { codeOf } from '../../core/errors.ts';
import { escapeRegExp } from '../../core/text.ts';
import { together } from '../../core/together.ts';
import { listDirectory, statOf } from '../../system/disk/files.ts';
import { isInside, isReal, movePath, realPath, realPathIfAllowed } from '../../system/disk/paths.ts';
import { type Kind, kindOf, outlineOf, stamp } from './listing.ts';

interface Size {
  files: number;
  bytes: number;
}

const MIB = 1024 * 1024;
const NO_LIMIT: Size = { files: Number.POSITIVE_INFINITY, bytes: Number.POSITIVE_INFINITY };
const LIMITS: Record<Kind, Size> = {
  dependencies: NO_LIMIT,
  cache: { files: 50_000, bytes: 2048 * MIB },
  rebuilt: { files: 0, bytes: 0 },
  output: { files: 2000, bytes: 50 * MIB },
  /** This is also the limit for all output and plain files together. */
  plain: { files: 20_000, bytes: 500 * MIB },
};

/** Launchers, editable installs and settings name the folder that they were made in. Poetry uninstalls by its RECORD. */
const NAMES_ITS_FOLDER =
  /\/(\.?bin\/[^/]+|[^/]+\.(pth|egg-link)|_+editable[^/]+\.py|direct_url\.json|RECORD|pyvenv\.cfg|\.modules\.yaml|\.pnpm-workspace-state[^/]*|go\.work|\.env(\.[^/]+)?)$/;
const CANNOT_COPY = ['EACCES', 'EPERM', 'ENOENT', 'ENOTDIR', 'EEXIST'];
const FOLDER = 'folder';
const COPIED_AT_ONCE = 8;

interface Entry {
  from: string;
  stat: Stats;
  kind: Kind;
}

type Listing = Size & { entries: Entry[] };

/** What the copier knows from the last time. */
interface Memory {
  /** The stamps of each copy's original and of the copy itself, by the copy's path. */
  copies: Record<string, [string, string]>;
  /** The person's paths that did not fit, which are not measured again. */
  tooLarge: string[];
}

interface Rules {
  /** Where each of the person's folders is for the checkout. */
  places: Map<string, string>;
  /** Whether a path of the person's is never copied. */
  withholds(from: string): boolean;
  /** Whether a path of the checkout is not the copier's to write or remove. */
  spares(to: string): boolean;
  latest: number;
}

/**
 * Keeps copies of a person's files in a checkout, so that nothing which runs there can change the originals. No copy is a
 * hard link. A symbolic link is pointed at the checkout's own file, or is replaced by a copy of what it leads to.
 */
export class Copier {
  /** The places of the copies that the checkout goes without. */
  readonly leftOut = new Set<string>();
  /** Takes the place of the memory's `copies`, once all is mirrored. */
  readonly copies: Memory['copies'] = {};
  private readonly room = { ...LIMITS.plain };
  /** The folders that are known to be real ones. */
  private readonly folders = new Set<string>();
  private written = 0;

  constructor(
    private readonly rules: Rules,
    private readonly memory: Memory = { copies: {}, tooLarge: [] },
  ) {}

  /**
   * Copies what the person has changed since the last time, as far as it fits, the smallest first. With `restores`, what
   * the checkout has changed is copied again too.
   */
  async mirror(pairs: readonly [from: string, to: string][], restores: boolean, hasLimit = true): Promise<void> {
    const listed = pairs.map(([from, to]) => ({ from, to, listing: this.measure(from, to, hasLimit) }));
    listed.sort((a, b) => (a.listing?.bytes ?? 0) - (b.listing?.bytes ?? 0));
    for (const { from, to, listing } of listed)
      if (listing && (!hasLimit || this.takeRoom(from, to, listing))) await this.update(listing, from, to, restores);
  }

  /** Makes a copy anew, whatever its size, and keeps no record of its files. */
  async copyWhole(from: string, to: string): Promise<void> {
    if (!makeRoomFor(to)) return void this.leftOut.add(to);
    remove(to);
    const entries = this.list(from, to, NO_LIMIT, true)?.entries ?? [];
    const placeOf = (entry: Entry): string => to + entry.from.slice(from.length);
    for (const entry of entries.filter(({ stat }) => !stat.isFile()))
      await this.write(entry, placeOf(entry), (target, place) => this.copyLinked(target, place));
    const files = entries.filter(({ stat }) => stat.isFile()).values();
    const copyRest = async (): Promise<void> => {
      for (const file of files)
        await this.copyFile(file.from, file.stat, placeOf(file)).catch((error) => this.goWithout(placeOf(file), error));
    };
    await together(...Array.from({ length: COPIED_AT_ONCE }, copyRest));
  }

  /** Replaces those committed links of the checkout at `root` that lead out of it, and gives their paths. */
  static async replaceLinks(
    origin: string,
    root: string,
    withheld: readonly string[],
    paths: readonly string[],
  ): Promise<string[]> {
    const never = new Set(withheld.map((path) => join(origin, path)));
    const places = new Map([[origin, root]]);
    const copier = new Copier({
      places,
      withholds: (from) => never.has(from),
      spares: () => false,
      latest: Date.now(),
    });
    const replaced: string[] = [];
    for (const path of paths) {
      const [from, link] = [join(origin, path), join(root, path)];
      if (!statOf(link)?.isSymbolicLink()) continue;
      const text = readlinkSync(link);
      const target = realPath(resolve(dirname(from), text));
      const staysInside = isInside(root, resolve(dirname(link), text));
      if (staysInside || !(existsSync(link) || existsSync(target)) || isHarmless(link, target)) continue;
      await copier.link(from, text, link, (original, to) => copier.copyLinked(original, to));
      replaced.push(path);
    }
    return replaced;
  }

  /** Removes the copies whose originals are gone, unless the checkout has changed them. */
  dropOrphans(): void {
    for (const [to, [, copy]] of Object.entries(this.memory.copies))
      if (!this.copies[to] && copy !== FOLDER && !this.rules.spares(to) && isReal(dirname(to)))
        if (copy === stamp(statOf(to))) rmSync(to);
  }

  /** Removes all at and under a path of the checkout that is no copy. */
  prune(path: string): void {
    const copy = this.copies[path]?.[1];
    if (this.rules.spares(path) || (copy !== undefined && copy !== FOLDER)) return;
    const isFolder = statOf(path)?.isDirectory();
    if (isFolder && !copy && kindOf(path) === 'cache') return;
    if (isFolder && !copy) chmodSync(path, 0o755);
    for (const name of isFolder ? listDirectory(path) : []) this.prune(join(path, name));
    if (!isFolder || (!copy && listDirectory(path).length === 0)) remove(path);
  }

  private measure(from: string, to: string, hasLimit: boolean): Listing | null {
    if (!hasLimit) return this.list(from, to, NO_LIMIT, false, true);
    const kind = kindOf(from);
    return this.memory.tooLarge.includes(from) ? this.refuse(from, to) : this.listWithin(from, to, kind, false);
  }

  private listWithin(from: string, to: string, kind: Kind, opensAll: boolean): Listing | null {
    return this.list(from, to, LIMITS[kind === 'rebuilt' ? 'plain' : kind], opensAll) ?? this.refuse(from, to);
  }

  private refuse(from: string, to: string): null {
    if (!this.memory.tooLarge.includes(from)) this.memory.tooLarge.push(from);
    this.leftOut.add(to);
    return null;
  }

  private takeRoom(from: string, to: string, { files, bytes }: Size): boolean {
    if (files > this.room.files || bytes > this.room.bytes) return Boolean(this.refuse(from, to));
    this.room.files -= files;
    this.room.bytes -= bytes;
    return true;
  }

  /**
   * What is at and under a path, each folder before its content. Null if that is above the limit. Dependencies and caches
   * are one entry each, unless `opensAll`.
   */
  private list(top: string, place: string, limit: Size, opensAll: boolean, isAsked = false): Listing | null {
    const entries: Entry[] = [];
    let bytes = 0;
    const pending: [string, Kind][] = [[top, 'plain']];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const [from, outer] = next;
      // The `.git` of a submodule leads to the person's repository.
      if (this.rules.withholds(from) || basename(from) === '.git') continue;
      try {
        const stat = statOf(from);
        if (!stat) continue;
        const own = opensAll || (!stat.isDirectory() && from !== top) ? 'plain' : kindOf(from);
        // Compiled Python names the folder of its source.
        if (basename(from) === '__pycache__' || (own === 'rebuilt' && !(isAsked && from === top))) continue;
        const isClosed = stat.isDirectory() && (own === 'dependencies' || (own === 'cache' && !isAsked));
        const kind = isClosed || own === 'output' ? own : outer;
        if (!stat.isDirectory()) bytes += stat.size;
        else if (!isClosed) for (const name of listDirectory(from)) pending.push([join(from, name), kind]);
        entries.push({ from, stat, kind });
      } catch (error) {
        this.goWithout(movePath(from, top, place), error);
      }
      if (entries.length + pending.length > limit.files || bytes > limit.bytes) return null;
    }
    return { entries, files: entries.length, bytes };
  }

  private async update({ entries }: Listing, source: string, place: string, restores: boolean): Promise<void> {
    if (entries.length === 0) return;
    if (!this.folders.has(dirname(place)) && !makeRoomFor(place)) return void this.leftOut.add(place);
    this.folders.add(dirname(place));
    let passed: string | null = null;
    for (const entry of entries) {
      const { from, stat, kind } = entry;
      const to = place + from.slice(source.length);
      if (passed && to.startsWith(`${passed}/`)) continue;
      const known = this.copies[to] ?? this.memory.copies[to];
      const isWhole = kind === 'dependencies' || kind === 'cache';
      const isFolder = stat.isDirectory() && !isWhole;
      // Nothing is written through a link that the checkout has put in a folder's place.
      if (this.rules.spares(to) || (isFolder && known && !restores && !statOf(to)?.isDirectory())) {
        passed = to;
        for (const [path, copy] of isFolder ? Object.entries(this.memory.copies) : [])
          if (isInside(to, path)) this.copies[path] = copy;
        continue;
      }
      const stampOf = (path: string): string =>
        isFolder ? FOLDER : kind === 'cache' ? kind : isWhole ? outlineOf(path) : stamp(statOf(path));
      const original = isFolder || isWhole ? stampOf(from) : stamp(stat);
      // Where work goes on, the build output is the checkout's own from the start.
      const isCurrent = known && (known[0] === original || (kind === 'output' && !restores));
      if (isCurrent && !isFolder && (!restores || known[1] === stampOf(to))) {
        this.copies[to] = known;
        continue;
      }
      delete this.copies[to];
      if (kind === 'cache') {
        if (!this.memory.tooLarge.includes(from) && this.listWithin(from, to, kind, true))
          await this.copyWhole(from, to);
      } else if (isWhole) await this.copyWhole(from, to);
      else await this.write(entry, to, (target) => this.mirror([[target, to]], restores));
      if (statOf(to) || kind === 'cache') this.copies[to] ??= [original, stampOf(to)];
    }
  }

  /** `copyTarget` copies what a link leads to, if the checkout has no such place. */
  private async write(
    { from, stat }: Entry,
    to: string,
    copyTarget: (target: string, to: string) => Promise<void>,
  ): Promise<void> {
    if (++this.written % 200 === 0) await yieldToOthers();
    try {
      if (stat.isSymbolicLink()) return await this.link(from, readlinkSync(from), to, copyTarget);
      const present = statOf(to);
      if (stat.isDirectory() && present?.isDirectory()) return;
      if (present) remove(to);
      if (stat.isDirectory()) mkdirSync(to);
      else if (stat.isFile()) await this.copyFile(from, stat, to);
    } catch (error) {
      this.goWithout(to, error);
    }
  }

  private async copyFile(from: string, { size, mode, atime, mtimeMs }: Stats, to: string): Promise<void> {
    await copyFile(from, to, constants.COPYFILE_FICLONE);
    if (size < 4 * MIB && NAMES_ITS_FOLDER.test(to)) this.pointAtCheckout(to, mode);
    utimesSync(to, atime, new Date(Math.min(mtimeMs, this.rules.latest)));
  }

  /** Otherwise the `pip` of a copied environment would install into the original, and its tests import the original. */
  private pointAtCheckout(file: string, mode: number): void {
    const bytes = readFileSync(file);
    const text = bytes.toString();
    if (bytes.includes(0) || !bytes.equals(Buffer.from(text))) return;
    const places = new Map(this.rules.places);
    // The person may reach their folder through a link, which the file then names.
    for (const [path] of text.matchAll(/(?<![\w.-])(\/[^/\s:'",]+){1,30}/g))
      for (let folder = path; folder !== '/'; folder = dirname(folder)) {
        const place = this.rules.places.get(realPathIfAllowed(folder));
        if (place) places.set(folder, place);
      }
    const longestFirst = [...places.keys()].sort((a, b) => b.length - a.length);
    const folders = new RegExp(`(?<![\\w.-])(${longestFirst.map(escapeRegExp).join('|')})(?=[/:'"\\s]|$)`, 'g');
    const moved = text.replace(folders, (folder) => places.get(folder) ?? folder);
    if (moved === text) return;
    // It may be read-only.
    rmSync(file);
    writeFileSync(file, moved, { mode });
  }

  /** Makes at `to` what stands for a link at `from`. */
  private async link(
    from: string,
    text: string,
    to: string,
    copyTarget: (target: string, to: string) => Promise<void>,
  ): Promise<void> {
    const next = resolve(dirname(from), text);
    const target = realPath(next);
    const own = this.placeOf(next) ?? this.placeOf(target);
    if (own && own !== to)
      return linkTo(resolve(dirname(to), text) === own ? text : relative(dirname(to), own) || '.', to);
    if (isHarmless(to, target)) return linkTo(next, to);
    if (statOf(to)?.isSymbolicLink()) rmSync(to);
    if (!existsSync(target)) return;
    const holdsUs = [...this.rules.places].flat().some((folder) => folder !== target && isInside(target, folder));
    if (holdsUs) return void this.leftOut.add(to);
    this.rules.places.set(target, to);
    await copyTarget(target, to);
  }

  private async copyLinked(target: string, to: string): Promise<void> {
    const listing = this.listWithin(target, to, kindOf(to), false);
    if (listing && this.takeRoom(target, to, listing)) await this.copyWhole(target, to);
  }

  private placeOf(path: string): string | null {
    for (const [folder, place] of this.rules.places) if (isInside(folder, path)) return movePath(path, folder, place);
    return null;
  }

  private goWithout(to: string, error: unknown): void {
    if (!CANNOT_COPY.includes(String(codeOf(error)))) throw error;
    this.leftOut.add(to);
  }
}

export function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}

/** Makes the folder of a path. False if a link or a file is in the way. */
export function makeRoomFor(path: string): boolean {
  let above = dirname(path);
  while (!statOf(above)) above = dirname(above);
  if (!isReal(above) || !statOf(above)?.isDirectory()) return false;
  mkdirSync(dirname(path), { recursive: true });
  return true;
}

export function linkTo(text: string, link: string): void {
  if (statOf(link)?.isSymbolicLink() && readlinkSync(link) === text) return;
  remove(link);
  symlinkSync(text, link);
}

/** Whether a link may stay: to a device, to a file that cannot be written, or to the Python that an environment was made from. */
function isHarmless(link: string, target: string): boolean {
  const stat = statOf(target);
  if (!stat?.isFile()) return stat?.isCharacterDevice() ?? false;
  if (/\/bin\/(python|pypy)[^/]*$/.test(link) && /^(python|pypy)/i.test(basename(target))) return true;
  try {
    accessSync(target, constants.W_OK);
    return false;
  } catch {
    return true;
  }
}
