import { rmSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { Checkout } from '../../checkouts/checkout.ts';
import type { Clone } from '../../checkouts/clone.ts';
import { ownIgnored } from '../../checkouts/environment/own.ts';
import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { escapeRegExp } from '../../core/text.ts';
import { SOURCE } from '../../project/checks/file-kinds.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { digest } from '../../system/disk/digest.ts';
import { listDirectory, readBytes, readText, statOf, walk } from '../../system/disk/files.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { copyEntry, moveFile, writeAtomically } from '../../system/disk/write.ts';
import { OUTPUT_FOLDER } from '../../system/git/withheld.ts';
import type { FileToSave } from '../../system/saved.ts';
import { workClone } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';

// What agents write that no commit holds: ignored files, and new ones that look secret or are huge. It exists only in
// the work checkout, so it is kept before that is given back.

/** An ignored folder with more files is taken as a whole. */
const MOST_IN_FOLDER = 200;
const GENERATED = /\.(log|tsbuildinfo|pyc)$|(^|\/)\.(eslintcache|coverage|DS_Store)$/;
const ABOUT_IGNORED_FILES =
  /git[- ]?ignore|check-ignore|\bignored (by git|in git|files?|folders?|director(y|ies)|paths?)\b|\bignored `?[\w.-]*(\/|\.\w)/i;

export async function ignoredWrittenSince(clone: Clone, time: number): Promise<string[]> {
  const { root } = clone.repo.info;
  // A move changes only this time. It comes from a coarser clock than `time`.
  const isWritten = (path: string): boolean => (statOf(join(root, path))?.ctimeMs ?? 0) >= time - 20;
  const filesOf = (path: string): string[] =>
    (path.endsWith('/') && walk(join(root, path), MOST_IN_FOLDER)?.map((file) => relative(root, file))) || [path];
  const excluded = new Set([...clone.project.withheld, ...clone.excluded]);
  return (await ownIgnored(clone))
    .filter((path) => !isUnder(excluded, path.replace(/\/$/, '')))
    .flatMap(filesOf)
    .filter(isWritten);
}

const textOf = (task: Task): string =>
  rulesFor(task).writtenByStranger ? '' : `${task.title} ${task.description} ${task.validation}`;

/** "Hide ignored users" does not. */
export function speaksOfIgnoredFiles(task: Task): boolean {
  return ABOUT_IGNORED_FILES.test(textOf(task));
}

/** Whether a task names a file, or the folder at the top of its path. */
export function asksFor(task: Task, path: string): boolean {
  const [top = ''] = path.split('/');
  const names = (name: string): boolean =>
    new RegExp(`(?<![\\w.-])${escapeRegExp(name)}(?![\\w-]|\\.\\w)`).test(textOf(task));
  // A name without a dot, such as `out`, may be an ordinary word.
  const name = basename(path).includes('.') ? basename(path) : path.includes('/') && path;
  return (
    (name && names(name)) ||
    (top !== path && textOf(task).includes(`${top}/`)) ||
    Boolean(task.validation?.split(/\s+/).includes(path))
  );
}

/**
 * Those of some ignored files that are new source, so that no check may pass because of them. `lib/cli.js` is not, if
 * `src/cli.ts` is committed: it is taken to be built from it. Nor is any, if the task speaks of ignored files.
 */
export async function ignoredSource(
  { repo }: Run,
  paths: readonly string[],
  task: Task,
  commit: string,
): Promise<string[]> {
  const source = paths.filter(
    (path) => SOURCE.test(path) && !OUTPUT_FOLDER.test(path) && !statOf(join(repo.info.root, path)),
  );
  if (source.length === 0 || speaksOfIgnoredFiles(task)) return [];
  const stemOf = (path: string): string => basename(path).replace(/(_pb2?\w*)?\..*/, '');
  const stems = new Set((await repo.paths(commit)).map(stemOf));
  return source.filter((path) => !stems.has(stemOf(path)));
}

/** Where files wait between two calls on a task, each under a digest of its path. */
export const asideFolder = (run: Pick<Run, 'ownFolder'>): string => join(run.ownFolder, 'aside');

function asideFiles(run: Run): { path: string; from: string }[] {
  return listDirectory(asideFolder(run)).flatMap((name) => {
    const from = join(asideFolder(run), name, 'content');
    return statOf(from) ? { path: readText(join(asideFolder(run), name, 'path')), from } : [];
  });
}

export function setAside(run: Run, { repo }: Clone, paths: readonly string[]): void {
  for (const path of paths.filter((one) => statOf(join(repo.info.root, one)))) {
    const folder = join(asideFolder(run), digest(path));
    writeAtomically(join(folder, 'path'), path);
    moveFile(join(repo.info.root, path), join(folder, 'content'));
  }
}

/** Gives their paths. */
export function bringBack(run: Run, { repo }: Checkout): string[] {
  const files = asideFiles(run);
  for (const { path, from } of files) moveFile(from, join(repo.info.root, path));
  return files.map(({ path }) => path);
}

/** The task that they were written for is over. */
export function saveAside(run: Run): void {
  run.overwriter.save(asideFiles(run), { why: 'an agent wrote it, and no commit holds it' });
  rmSync(asideFolder(run), { recursive: true, force: true });
}

export function isWorthKeeping(path: string, isAsked: boolean): boolean {
  return isAsked || !(OUTPUT_FOLDER.test(path) || GENERATED.test(path));
}

/**
 * An ignored file that a task asked for goes to the person's folder, if the work has landed there and nothing is in its
 * place. Otherwise it is saved, as are the others that are no build output.
 */
export function keepOutputs(run: Run, outputs: Readonly<Snapshot['outputs']>, hasLandedInFolder: boolean): void {
  const clone = workClone(run);
  if (!clone) return;
  const saved: FileToSave[] = [];
  for (const [path, isAsked] of Object.entries(outputs)) {
    const [from, to] = [join(clone.repo.info.root, path), join(run.repo.info.root, path)];
    if (!statOf(from) || !isWorthKeeping(path, isAsked)) continue;
    if (isAsked && hasLandedInFolder && !statOf(to)) {
      copyEntry(from, to, { force: false });
      const text = `${path} is ignored by git, so it was copied to your folder`;
      run.emit(`output/${digest(path)}`, 0, { type: 'decision', text });
    } else if (!readBytes(to)?.equals(readBytes(from) ?? Buffer.alloc(0))) saved.push({ path, from });
  }
  run.overwriter.save(saved, { why: 'an agent wrote it where git ignores it, so no commit holds it' });
}

/** Where a candidate's ignored files wait until one has won. */
export const outputsFolder = (run: Run): string => join(run.ownFolder, 'outputs');

export function keptOutputs(outputs: Snapshot['outputs']): string[] {
  return Object.entries(outputs).flatMap(([path, isAsked]) => (isWorthKeeping(path, isAsked) ? path : []));
}

/** Gives a candidate's checkout the ignored files that the run's agents have written, which no commit holds. */
export function copyOutputs({ run, snapshot }: PhaseContext, { repo }: Checkout): void {
  const roots = distinct([workClone(run.asCandidate(null))?.repo.info.root ?? null, outputsFolder(run)]);
  for (const path of keptOutputs(snapshot.outputs)) {
    const from = roots.map((root) => join(root, path)).findLast((one) => statOf(one));
    if (from && !statOf(join(repo.info.root, path))) copyEntry(from, join(repo.info.root, path));
  }
}
