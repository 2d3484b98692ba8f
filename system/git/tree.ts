import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { readText, stampOf, statOf } from '../disk/files.ts';
import { isUnder } from '../disk/paths.ts';
import { isObstructed, removeFile } from '../disk/remove.ts';
import { TEMPORARY_SUFFIX } from '../disk/temporary.ts';
import { moveFile, writeAtomically } from '../disk/write.ts';
import type { Secrets } from '../secrets/known.ts';
import { type AddedSecret, secretAddedBy } from './added-secrets.ts';
import { splitZero } from './git.ts';
import { copyIndex, isWholeIndex } from './index-file.ts';
import { type Change, type GitEntry, isSubmodule, listingOfIgnored, type Repo } from './repo.ts';
import { cacheFolderOf, OVERRIDE, reasonWhateverItHolds } from './withheld.ts';

/** With `autoRefreshIndex`, a file that was only touched is not listed. */
const CHANGED_FILES = [
  ...['-c', 'diff.autoRefreshIndex=true', 'diff', '-z', '--name-only'],
  ...['--no-renames', '--ignore-submodules=dirty', '-O/dev/null'],
];

export interface TreeRules {
  /** Paths that are no part of the work: the loop's own files, holdouts, and the user's changes elsewhere. */
  skips(path: string): boolean;
  /** Those of the skipped folders that hold the run's logs. */
  logFolders: readonly string[];
  /** Paths outside the workdir, which are someone else's. Changes to them are only reported. */
  isOutside(path: string): boolean;
  onChangedOutside(paths: string[]): void;
  /** The user has asked for this path to be committed, whatever it looks like. */
  allows(path: string): boolean;
  onWithheld(path: string, why: string): void;
  secrets: Secrets;
}

/**
 * Takes snapshots of a working tree through an index of its own. The user's index is not
 * involved, so nothing that an agent stages or hides there changes what the engine sees.
 */
export class WorkingTree {
  private readonly index: string;
  /** A path for an index that is used once. */
  readonly scratchIndex: string;
  /** The tree that the index holds, or a commit with the same work, where known. */
  private known: string | null = null;
  /** The changed and new files that the last snapshot left out. */
  leftOut: string[] = [];
  private secretsLeftOut: AddedSecret[] | null = null;
  /** By commit and file. Finding a secret searches the whole commit, which is too slow for every snapshot. */
  private readonly secretsSeen = new Map<string, AddedSecret>();
  private isChecked = false;
  private readonly leftAlone = new Set<string>();
  private lastChanges: { between: string; changes: Change[] } | null = null;

  constructor(
    readonly repo: Repo,
    scratch: string,
    readonly rules: TreeRules,
  ) {
    this.index = join(scratch, 'index');
    this.scratchIndex = join(scratch, 'scratch-index');
  }

  private git(args: readonly string[], input?: string): Promise<string> {
    return this.repo.git(args, { env: { GIT_INDEX_FILE: this.index }, input });
  }

  /** Copies the user's index if HEAD has moved, or this one is damaged. That brings its cached file times and any sparse checkout. */
  private syncWithHead(head: string): void {
    const isDamaged = !this.isChecked && !isWholeIndex(this.index);
    this.isChecked = true;
    if (!isDamaged && readText(`${this.index}.head`) === head) return;
    copyIndex(this.repo.index, this.index);
    this.known = null;
    this.noteHead(head);
  }

  /** Notes that the engine has committed exactly this snapshot, so that the index is already right for the commit. */
  noteCommit(head: string, snapshot: string): void {
    if (this.known === snapshot) this.known = head;
    this.noteHead(head);
  }

  private noteHead(head: string): void {
    writeAtomically(`${this.index}.head`, head, { flush: false });
  }

  /** Gives a tree, or the commit that the engine has just made of it. */
  async snapshot(): Promise<string> {
    await this.refresh();
    this.known ??= await this.git(['write-tree']);
    return this.known;
  }

  /** The new files that the last snapshot left out for a secret in them. */
  async withSecrets(): Promise<AddedSecret[]> {
    if (!this.secretsLeftOut) await this.refresh();
    return this.secretsLeftOut ?? [];
  }

  /** The present version of each of these paths that a snapshot would hold. */
  async entries(paths: readonly string[]): Promise<Map<string, string>> {
    await this.refresh();
    const wanted = new Set(paths);
    const listed = (await this.git(['ls-files', '-z', '--stage'])).matchAll(/(\d+ \w+) \d\t([^\0]+)\0/g);
    return new Map([...listed].flatMap(([, entry = '', path = '']) => (wanted.has(path) ? [[path, entry]] : [])));
  }

  private async refresh(): Promise<void> {
    const { sha } = await this.repo.head();
    this.syncWithHead(sha);
    // In a large tree these are most of an iteration. Unlike `ls-files --modified`, `diff` looks at files in several threads.
    const [changed, added] = await Promise.all([
      this.git(CHANGED_FILES).then(splitZero),
      this.git(['ls-files', '-z', '--others', '--exclude-standard']).then(splitZero),
    ]);
    const candidates = added.filter((path) => this.includes(path, true));
    const withSecrets = await this.findSecrets(sha, candidates);
    this.secretsLeftOut = [...withSecrets.values()];
    // Tracked paths go first, so that a file which became a folder is removed before the folder's files are added.
    const paths = [
      ...changed.filter((path) => this.includes(path, false)),
      ...candidates.filter((path) => !withSecrets.has(path)),
    ];
    const included = new Set(paths);
    this.leftOut = distinct([...added, ...changed]).filter((path) => !included.has(path));
    const outside = this.leftOut.filter(
      (path) => this.rules.isOutside(path) && !this.rules.skips(path) && !cacheFolderOf(path),
    );
    if (outside.length > 0) this.rules.onChangedOutside(outside);
    if (paths.length > 0) {
      this.known = null;
      await this.git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], `${paths.join('\0')}\0`);
    }
  }

  /** What git ignores. An ignored folder is one entry, unless it is the one asked about. */
  async ignored(folder?: string): Promise<string[]> {
    this.syncWithHead((await this.repo.head()).sha);
    const scope = folder ? ['--', folder] : ['--directory'];
    const listed = await this.git([...listingOfIgnored(this.rules.logFolders), ...scope]);
    return splitZero(listed).filter((path) => !this.rules.skips(path.replace(/\/$/, '')));
  }

  private includes(path: string, isNew: boolean): boolean {
    if (!this.covers(path) || path.endsWith(TEMPORARY_SUFFIX)) return false;
    if (!isNew || (this.rules.allows(path) && !path.endsWith('/'))) return true;
    const cache = cacheFolderOf(path);
    if (cache) return this.exclude(cache);
    const why = reasonWhateverItHolds(join(this.repo.info.root, path));
    if (why) this.rules.onWithheld(path, why);
    return !why;
  }

  /** Looks into new files before git stores them. The first commit of a shadow repository is the folder as it is. */
  private async findSecrets(head: string, paths: readonly string[]): Promise<Map<string, AddedSecret>> {
    const { repo, rules } = this;
    const found = new Map<string, AddedSecret>();
    if (!head && repo.info.kind === 'shadow') return found;
    for (const path of paths) {
      const absolute = join(repo.info.root, path);
      if (rules.allows(path) || !statOf(absolute)?.isFile()) continue;
      const version = `${head} ${stampOf(absolute)} ${path}`;
      const secret =
        this.secretsSeen.get(version) ??
        (await secretAddedBy(repo, rules.secrets, head, { path, content: readText(absolute) }));
      if (!secret) continue;
      this.secretsSeen.set(version, secret);
      found.set(path, secret);
      rules.onWithheld(path, `it looks like a secret (${secret.what}, on line ${secret.line}). ${OVERRIDE}`);
    }
    return found;
  }

  private exclude(folder: string): false {
    const file = join(this.repo.info.commonDir, 'info', 'exclude');
    mkdirSync(dirname(file), { recursive: true });
    if (!readText(file).split('\n').includes(`${folder}/`)) appendFileSync(file, `\n${folder}/\n`);
    return false;
  }

  /** What differs between two snapshots or commits, apart from what is no part of the work. */
  async changes(from: string, to: string): Promise<Change[]> {
    const between = `${from} ${to}`;
    if (this.lastChanges?.between !== between) {
      const changes = await this.repo.changes(from, to);
      this.lastChanges = { between, changes: changes };
    }
    return this.lastChanges.changes.filter(({ path }) => this.covers(path));
  }

  /** Whether a path can be part of the work. */
  covers(path: string): boolean {
    return !this.rules.skips(path) && !this.rules.isOutside(path) && !isUnder(this.leftAlone, path);
  }

  /** Keeps these files and folders out of every later snapshot. */
  leaveAlone(paths: readonly string[]): void {
    for (const path of paths) this.leftAlone.add(path);
  }

  /**
   * Sets files to these versions, whatever they hold now. Only `Overwriter` calls this. Git writes the new versions
   * elsewhere first, so that no time passes between `save` and the moment at which they take the old ones' place.
   */
  async put(files: readonly { path: string; entry: GitEntry }[], save: () => void): Promise<void> {
    if (files.length === 0) return;
    this.known = null;
    const { root, gitDir } = this.repo.info;
    const incoming = join(gitDir, 'ralph', 'incoming');
    const removed = files.filter(({ entry }) => !entry).map(({ path }) => path);
    const written = files.filter(({ entry }) => entry);
    const paths = written.filter(({ entry }) => !isSubmodule(entry)).map(({ path }) => path);
    rmSync(incoming, { recursive: true, force: true });
    if (removed.length > 0)
      await this.git(['update-index', '--force-remove', '-z', '--stdin'], `${removed.join('\0')}\0`);
    if (written.length > 0)
      await this.git(
        ['update-index', '-z', '--index-info'],
        written.map(({ path, entry }) => `${entry}\t${path}\0`).join(''),
      );
    if (paths.length > 0)
      await this.git(['checkout-index', '--force', `--prefix=${incoming}/`, '-z', '--stdin'], `${paths.join('\0')}\0`);
    save();
    for (const path of removed) removeFile(root, path);
    for (const path of paths) if (!isObstructed(root, path)) moveFile(join(incoming, path), join(root, path));
    rmSync(incoming, { recursive: true, force: true });
  }
}
