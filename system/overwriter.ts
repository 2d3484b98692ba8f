import { chmodSync, constants, copyFileSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { distinct } from '../core/lists.ts';
import { isFile, readText, stampOf, statOf, walk } from './disk/files.ts';
import { isInside, realPath } from './disk/paths.ts';
import { isObstructed } from './disk/remove.ts';
import { TEMPORARY_SUFFIX } from './disk/temporary.ts';
import { flushToDisk, writeAtomically } from './disk/write.ts';
import { orNull, splitZero } from './git/git.ts';
import { copyIndex } from './git/index-file.ts';
import { withIndexLock } from './git/locks.ts';
import { type Change, type GitEntry, isSubmodule, type Repo } from './git/repo.ts';
import type { WorkingTree } from './git/tree.ts';
import { describeCopy, type FileToSave, type SavedCopies, type SavedCopy } from './saved.ts';

/** A file that something writes to all the time is not saved for ever. */
const MOST_SAVES = 5;

/** Whose copies these are, and who is told of each. */
export interface CopyOwner extends Pick<SavedCopy, 'run' | 'key' | 'root' | 'fallbackRoot'> {
  copies: SavedCopies;
  announce(text: string): void;
}

/** Why files are overwritten, as the log says it. `quiet` logs nothing, and `unnamed` logs no path. */
export interface Reason {
  why: string;
  notice?: 'quiet' | 'unnamed';
  /** The commit at which it was decided, if that was earlier. A version that has been committed since stays. */
  since?: string;
  /** The changes may well be a person's, so a version that has been staged stays too. */
  sparesStaged?: boolean;
}

/** The one way in which the engine overwrites or deletes in a workspace. Each method saves what it replaces first. */
export class Overwriter {
  constructor(private readonly owner: CopyOwner) {}

  get copies(): SavedCopies {
    return this.owner.copies;
  }

  /** Saves files, and everything under those that are folders. Paths are relative to the root. */
  save(files: readonly (string | FileToSave)[], { why, notice }: Reason): SavedCopy | null {
    const { copies, announce, ...about } = this.owner;
    const expanded = files.flatMap((file): FileToSave[] => {
      if (typeof file !== 'string') return [file];
      const absolute = join(about.root, file);
      const inside = statOf(absolute)?.isDirectory() ? (walk(absolute) ?? []) : [absolute];
      return inside.map((path) => ({ path: relative(about.root, path) }));
    });
    const copy = copies.save({ ...about, why, unnamed: notice === 'unnamed' }, expanded);
    if (copy && notice !== 'quiet') announce(describeCopy(copy));
    return copy;
  }

  /** Puts files back to how they were before some changes. A file that has changed again since is left alone. */
  undo(tree: WorkingTree, changes: readonly Change[], reason: Reason): Promise<SavedCopy | null> {
    return this.apply(tree, changes.map(inverseOf), reason);
  }

  /** Makes changes to files. A file that is not in its `before` state is left alone. */
  async apply(tree: WorkingTree, changes: readonly Change[], reason: Reason): Promise<SavedCopy | null> {
    if (changes.length === 0) return null;
    const since = reason.since ?? (await tree.repo.head()).sha;
    // Without the lock, a person could commit a file after it was found to be uncommitted, and before it is replaced.
    return withIndexLock(tree.repo.indexLock, async (isHeld) => {
      const theirs = since ? await takenByGit(tree.repo, since, isHeld, reason) : [];
      const due = (await this.applicable(tree, changes)).filter(
        ({ path, before }) => !theirs.some((one) => one.path === path && one.after === before),
      );
      const modes = due.map(({ path }) => statOf(join(this.owner.root, path)));
      const copy = await this.put(tree, due, reason);
      // Git knows only whether a file is executable, so it would make a private file readable to all.
      for (const [index, { path, before, after }] of due.entries()) {
        const stat = modes[index];
        if (stat?.isFile() && before?.slice(0, 6) === after?.slice(0, 6))
          chmodSync(join(this.owner.root, path), stat.mode);
      }
      return copy;
    });
  }

  /**
   * Makes changes again that were undone, with the bytes and modes in the copy that undoing saved. The copy is removed,
   * unless a file has changed in between and so keeps its present content.
   */
  async redo(tree: WorkingTree, changes: readonly Change[], copyId: string | null, why: string): Promise<void> {
    const copy = copyId ? this.copies.find(copyId) : null;
    const due = await this.applicable(tree, changes);
    const saved = copy?.files.filter(({ path }) => due.some((change) => change.path === path)) ?? [];
    // What is replaced here is in git or in an earlier copy, and is saved only for the moment of replacing it.
    const fromGit = due.filter(({ path }) => !saved.some((file) => file.path === path));
    const replaced = this.save(pathsReplacedBy(due), { why, notice: 'quiet' });
    await tree.put(versionsAfter(fromGit), () => undefined);
    if (copy) for (const file of saved) if (!isObstructed(this.owner.root, file.path)) this.write(copy, file);
    if (replaced) this.copies.remove(replaced.id);
    if (!copy) return;
    const now = await tree.entries(changes.map(({ path }) => path));
    if (changes.every(({ path, after }) => (now.get(path) ?? null) === after)) this.copies.remove(copy.id);
    else this.owner.announce(describeCopy(copy));
  }

  /** Renames files out of the way while `work` runs. After a crash, calling this again brings them back. */
  async without<T>(paths: readonly string[], work: () => Promise<T>): Promise<T> {
    const pairs = paths.map((path) => ({
      path,
      file: join(this.owner.root, path),
      aside: join(this.owner.root, path + TEMPORARY_SUFFIX),
    }));
    for (const { file, aside } of pairs) if (isFile(file) && !isFile(aside)) renameSync(file, aside);
    try {
      return await work();
    } finally {
      const due = pairs.filter(({ aside }) => isFile(aside));
      this.save(
        due.map(({ path }) => path),
        { why: 'it was written while the checks ran, in the place of a file that was set aside' },
      );
      for (const { file, aside } of due) renameSync(aside, file);
    }
  }

  /** Replaces a file that git need not know. With null it is deleted. `path` is absolute. */
  replace(path: string, content: { bytes: string | Buffer; mode?: number } | null, reason: Reason): void {
    // A link to a file is written through, so it is that file whose bytes are replaced.
    const target = content && isFile(path) ? realPath(path) : path;
    const save = (): unknown => this.saveLatest([relative(this.owner.root, target)], reason);
    const isFileReplaced = content !== null && isFile(path);
    if (!isFileReplaced) {
      save();
      rmSync(path, { force: true, recursive: true });
    }
    if (content) writeAtomically(path, content.bytes, isFileReplaced ? { beforeReplacing: save } : {});
    if (content?.mode !== undefined) chmodSync(path, content.mode);
  }

  /** Brings files of a copy back, and gives the copy of what they replaced. */
  restore(copy: SavedCopy, files: SavedCopy['files'], reason: Reason): SavedCopy | null {
    const { root } = this.owner;
    const inTheWay = distinct(files.map(({ path }) => obstacleTo(root, path)));
    const replaced = this.save(inTheWay, reason);
    for (const path of inTheWay) rmSync(join(root, path), { force: true, recursive: true });
    for (const file of files) this.write(copy, file);
    return replaced;
  }

  /** Sets a whole checkout of the engine's to a commit. `kept` are paths that stay as they are. */
  async reset(repo: Repo, commit: string, kept: readonly string[], reason: Reason): Promise<void> {
    const isKept = (path: string): boolean => kept.some((one) => isInside(join('/', one), join('/', path)));
    const untracked = new Set(splitZero(await repo.git(['ls-files', '-z', '--others', '--exclude-standard'])));
    this.save(
      (await repo.uncommitted()).filter((path) => !(isKept(path) && untracked.has(path))),
      reason,
    );
    await repo.git(['reset', '-q', '--hard', commit]);
    await repo.git(['clean', '-fdq', ...kept.flatMap((path) => ['-e', `/${path}`])]);
  }

  /** Sets the files of a private checkout to a tree. It holds nothing of anyone's, so nothing is saved. */
  async switchTo(repo: Repo, tree: string): Promise<void> {
    await repo.git(['read-tree', '--reset', '-u', tree]);
  }

  /** Replaces git's index with an earlier copy of it, or with null with HEAD. Content that is only staged is saved. */
  async replaceIndex(repo: Repo, earlier: string | null, scratch: string, reason: Reason): Promise<void> {
    const listed = async (...flags: string[]): Promise<string[]> =>
      splitZero(await repo.git(['--no-optional-locks', 'diff', '-z', '--name-only', '--no-renames', ...flags]));
    const unstaged = new Set(await listed());
    const onlyStaged = (await listed('--cached', '--diff-filter=AMT')).filter((path) => unstaged.has(path));
    if (onlyStaged.length > 0) {
      await repo.git(['checkout-index', '--force', `--prefix=${scratch}/`, '-z', '--stdin'], {
        input: `${onlyStaged.join('\0')}\0`,
      });
      // Aider stages each new file while it is still empty.
      const files = onlyStaged.map((path) => ({ path, from: join(scratch, path) }));
      this.save(
        files.filter(({ from }) => statOf(from)?.size !== 0),
        reason,
      );
    }
    if (earlier) copyIndex(earlier, repo.index);
    else await repo.git(['read-tree', '--reset', 'HEAD']);
  }

  /** Deletes the whole folder, after saving the paths in it that exist nowhere else. */
  removeRoot(unique: readonly string[], reason: Reason): void {
    this.save(unique, reason);
    rmSync(this.owner.root, { recursive: true, force: true });
  }

  private async put(tree: WorkingTree, changes: readonly Change[], reason: Reason): Promise<SavedCopy | null> {
    let copy: SavedCopy | null = null;
    await tree.put(versionsAfter(changes), () => {
      copy = this.saveLatest(pathsReplacedBy(changes), reason);
    });
    return copy;
  }

  /** Saving takes a while, so files that are written meanwhile are saved again. */
  private saveLatest(paths: readonly string[], reason: Reason): SavedCopy | null {
    const stamps = (): string => paths.map((path) => stampOf(join(this.owner.root, path))).join();
    for (let tries = 1; ; tries++) {
      const before = stamps();
      const copy = this.save(paths, reason);
      if (stamps() === before || tries === MOST_SAVES) return copy;
    }
  }

  private async applicable(tree: WorkingTree, changes: readonly Change[]): Promise<Change[]> {
    if (changes.length === 0) return [];
    const now = await tree.entries(changes.map(({ path }) => path));
    // A file can be on the disk and in no snapshot, as an ignored one is.
    const isUnseen = (path: string): boolean =>
      !now.has(path) && statOf(join(this.owner.root, path))?.isDirectory() === false;
    return changes.filter(({ path, before }) => (now.get(path) ?? null) === before && !isUnseen(path));
  }

  private write(copy: SavedCopy, file: SavedCopy['files'][number]): void {
    const [content, target] = [this.copies.contentOf(copy, file), join(this.owner.root, file.path)];
    mkdirSync(dirname(target), { recursive: true });
    rmSync(target, { force: true, recursive: true });
    if (file.isLink) return void symlinkSync(readText(content), target);
    copyFileSync(content, target, constants.COPYFILE_FICLONE);
    chmodSync(target, file.mode);
    flushToDisk(target);
  }
}

/** The versions of files that have been committed since a commit, or that are about to be. */
async function takenByGit(repo: Repo, since: string, holdsLock: boolean, reason: Reason): Promise<Change[]> {
  const { sha } = await repo.head();
  return [
    ...(sha ? await repo.changes(since, sha) : []),
    ...(reason.sparesStaged ? await repo.staged(since) : []),
    // While `git commit -a` waits for its message, the lock file is the index that it will commit.
    ...(holdsLock ? [] : ((await orNull(repo.staged(since, repo.indexLock))) ?? [])),
  ];
}

function versionsAfter(changes: readonly Change[]): { path: string; entry: GitEntry }[] {
  return changes.map(({ path, after }) => ({ path, entry: after }));
}

function inverseOf({ path, before, after }: Change): Change {
  return { path, before: after, after: before };
}

/** The files whose present content some changes would overwrite or delete. */
function pathsReplacedBy(changes: readonly Change[]): string[] {
  return changes.filter(({ before }) => before && !isSubmodule(before)).map(({ path }) => path);
}

/** What must go for a file to be written: a file in the place of one of its folders, or whatever is at its own path. */
function obstacleTo(root: string, path: string): string {
  for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) {
    if (isFile(join(root, parent))) return parent;
  }
  return path;
}
