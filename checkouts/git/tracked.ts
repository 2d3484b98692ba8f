import { dirname } from 'node:path';
import { orNull, splitZero } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';

/** Each clone's latest listing is kept, for this many clones. */
const MOST_KEPT = 8;
const latest = new Map<string, { commit: string; tracked: Tracked }>();

/** The files of a commit or an index, by paths from the root. It does not change once it is made. */
export class Tracked {
  private constructor(
    /** The mode and object id of each. */
    private readonly entries = new Map<string, string>(),
    /** How many files each folder has, at any depth. */
    private readonly counts = new Map<string, number>(),
  ) {}

  /** Lists a commit, or without one the index. It fails if the repository lacks the commit. */
  static async read(repo: Repo, commit: string | null = null): Promise<Tracked> {
    const tracked = new Tracked();
    const listed = await repo.git(commit ? ['ls-tree', '-r', '-z', commit] : ['ls-files', '-z', '--stage']);
    for (const line of splitZero(listed)) {
      const tab = line.indexOf('\t');
      const [mode, second, third] = line.slice(0, tab).split(' ');
      tracked.set(line.slice(tab + 1), `${mode} ${commit ? third : second}`);
    }
    return tracked;
  }

  /** The same for a checkout, which goes from one commit to a similar one. Git is asked only for the difference. */
  static async of(repo: Repo, commit: string | null): Promise<Tracked> {
    if (!commit) return Tracked.read(repo);
    const { gitDir } = repo.info;
    const last = latest.get(gitDir);
    if (last?.commit === commit) return last.tracked;
    const changes = last && (await orNull(repo.changes(last.commit, commit)));
    const tracked = changes
      ? new Tracked(new Map(last.tracked.entries), new Map(last.tracked.counts))
      : await Tracked.read(repo, commit);
    for (const { path, after } of changes ?? []) tracked.set(path, after);
    latest.delete(gitDir);
    latest.set(gitDir, { commit, tracked });
    for (const old of [...latest.keys()].slice(0, -MOST_KEPT)) latest.delete(old);
    return tracked;
  }

  get files(): string[] {
    return [...this.entries.keys()];
  }

  /** Every folder with a file in it or below it, with the root as `.`. */
  get folders(): string[] {
    return [...this.counts.keys()];
  }

  /** A file's mode and object id. */
  entryOf(path: string): string | undefined {
    return this.entries.get(path);
  }

  /** Whether a path is a file, or a folder with one. */
  has(path: string): boolean {
    return this.entries.has(path) || this.counts.has(path);
  }

  /** The file at a path, or those in the folder there. */
  under(path: string): string[] {
    if (this.entries.has(path)) return [path];
    return this.counts.has(path) ? this.files.filter((file) => file.startsWith(`${path}/`)) : [];
  }

  named(name: RegExp): string[] {
    return this.files.filter((path) => name.test(path.slice(path.lastIndexOf('/') + 1)));
  }

  get links(): string[] {
    return this.withMode('120000');
  }

  get submodules(): string[] {
    return this.withMode('160000');
  }

  private withMode(mode: string): string[] {
    const paths: string[] = [];
    for (const [path, entry] of this.entries) if (entry.startsWith(mode)) paths.push(path);
    return paths;
  }

  private set(path: string, entry: string | null): void {
    const gained = Number(entry !== null) - Number(this.entries.has(path));
    if (entry === null) this.entries.delete(path);
    else this.entries.set(path, entry);
    for (let folder = path; gained !== 0 && folder !== '.'; ) {
      folder = dirname(folder);
      const count = (this.counts.get(folder) ?? 0) + gained;
      if (count > 0) this.counts.set(folder, count);
      else this.counts.delete(folder);
    }
  }
}
