import { rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { isFile, readBytes, statOf, walk } from '../../disk/files.ts';
import { isUnder } from '../../disk/paths.ts';
import { GitError, orNull, splitZero } from '../git.ts';
import { type Change, type GitEntry, gitEntrySchema, isSubmodule, type Repo } from '../repo.ts';
import { contentAt, exportFiles, fileAbove, indexOf, PLAIN_INDEX, readIndex } from './entries.ts';

/** What a landing does at one path. */
export const stepSchema = z.object({
  path: z.string(),
  after: gitEntrySchema,
  /** What the index had, and how that was marked. */
  indexed: gitEntrySchema,
  marks: z.array(z.string()),
  /** The content that was found and may go. */
  found: z.string().nullable(),
  /** False where only the index changes. */
  writes: z.boolean(),
});
export type Step = z.infer<typeof stepSchema>;

export interface Survey {
  steps: Step[];
  /** Paths where something of the person's would be lost. */
  inTheWay: string[];
  /** Files that are unchanged for git, but hold more than it would write. */
  unseen: string[];
}

const isPlain = (entry: GitEntry): boolean => entry?.startsWith('100') ?? false;
const isWritten = (entry: GitEntry): boolean => entry !== null && !isSubmodule(entry);

/**
 * Looks at the paths that differ between two commits. It reads the files themselves, because git takes one for unchanged
 * by its size and time, or because it is ignored or marked.
 */
export async function survey(
  repo: Repo,
  from: string | null,
  to: string,
  kept: ReadonlySet<string>,
  scratch: string,
): Promise<Survey> {
  const { root } = repo.info;
  const base = from ?? (await repo.git(['hash-object', '-t', 'tree', '--stdin']));
  const changes = await repo.changes(base, to);
  const result: Survey = { steps: [], inTheWay: [], unseen: [] };
  if (changes.length === 0) return result;
  const touched = new Set(changes.map(({ path }) => path));
  const misread = changes.find(({ path }) => path.includes('\uFFFD'));
  if (misread) throw new GitError(`the name ${misread.path} is not UTF-8 (merge the work yourself)`);
  const index = await readIndex(repo, [...touched]);
  const found = contentsOf(
    root,
    changes.filter(({ path }) => !isUnder(kept, path)),
  );
  rmSync(scratch, { recursive: true, force: true });
  const versionOf = await versions(repo, changes, found, scratch);
  const outside = await outsideSparseCheckout(repo, changes, scratch);

  for (const change of changes) {
    const { path, before, after } = change;
    const { entry: indexed = null, marks = outside.has(path) ? ['--skip-worktree'] : [] } = index.get(path) ?? {};
    if (isUnder(kept, path)) {
      result.steps.push({ path, after, indexed, marks, found: null, writes: false });
      continue;
    }
    const content = found.get(path) ?? null;
    const version = content ? versionOf(change) : null;
    const isLeftOut = !content && marks.includes('--skip-worktree');
    const isEdited = content ? !version : isWritten(before) && isWritten(after) && !isLeftOut;
    if (isEdited || (indexed !== before && indexed !== after)) result.inTheWay.push(path);
    if (version === 'before, and more') result.unseen.push(path);
    const writes = !isLeftOut && version !== 'after';
    if (writes && after) result.inTheWay.push(...obstructions(root, change).filter((other) => !found.has(other)));
    result.steps.push({ path, after, indexed, marks, found: content, writes });
  }
  rmSync(scratch, { recursive: true, force: true });
  result.inTheWay = [...new Set([...result.inTheWay, ...(await stagedObstructions(repo, base, changes, touched))])];
  return result;
}

function contentsOf(root: string, changes: readonly Change[]): Map<string, string | null> {
  const inode = (path: string): number | undefined => statOf(join(root, path))?.ino;
  const leaving = new Map(changes.filter(({ after }) => !after).map(({ path }) => [path.toLowerCase(), path]));
  return new Map(
    changes.map(({ path, before }) => {
      // Where the disk ignores case, the new name of a file that is renamed by case leads to the old file.
      const oldName = !before && leaving.get(path.toLowerCase());
      return [path, oldName && inode(oldName) === inode(path) ? null : contentAt(root, path)];
    }),
  );
}

type Version = 'before' | 'before, and more' | 'after' | null;

/** Gives a function that tells which side of its change an existing file is. */
async function versions(
  repo: Repo,
  changes: readonly Change[],
  found: ReadonlyMap<string, string | null>,
  scratch: string,
): Promise<(change: Change) => Version> {
  const { root } = repo.info;
  const present = changes.filter(({ path }) => found.get(path));
  const copies = { before: join(scratch, 'before'), after: join(scratch, 'after') };
  const isCopy = (side: 'before' | 'after', path: string): boolean => contentAt(copies[side], path) === found.get(path);
  const exportSide = (side: 'before' | 'after', some: readonly Change[]): Promise<void> => {
    const files = some.map((change) => ({ path: change.path, entry: change[side] }));
    return exportFiles(
      repo,
      files.filter(({ entry }) => isWritten(entry)),
      copies[side],
    );
  };
  await exportSide('before', present);
  const differing = present.filter(({ path }) => !isCopy('before', path));
  await exportSide('after', differing);
  const files = differing.map(({ path }) => path).filter((path) => found.get(path)?.startsWith('file'));
  const input = files.map((path) => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"\n`).join('');
  const ids = input ? (await repo.git(['hash-object', '--stdin-paths'], { input })).split('\n') : [];
  const cleaned = new Map(files.map((path, at) => [path, ids[at]]));
  const hasModes = (await orNull(repo.git(['config', '--bool', 'core.fileMode']))) !== 'false';

  return (change) => {
    const { path, before, after } = change;
    const isExecutable = ((statOf(join(root, path))?.mode ?? 0) & 0o100) !== 0;
    const hasMode = (entry: GitEntry): boolean =>
      !hasModes || !isPlain(entry) || entry?.startsWith('100755') === isExecutable;
    const cleansTo = (entry: GitEntry): boolean => isPlain(entry) && entry?.slice(7) === cleaned.get(path);
    if (isCopy('before', path) && hasMode(before)) return 'before';
    const isAfter = isCopy('after', path) || cleansTo(after) || (isCopy('before', path) && isSameBlob(change));
    if (isAfter && hasMode(after)) return 'after';
    if (!cleansTo(before) || !hasMode(before)) return null;
    const [theirs, gits] = [root, copies.before].map((folder) =>
      readBytes(join(folder, path))?.toString('latin1').replaceAll('\r\n', '\n'),
    );
    return theirs === gits ? 'before' : 'before, and more';
  };
}

function isSameBlob({ before, after }: Change): boolean {
  return isPlain(before) && isPlain(after) && before?.slice(7) === after?.slice(7);
}

/** A file where a folder must be, or the files in a folder where a file must be. */
function obstructions(root: string, { path, after }: Change): string[] {
  const above = fileAbove(root, path);
  if (above) return [above];
  if (isSubmodule(after) || !statOf(join(root, path))?.isDirectory()) return [];
  return (walk(join(root, path)) ?? []).map((file) => relative(root, file));
}

/** The same in the index, where a staged file may be the only copy. */
async function stagedObstructions(
  repo: Repo,
  base: string,
  changes: readonly Change[],
  touched: ReadonlySet<string>,
): Promise<string[]> {
  const added = new Set(changes.filter(({ before }) => !before).map(({ path }) => path));
  if (added.size === 0) return [];
  const staged = (await repo.staged(base)).filter(({ path, after }) => after && !touched.has(path));
  return staged
    .map(({ path }) => path)
    .filter((path) => isUnder(added, path) || [...added].some((file) => file.startsWith(`${path}/`)));
}

/** The new files that a sparse checkout leaves out. Read as ignore rules, its patterns can only match too many. */
async function outsideSparseCheckout(repo: Repo, changes: readonly Change[], scratch: string): Promise<Set<string>> {
  const patterns = join(repo.info.gitDir, 'info', 'sparse-checkout');
  if (!isFile(patterns) || (await orNull(repo.git(['config', '--bool', 'core.sparseCheckout']))) !== 'true')
    return new Set();
  const added = changes.filter(({ before }) => !before).map(({ path, after }) => ({ path, entry: after }));
  const env = await indexOf(repo, added, join(scratch, 'added.index'));
  const listing = [...PLAIN_INDEX, 'ls-files', '-z', '--cached', '--ignored', `--exclude-from=${patterns}`];
  const inside = new Set(splitZero(await repo.git(listing, { env })));
  const isAbsent = (path: string): boolean => !statOf(join(repo.info.root, path));
  return new Set(added.map(({ path }) => path).filter((path) => !inside.has(path) && isAbsent(path)));
}
