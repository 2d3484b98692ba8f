import {
  appendFileSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { isDirectory, readText } from '../disk/files.ts';
import { TEMPORARY_SUFFIX, writeAtomically } from '../disk/write.ts';
import { splitZero } from './git.ts';
import { type Change, type GitEntry, isSubmodule, type Repo } from './repo.ts';
import { cacheFolderOf, reasonToWithhold } from './withheld.ts';

export interface TreeRules {
  /** Paths that are no part of the work: the loop's own files, holdouts, and the user's changes elsewhere. */
  skips(path: string): boolean;
  /** The user has asked for this path to be committed, whatever it looks like. */
  allows(path: string): boolean;
  onWithheld(path: string, why: string): void;
}

/**
 * Takes snapshots of a working tree and puts files back, through an index of its own. The user's index is not
 * involved, so nothing that an agent stages or hides there changes what the engine sees.
 */
export class WorkingTree {
  private readonly index: string;
  /** The tree that the index holds, or a commit with the same work, where known. */
  private known: string | null = null;
  /** What `ignored` last found in the whole tree. */
  lastIgnored: string[] | null = null;
  private lastChanges: { between: string; changes: Change[] } | null = null;

  constructor(
    private readonly repo: Repo,
    scratch: string,
    readonly rules: TreeRules,
  ) {
    this.index = join(scratch, 'index');
  }

  private git(args: readonly string[], input?: string): Promise<string> {
    return this.repo.git(args, { env: { GIT_INDEX_FILE: this.index }, input });
  }

  /** Copies the user's index if HEAD has moved. That brings its cached file times and any sparse checkout. */
  syncWithHead(head: string, always = false): void {
    if (!always && readText(`${this.index}.head`) === head) return;
    copyIndex(join(this.repo.info.gitDir, 'index'), this.index);
    this.known = null;
    this.noteCommit(head);
  }

  /**
   * Notes a commit of the engine's, for which the index is already right. `whole` means that it holds the entire last
   * snapshot.
   */
  noteCommit(head: string, whole = false): void {
    if (whole && this.known) this.known = head;
    writeAtomically(`${this.index}.head`, head);
  }

  /** Gives a tree, or the commit that the engine has just made of it. */
  async snapshot(): Promise<string> {
    const listed = splitZero(await this.git(['ls-files', '-z', '-t', '--modified', '--others', '--exclude-standard']));
    const paths = listed.flatMap((entry) =>
      this.includes(entry.slice(2), entry.startsWith('?')) ? [entry.slice(2)] : [],
    );
    if (paths.length > 0) {
      this.known = null;
      // Tracked paths go first, so that a file which became a folder is removed before the folder's files are added.
      await this.git(
        ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'],
        `${paths.reverse().join('\0')}\0`,
      );
    }
    this.known ??= await this.git(['write-tree']);
    return this.known;
  }

  /** What git ignores. An ignored folder is one entry, unless it is the one asked about. */
  async ignored(folder?: string): Promise<string[]> {
    const scope = folder ? ['--', folder] : ['--directory'];
    const listed = await this.git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', ...scope]);
    const paths = splitZero(listed).filter((path) => !this.rules.skips(path.replace(/\/$/, '')));
    if (!folder) this.lastIgnored = paths;
    return paths;
  }

  private includes(path: string, isNew: boolean): boolean {
    if (this.rules.skips(path) || path.endsWith(TEMPORARY_SUFFIX)) return false;
    if (!isNew || (this.rules.allows(path) && !path.endsWith('/'))) return true;
    const cache = cacheFolderOf(path);
    if (cache) return this.exclude(cache);
    const why = reasonToWithhold(join(this.repo.info.root, path));
    if (why) this.rules.onWithheld(path, why);
    return !why;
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
      this.lastChanges = { between, changes: changes.filter(({ path }) => !this.rules.skips(path)) };
    }
    return this.lastChanges.changes;
  }

  undo(changes: readonly Change[]): Promise<void> {
    return this.put(changes.map(({ path, before }) => ({ path, entry: before })));
  }

  redo(changes: readonly Change[]): Promise<void> {
    return this.put(changes.map(({ path, after }) => ({ path, entry: after })));
  }

  private async put(files: readonly { path: string; entry: GitEntry }[]): Promise<void> {
    if (files.length === 0) return;
    this.known = null;
    const removed = files.filter(({ entry }) => !entry).map(({ path }) => path);
    const written = files.filter(({ entry }) => entry);
    for (const path of removed) removeFile(this.repo.info.root, path);
    if (removed.length > 0)
      await this.git(['update-index', '--force-remove', '-z', '--stdin'], `${removed.join('\0')}\0`);
    if (written.length === 0) return;
    await this.git(
      ['update-index', '-z', '--index-info'],
      written.map(({ path, entry }) => `${entry}\t${path}\0`).join(''),
    );
    const paths = written.filter(({ entry }) => !isSubmodule(entry)).map(({ path }) => `${path}\0`);
    await this.git(['checkout-index', '--force', '-u', '-z', '--stdin'], paths.join(''));
  }
}

function removeFile(root: string, path: string): void {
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

/**
 * Copies an index with its time. Git trusts cached entries that are older than the index, so a newer time could hide a
 * change.
 */
export function copyIndex(from: string, to: string): void {
  const stat = statSync(from, { throwIfNoEntry: false });
  if (!stat) {
    rmSync(to, { force: true });
    return;
  }
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to + TEMPORARY_SUFFIX);
  utimesSync(to + TEMPORARY_SUFFIX, stat.atime, new Date(Math.floor(stat.mtimeMs)));
  renameSync(to + TEMPORARY_SUFFIX, to);
}
