import {
  accessSync,
  constants,
  copyFileSync,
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
import { basename, dirname, join, relative, resolve } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { codeOf } from '../../core/errors.ts';
import { escapeRegExp, listSome } from '../../core/text.ts';
import { isFile, listDirectory, statOf } from './files.ts';
import { isInside, movePath, realPath } from './paths.ts';

interface Size {
  files: number;
  bytes: number;
}

const MIB = 1024 * 1024;
const NO_LIMIT: Size = { files: Number.POSITIVE_INFINITY, bytes: Number.POSITIVE_INFINITY };
/** For all that is no dependency, together. */
const LIMIT: Size = { files: 20_000, bytes: 500 * MIB };
/** Larger build output is built anew. */
const BUILD_OUTPUT_LIMIT: Size = { files: 2000, bytes: 50 * MIB };

const DEPENDENCIES = /(^|\/)(node_modules|vendor|deps)$|(^|\/)vendor\/bundle$/;
const BUILD_OUTPUT = /(^|\/)(_?build|\.build|\.cmake-build|dist|out|target|obj|coverage|\.next|\.gradle)$/;
/** Launchers, editable installs and settings, which name the folder that they were made in. */
const NAMES_ITS_FOLDER = /\/(\.?bin\/[^/]+|[^/]+\.(pth|egg-link)|__editable__[^/]+\.py|\.env(\.[^/]+)?)$/;
const CANNOT_COPY = ['EACCES', 'EPERM', 'ENOENT', 'ENOTDIR', 'EEXIST'];

interface Entry {
  from: string;
  stat: Stats;
}

/**
 * Copies files of a person's folder into a checkout, so that nothing which runs there can change the originals. No copy
 * is a hard link. A symbolic link is pointed at the checkout's own file, or is replaced by a copy of what it leads to.
 */
export class Copier {
  /** What the checkout goes without, from its root. */
  readonly leftOut: string[] = [];
  private readonly room = { ...LIMIT };
  /** Where each copied folder is in the checkout, by its real path. */
  private readonly places: Map<string, string>;
  private readonly withheld: Set<string>;
  /** A copy keeps its time up to this one, so that a build tool takes it for older than the sources. */
  private readonly latest: number;

  /** `withheld` are paths from the root that are never copied. */
  constructor(
    private readonly root: string,
    private readonly checkout: string,
    withheld: readonly string[] = [],
  ) {
    this.places = new Map([[root, checkout]]);
    this.withheld = new Set([checkout, ...withheld.map((path) => join(root, path))]);
    // In a checkout that was kept, the sources are as old as the checkout.
    this.latest = (statOf(join(checkout, '.git'))?.mtimeMs ?? Date.now()) - 2000;
  }

  /** Copies what fits, the smallest first. A file that the checkout has already stays. */
  async copyWhatFits(paths: readonly string[]): Promise<void> {
    const listings = paths.map((path) => ({ path, listing: this.list(join(this.root, path), this.limitFor(path)) }));
    listings.sort((a, b) => (a.listing?.bytes ?? 0) - (b.listing?.bytes ?? 0));
    for (const { path, listing } of listings)
      if (this.takeRoom(path, listing)) await this.write(listing.entries, this.root, this.checkout, false);
  }

  /** Copies these whatever their size, over the files that the checkout has. */
  async copyWhole(paths: readonly string[]): Promise<void> {
    for (const path of paths)
      await this.write(this.list(join(this.root, path), NO_LIMIT)?.entries ?? [], this.root, this.checkout, true);
  }

  /** Replaces those of the checkout's own links that lead out of it, and gives their paths. */
  async replaceLinks(paths: readonly string[]): Promise<string[]> {
    const replaced: string[] = [];
    for (const path of paths) {
      const link = join(this.checkout, path);
      if (!statOf(link)?.isSymbolicLink()) continue;
      const text = readlinkSync(link);
      const from = join(this.root, path);
      const target = realPath(resolve(dirname(from), text));
      const staysInside = isInside(this.checkout, resolve(dirname(link), text));
      if (staysInside || !(existsSync(link) || existsSync(target)) || isHarmless(link, target)) continue;
      rmSync(link);
      await this.link(from, text, link);
      replaced.push(path);
    }
    return replaced;
  }

  private isDependency(path: string): boolean {
    return DEPENDENCIES.test(path) || isFile(join(this.root, path, 'pyvenv.cfg'));
  }

  private limitFor(path: string): Size {
    return this.isDependency(path) ? NO_LIMIT : BUILD_OUTPUT.test(path) ? BUILD_OUTPUT_LIMIT : LIMIT;
  }

  private takeRoom<T extends Size>(path: string, size: T | null): size is T {
    if (size && this.isDependency(path)) return true;
    if (!size || size.files > this.room.files || size.bytes > this.room.bytes) {
      this.leftOut.push(path);
      return false;
    }
    this.room.files -= size.files;
    this.room.bytes -= size.bytes;
    return true;
  }

  /** All that is at and under a path, each folder before its content. Null if that is above the limit. */
  private list(top: string, limit: Size): (Size & { entries: Entry[] }) | null {
    const entries: Entry[] = [];
    let bytes = 0;
    const pending = [top];
    for (let from = pending.pop(); from !== undefined; from = pending.pop()) {
      // The `.git` of a submodule leads to the person's repository.
      if (this.withheld.has(from) || basename(from) === '.git') continue;
      try {
        const stat = statOf(from);
        if (!stat) continue;
        if (stat.isDirectory()) for (const name of listDirectory(from)) pending.push(join(from, name));
        else bytes += stat.size;
        entries.push({ from, stat });
      } catch (error) {
        this.goWithout(relative(this.root, from), error);
      }
      if (entries.length + pending.length > limit.files || bytes > limit.bytes) return null;
    }
    return { entries, files: entries.length, bytes };
  }

  private async write(entries: readonly Entry[], source: string, place: string, overwrites: boolean): Promise<void> {
    for (const [index, { from, stat }] of entries.entries()) {
      if (index % 200 === 199) await yieldToOthers();
      const to = movePath(from, source, place);
      try {
        if (index === 0) mkdirSync(dirname(to), { recursive: true });
        const present = statOf(to);
        if (present && (!overwrites || present.isDirectory())) continue;
        if (present) rmSync(to);
        if (stat.isDirectory()) mkdirSync(to);
        else if (stat.isSymbolicLink()) await this.link(from, readlinkSync(from), to);
        else if (stat.isFile()) this.copyFile(from, stat, to);
      } catch (error) {
        this.goWithout(relative(this.checkout, to), error);
      }
    }
  }

  private copyFile(from: string, { size, mode, atime, mtimeMs }: Stats, to: string): void {
    copyFileSync(from, to, constants.COPYFILE_FICLONE);
    if (size < MIB && NAMES_ITS_FOLDER.test(to)) this.pointAtCheckout(to, mode);
    utimesSync(to, atime, new Date(Math.min(mtimeMs, this.latest)));
  }

  /** Otherwise the `pip` of a copied environment would install into the original, and its tests import the original. */
  private pointAtCheckout(file: string, mode: number): void {
    const bytes = readFileSync(file);
    const text = bytes.toString();
    if (bytes.includes(0) || !bytes.equals(Buffer.from(text))) return;
    const folders = new RegExp(
      `(?<![\\w.-])(${[...this.places.keys()].map(escapeRegExp).join('|')})(?=[/:'"\\s]|$)`,
      'g',
    );
    const moved = text.replace(folders, (folder) => this.places.get(folder) ?? folder);
    if (moved === text) return;
    // It may be read-only.
    rmSync(file);
    writeFileSync(file, moved, { mode });
  }

  /** Makes at `to` what stands for a link at `from`. */
  private async link(from: string, text: string, to: string): Promise<void> {
    const next = resolve(dirname(from), text);
    const target = realPath(next);
    const own = this.placeOf(next) ?? this.placeOf(target);
    if (own) return symlinkSync(resolve(dirname(to), text) === own ? text : relative(dirname(to), own) || '.', to);
    if (isHarmless(to, target)) return symlinkSync(next, to);
    if (!existsSync(target)) return;
    const path = relative(this.checkout, to);
    const holdsUs = isInside(target, this.root) || isInside(target, this.checkout);
    const listing = holdsUs ? null : this.list(target, this.limitFor(path));
    if (!this.takeRoom(path, listing)) return;
    this.places.set(target, to);
    await this.write(listing.entries, target, to, false);
  }

  private placeOf(path: string): string | null {
    for (const [folder, place] of this.places) if (isInside(folder, path)) return movePath(path, folder, place);
    return null;
  }

  private goWithout(path: string, error: unknown): void {
    if (!CANNOT_COPY.includes(String(codeOf(error)))) throw error;
    this.leftOut.push(path);
  }
}

/** Of what a checkout goes without, what a person should be warned of. Build output is made again there. */
export function worthAWarning(leftOut: readonly string[]): string[] {
  return leftOut.filter((path) => !BUILD_OUTPUT.test(path));
}

export function describeLeftOut(checkout: string, paths: readonly string[]): string {
  return `${checkout} goes without ${listSome(paths)}, which could not be copied or would take too much room`;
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
