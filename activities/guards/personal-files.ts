import { constants, copyFileSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { codeOf } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { digest } from '../../system/disk/digest.ts';
import { listDirectory, readBytes, readRange, sizeOf, stampOf, statOf } from '../../system/disk/files.ts';
import { TEMPORARY_SUFFIX } from '../../system/disk/temporary.ts';
import { flushToDisk } from '../../system/disk/write.ts';
import { cacheFolderOf, MAX_COMMITTED_BYTES, OUTPUT_FOLDER } from '../../system/git/withheld.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';

// An agent can destroy what git has no copy of: uncommitted edits, untracked files and ignored ones such as `.env`.
// They are copied before each call, and a copy is kept if the call has changed or deleted the file.

const MAX_FILES = 1000;

export const personalFilesSchema = z.array(z.object({ path: z.string(), stamp: z.string() }));
type PersonalFile = z.infer<typeof personalFilesSchema>[number];

const folderOf = (step: Step): string => join(step.run.directory, 'originals');
const nameOf = ({ path, stamp }: PersonalFile): string => digest(`${path}\0${stamp}`);

/** Copies the first 1,000 of these files that have up to 10 MiB. One that is unchanged since the last call has its copy. */
export function copyPersonalFiles(step: Step, { repo }: Workspace, paths: readonly string[]): PersonalFile[] {
  const absolute = (path: string): string => join(repo.info.root, path);
  const files = distinct(paths)
    .filter(
      (path) =>
        !cacheFolderOf(path) && statOf(absolute(path))?.isFile() && sizeOf(absolute(path)) <= MAX_COMMITTED_BYTES,
    )
    .slice(0, MAX_FILES)
    .map((path) => ({ path, stamp: stampOf(absolute(path)) ?? '' }));
  const unused = new Set(listDirectory(folderOf(step)));
  if (files.length > 0) mkdirSync(folderOf(step), { recursive: true });
  const copied = files.filter(
    (file) => unused.delete(nameOf(file)) || tryCopy(absolute(file.path), join(folderOf(step), nameOf(file))),
  );
  for (const name of unused) rmSync(join(folderOf(step), name), { force: true });
  return copied;
}

/** False for a file that cannot be read, or that has just gone. */
function tryCopy(from: string, to: string): boolean {
  try {
    copyFileSync(from, to + TEMPORARY_SUFFIX, constants.COPYFILE_FICLONE);
  } catch (error) {
    if (['EACCES', 'EPERM', 'ENOENT'].includes(String(codeOf(error)))) return false;
    throw error;
  }
  flushToDisk(to + TEMPORARY_SUFFIX);
  renameSync(to + TEMPORARY_SUFFIX, to);
  return true;
}

/**
 * Saves the earlier version of each file that a call has deleted or overwritten. Build output may be overwritten.
 * After `git clean`, which is `cleaned`, the deleted files are also put back.
 */
export function saveLostFiles(
  step: Step,
  { repo, overwriter }: Workspace,
  files: readonly PersonalFile[],
  { cleaned, isPersons }: { cleaned: boolean; isPersons(path: string): boolean },
): void {
  const changed = files
    .map((file) => ({ ...file, from: join(folderOf(step), nameOf(file)), absolute: join(repo.info.root, file.path) }))
    .filter(({ absolute, stamp }) => stampOf(absolute) !== stamp && !isPersons(absolute));
  const deleted = changed.filter(({ absolute }) => !statOf(absolute));
  const overwritten = changed.filter(({ path, from, absolute }) => {
    const earlier = readBytes(from);
    return (
      earlier &&
      statOf(absolute) &&
      !OUTPUT_FOLDER.test(path) &&
      !GENERATED.test(path) &&
      !readRange(absolute, 0, earlier.length).equals(earlier)
    );
  });
  overwriter.save(overwritten, {
    why: 'this is the uncommitted version from before an agent call, during which it was overwritten',
  });
  const why = cleaned
    ? 'the agent ran git clean, and this was put back'
    : 'it was in no commit, and was deleted during an agent call';
  const copy = overwriter.save(deleted, { why });
  if (copy && cleaned) overwriter.restore(copy, copy.files, { why: 'it was in the way of a file that was put back' });
}

const GENERATED = /\.(log|tsbuildinfo|pyc)$|(^|\/)\.(eslintcache|coverage|DS_Store)$/;
