import { join } from 'node:path';
import { z } from 'zod';
import { distinct } from '../core/lists.ts';
import { listSome } from '../core/text.ts';
import type { Confinement, Place } from '../system/confinement.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import { isUnder } from '../system/disk/paths.ts';
import { removeFile } from '../system/disk/remove.ts';
import type { CaptureRules } from '../system/git/capture.ts';
import { capture, ownIndexOf } from '../system/git/capture.ts';
import type { Change, Head } from '../system/git/repo.ts';
import { branchName, isSubmodule, type Repo } from '../system/git/repo.ts';

/** Git writes the committer's name into each commit, which tells an agent's from a person's. */
export const AGENT_COMMITTER = 'durable-ralph agent';

const notesSchema = z.object({
  /** The files as the engine last saw them. Null once a process has been started that may change them. */
  tree: z.string().nullable(),
  /** What git has ignored at any time in the run. */
  ignored: z.array(z.string()),
});

export interface InPlaceRun extends CaptureRules {
  folder: string;
  /** The ref that keeps all that was ever reset. */
  keptRef: string;
  /** Saves those of some changes that may be under no ref, and gives the others. */
  saveUnfit(changes: Change[]): Promise<Change[]>;
}

/** The person's own folder as a run's only checkout. Its HEAD moves only by landing. */
export class InPlace implements Place {
  readonly workdir: string;
  readonly repo: Repo;
  readonly confinement: Confinement;
  readonly env: Place['env'];
  readonly folder: string;

  constructor(
    place: Place,
    private readonly run: InPlaceRun,
  ) {
    ({ workdir: this.workdir, repo: this.repo, confinement: this.confinement, env: this.env } = place);
    this.folder = run.folder;
  }

  get excluded(): string[] {
    return this.notes.ignored;
  }

  skips(path: string): boolean {
    return this.run.skips(path);
  }

  /** Sets the files to a commit, after keeping them under a ref. It leaves ignored files alone. */
  async moveTo(commit: string): Promise<void> {
    const { repo, run } = this;
    const { sha } = await repo.head();
    const ignored = (await repo.ignored()).map((path) => path.replace(/\/$/, ''));
    this.note({ ignored: distinct([...this.excluded, ...ignored]) });
    const tree = await this.look();
    const due = (await repo.changes(tree, commit)).filter(({ path }) => !run.skips(path));
    if (due.length > 0) {
      const fit = await run.saveUnfit(await repo.changes(sha, tree));
      const parents = distinct([sha, await repo.resolve(run.keptRef)]);
      const kept = await repo.commit(await repo.treeWith(sha, fit), parents, 'The folder before the engine reset it');
      await repo.git(['update-ref', run.keptRef, kept]);

      const env = { GIT_INDEX_FILE: ownIndexOf(this.folder) };
      const written = due.filter(({ after }) => after && !isSubmodule(after)).map(({ path }) => `${path}\0`);
      this.note({ tree: null });
      for (const { path, after } of due) if (!after) removeFile(repo.info.root, path);
      await repo.git(['read-tree', '--reset', commit], { env });
      await repo.git(['checkout-index', '--force', '-z', '--stdin'], { env, input: written.join('') });
    }
    // What is staged outside the run's work is the person's, and may be the only copy.
    const staged = (await repo.staged(sha)).filter(({ path }) => !run.skips(path)).map(({ path }) => `${path}\0`);
    const unstage = ['reset', '-q', sha, '--pathspec-from-file=-', '--pathspec-file-nul'];
    if (staged.length > 0) await repo.git(unstage, { input: staged.join('') });
    this.note({ tree: due.length > 0 ? await this.look() : tree });
  }

  async fetch(_commit: string): Promise<void> {}

  async publish(commit: string, ref: string): Promise<void> {
    await this.repo.git(['update-ref', ref, commit]);
  }

  /** Takes an agent's commits on top of `base` off the branch, and keeps their changes in the files. */
  async foldCommits(base: string): Promise<void> {
    const { sha } = await this.repo.head();
    if (sha === base || !(await this.repo.contains(sha, base))) return;
    const committers = (await this.repo.git(['log', '--format=%cn', `${base}..${sha}`])).split('\n');
    if (committers.every((name) => name === AGENT_COMMITTER)) await this.repo.git(['update-ref', 'HEAD', base, sha]);
  }

  /** To be called before a process starts here, and when a person's changes have been taken up. */
  expectChanges(): void {
    this.note({ tree: null });
  }

  /** What has happened here that none of the run's processes can have done, as a clause. Null if nothing has. */
  async findForeignChange(expected: Head): Promise<string | null> {
    const head = await this.repo.head();
    const operation = await this.repo.operation();
    if (operation) return `a git ${operation} is under way`;
    if (head.ref !== expected.ref) return `it has left ${branchName(expected.ref) ?? 'its detached HEAD'}`;
    if (head.sha !== expected.sha) return `its branch has moved to ${head.sha.slice(0, 7)}`;
    const { tree } = this.notes;
    const changes = tree ? await this.repo.changes(tree, await this.look()) : [];
    const paths = changes.map(({ path }) => path).filter((path) => !this.run.skips(path));
    return paths.length > 0 ? `${listSome(paths)} changed` : null;
  }

  private async look(): Promise<string> {
    const ignored = new Set(this.excluded);
    const skips = (path: string): boolean => this.run.skips(path) || isUnder(ignored, path);
    return (await capture(this, (await this.repo.head()).sha, { skips, allows: this.run.allows })).tree;
  }

  private get notes(): z.infer<typeof notesSchema> {
    return readRebuildable(join(this.folder, 'notes.json'), notesSchema) ?? { tree: null, ignored: [] };
  }

  private note(change: Partial<z.infer<typeof notesSchema>>): void {
    writeStored(join(this.folder, 'notes.json'), { ...this.notes, ...change });
  }
}
