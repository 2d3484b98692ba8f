import { existsSync, mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { listDirectory, statOf } from '../../disk/files.ts';
import { readRebuildable, writeStored } from '../../disk/json.ts';
import { isInside } from '../../disk/paths.ts';
import { copyEntry, flushToDisk, makeIgnoredFolder } from '../../disk/write.ts';
import { orNull } from '../git.ts';
import { copyIndex } from '../index-file.ts';
import { isAbandoned, placeNew } from '../locks.ts';
import { isSubmodule, type Repo } from '../repo.ts';
import { contentAt, exportFiles, fileAbove, readIndex, setEntries } from './entries.ts';
import { hasReached } from './refs.ts';
import { type Step, stepSchema } from './survey.ts';

const journalSchema = z.object({ commit: z.string(), steps: z.array(stepSchema) });

/**
 * Changes the person's files and index in a way that can be undone, also after a kill. No file is overwritten: the old one
 * is moved away and looked at again, and the new one takes only a place that is free. The caller holds the index's lock.
 */
export class Swap {
  /** It is in the repository, so that whichever run comes next finds what a killed one left. */
  private readonly scratch: string;
  private readonly root: string;
  private readonly journal: string;
  private readonly incoming: string;
  /** Files are renamed into it and out of it, so it is on the same disk as they are. */
  private readonly near: string;
  private readonly replaced: string;

  constructor(private readonly repo: Repo) {
    const { root, gitDir } = repo.info;
    this.root = root;
    this.scratch = join(gitDir, 'ralph-landing');
    this.journal = join(this.scratch, 'journal.json');
    this.incoming = join(this.scratch, 'incoming');
    this.near = isInside(root, gitDir) ? join(this.scratch, 'near') : join(root, '.ralph-landing');
    this.replaced = join(this.near, 'replaced');
  }

  get wasInterrupted(): boolean {
    return existsSync(this.scratch) || isAbandoned(this.repo.indexLock);
  }

  /** Stops at a path that has changed since the survey, and gives it. */
  async apply(commit: string, steps: readonly Step[]): Promise<string | null> {
    if (steps.length === 0) return null;
    writeStored(this.journal, { commit, steps });
    makeIgnoredFolder(this.near);
    const written = steps.filter(({ writes }) => writes);
    // New attributes decide how the other files are written, so they go first.
    const isRule = ({ path }: Step): boolean => basename(path) === '.gitattributes';
    for (const { path, found } of written.filter(({ after }) => !after)) {
      if (!this.moveAway(path, found)) return path;
      this.prune(path);
    }
    for (const group of [written.filter(isRule), written.filter((step) => !isRule(step))]) {
      const arriving = group.filter(({ after }) => after);
      const files = arriving.filter(({ after }) => !isSubmodule(after));
      const entries = files.map(({ path, after }) => ({ path, entry: after }));
      await exportFiles(this.repo, entries, this.incoming);
      for (const step of arriving) if (!this.write(step)) return step.path;
    }
    await this.setIndex(commit, steps, 'after');
    // A program that had the file open has written to the one that was moved away.
    return written.find(({ path, found }) => contentAt(this.replaced, path) !== found)?.path ?? null;
  }

  /** Ends a swap, whole or not: it is kept if HEAD has moved to its commit, and otherwise undone. */
  async settle(): Promise<void> {
    const journal = readRebuildable(this.journal, journalSchema);
    const head = journal && (await this.repo.head()).sha;
    if (journal && !(await hasReached(this.repo, 'HEAD', head, journal.commit))) await this.undo(journal, head);
    // In this order, a kill leaves nothing that git shows or that the next call misreads.
    for (const path of [this.journal, this.replaced, join(this.near, 'next'), this.near, this.scratch])
      rmSync(path, { recursive: true, force: true });
  }

  private async undo({ commit, steps }: z.infer<typeof journalSchema>, head: string | null): Promise<void> {
    // What the person has committed of it since is theirs now.
    const differing = head ? new Set((await this.repo.changes(head, commit)).map(({ path }) => path)) : null;
    const open = steps.filter(({ path }) => differing?.has(path) ?? true);
    const written = open.filter(({ writes }) => writes);
    for (const { path, after, found } of written) {
      const incoming = contentAt(this.incoming, path);
      const wasReached = !found || contentAt(this.replaced, path);
      if (incoming && wasReached && contentAt(this.root, path) === incoming) rmSync(join(this.root, path));
      if (after && !found) this.prune(path);
    }
    rmSync(this.incoming, { recursive: true, force: true });
    for (const { path } of written) if (contentAt(this.replaced, path)) this.put(join(this.replaced, path), path);
    const paths = open.map(({ path }) => path);
    const index = await readIndex(this.repo, paths);
    const staged = open.filter(
      ({ path, after, indexed }) => indexed !== after && (index.get(path)?.entry ?? null) === after,
    );
    if (staged.length > 0) await this.setIndex(commit, staged, 'indexed');
  }

  private write({ path, after, found }: Step): boolean {
    const next = join(this.near, 'next');
    if (!isSubmodule(after)) copyEntry(join(this.incoming, path), next);
    if (found && !this.moveAway(path, found)) return false;
    if (!isSubmodule(after)) return this.put(next, path);
    mkdirSync(join(this.root, path), { recursive: true });
    return true;
  }

  /** Whether what was there is what the survey found. */
  private moveAway(path: string, found: string | null): boolean {
    if (contentAt(this.root, path) !== found) return false;
    if (found) {
      mkdirSync(dirname(join(this.replaced, path)), { recursive: true });
      renameSync(join(this.root, path), join(this.replaced, path));
    }
    return !found || contentAt(this.replaced, path) === found;
  }

  /** Moves a file to a path, unless something is there. */
  private put(file: string, path: string): boolean {
    const place = join(this.root, path);
    if (fileAbove(this.root, path)) return false;
    removeEmptyFolders(place);
    mkdirSync(dirname(place), { recursive: true });
    return placeNew(file, place);
  }

  /** Removes the empty folders at a path and above it. */
  private prune(path: string): void {
    if (fileAbove(this.root, path)) return;
    for (let folder = path; folder !== '.'; folder = dirname(folder)) {
      const place = join(this.root, folder);
      if (statOf(place)?.isDirectory() && listDirectory(place).length === 0) rmdirSync(place);
    }
  }

  /** Git cannot write the index while its lock is held, so it writes a copy. */
  private async setIndex(commit: string, steps: readonly Step[], side: 'after' | 'indexed'): Promise<void> {
    const index = join(this.scratch, 'index');
    const env = { GIT_INDEX_FILE: index };
    const listOf = (some: readonly Step[]): string => some.map(({ path }) => `${path}\0`).join('');
    rmSync(`${index}.lock`, { force: true });
    copyIndex(this.repo.index, index);
    const entries = steps.map((step) => ({ path: step.path, entry: step[side] }));
    await setEntries(this.repo, index, entries, commit.length);
    const kept = steps.filter((step) => step[side]);
    // Without the files' sizes and times in the index, `git diff-index` would take them for changed.
    const input = listOf(kept.filter(({ path }) => contentAt(this.root, path)));
    const refresh = ['add', '--refresh', '--sparse', '--pathspec-from-file=-', '--pathspec-file-nul'];
    if (input) await orNull(this.repo.git(refresh, { env, input }));
    for (const mark of new Set(kept.flatMap(({ marks }) => marks))) {
      const marked = listOf(kept.filter(({ marks }) => marks.includes(mark)));
      await this.repo.git(['update-index', mark, '-z', '--stdin'], { env, input: marked });
    }
    flushToDisk(index);
    renameSync(index, this.repo.index);
  }
}

function removeEmptyFolders(folder: string): void {
  if (!statOf(folder)?.isDirectory()) return;
  for (const name of listDirectory(folder)) removeEmptyFolders(join(folder, name));
  if (listDirectory(folder).length === 0) rmdirSync(folder);
}
