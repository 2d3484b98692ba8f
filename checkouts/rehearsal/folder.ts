import { constants, copyFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listSome } from '../../core/text.ts';
import { readBytes, statOf } from '../../system/disk/files.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { removeFile } from '../../system/disk/remove.ts';
import type { Clone } from '../clone.ts';
import { remove } from '../copying/copier.ts';
import { stamp } from '../copying/listing.ts';
import { Tracked } from '../git/tracked.ts';

/**
 * The person's files as they were before a check ran in their folder. They are copied, since git has neither their edits
 * nor what a filter strips. Paths are from the root.
 */
export class FolderBefore {
  private readonly stamps = new Map<string, string>();
  private readonly root: string;
  private readonly copies: string;

  private constructor(
    private readonly clone: Clone,
    private readonly uncommitted: ReadonlySet<string>,
  ) {
    this.root = clone.project.repo.info.root;
    this.copies = join(clone.folder, 'folder-before');
  }

  static async take(clone: Clone, commit: string): Promise<FolderBefore> {
    const { repo, withheld } = clone.project;
    const before = new FolderBefore(clone, new Set(await repo.uncommitted()));
    const records = new Set(withheld);
    remove(before.copies);
    for (const path of new Set([...(await Tracked.read(repo)).files, ...(await repo.paths(commit))])) {
      const stat = statOf(join(before.root, path));
      if (!stat?.isFile() || isUnder(records, path)) continue;
      before.stamps.set(path, stamp(stat));
      copy(join(before.root, path), join(before.copies, path));
    }
    return before;
  }

  has(path: string): boolean {
    return this.stamps.has(path);
  }

  /** The tracked files that now differ, and the new ones that git does not ignore, each with its stamp. */
  async changes(): Promise<Map<string, string>> {
    const differs = ([path, was]: [string, string]): boolean =>
      this.stampOf(path) !== was &&
      !readBytes(join(this.root, path))?.equals(readBytes(join(this.copies, path)) ?? Buffer.alloc(0));
    const changed = [...this.stamps].filter(differs).map(([path]) => path);
    const added = (await this.clone.project.repo.uncommitted()).filter(
      (path) => !this.uncommitted.has(path) && !this.has(path),
    );
    const isFileOrGone = (path: string): boolean => statOf(join(this.root, path))?.isFile() ?? this.has(path);
    return new Map([...changed, ...added].filter(isFileOrGone).map((path) => [path, this.stampOf(path)]));
  }

  /** Undoes the chosen changes, and keeps the other version of each file. Gives what the person should know of it. */
  putBack(changes: ReadonlyMap<string, string>, isChosen: (path: string) => boolean): string | null {
    const kept = join(this.clone.project.home, 'rehearsals', String(Date.now()));
    const undone = [...changes.keys()].filter((path) => isChosen(path) && changes.get(path) === this.stampOf(path));
    // Of a file that had no uncommitted change, git has the earlier version.
    const left = [...changes.keys()].filter(
      (path) => !undone.includes(path) && this.has(path) && this.uncommitted.has(path),
    );
    for (const path of left) copy(join(this.copies, path), join(kept, path));
    for (const path of undone) {
      if (statOf(join(this.root, path))) copy(join(this.root, path), join(kept, path));
      if (this.has(path)) copy(join(this.copies, path), join(this.root, path));
      else removeFile(this.root, path);
    }
    remove(this.copies);
    const said = [
      ...(undone.length > 0 ? [`it changed ${listSome(undone)}, which was undone`] : []),
      ...(left.length > 0 ? [`you or the check changed ${listSome(left)}, which was left so`] : []),
    ];
    return said.length > 0
      ? `${said.join(', and ')}${statOf(kept) ? `. The other versions are in ${kept}` : ''}`
      : null;
  }

  private stampOf(path: string): string {
    return stamp(statOf(join(this.root, path)));
  }
}

function copy(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to, constants.COPYFILE_FICLONE);
}
