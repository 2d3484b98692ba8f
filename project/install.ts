import { basename, join, relative, resolve } from 'node:path';
import { distinct } from '../core/lists.ts';
import type { RunDefinition } from '../store/definition.ts';
import { inputFiles, recordFiles } from '../store/files.ts';
import { isInside } from '../system/disk/paths.ts';
import { orNull } from '../system/git/git.ts';
import { Repo } from '../system/git/repo.ts';
import { cacheFolderOf, OUTPUT_FOLDER, smallFilesIn } from '../system/git/withheld.ts';
import { Survey } from './survey/index.ts';

export interface Setup {
  command: string;
  /** If it fails, the run cannot go on. A detected command is required only where the person's own folder has its result. */
  isRequired: boolean;
}

/** What makes a new worktree usable: `--setup`, or else the install commands that the survey finds. */
export function setupOf({ options, origin, originRepo }: RunDefinition): Setup | null {
  if (options.setup) return { command: options.setup, isRequired: true };
  const all = new Survey(origin, originRepo.root).installs;
  return all.length > 0
    ? {
        command: all.map(({ command }) => command).join(' && '),
        isRequired: all.some(({ isInstalled }) => isInstalled),
      }
    : null;
}

const MOST_NAMES_SEARCHED = 200;

/** The ignored files that a worktree will lack and its checks may need: `.env` files, and those that tracked code names. */
export async function ignoredFilesNeeded(definition: RunDefinition): Promise<string[]> {
  const { origin, originRepo, options } = definition;
  const repo = new Repo(originRepo);
  const given = [
    ...(options.copy ?? []).map((path) => resolve(origin, path)),
    ...inputFiles(definition.files),
    ...recordFiles(definition.files),
  ];
  const ignored = (await repo.ignored()).filter(
    (path) => !OUTPUT_FOLDER.test(path) && !cacheFolderOf(path) && !/\.log$|(^|\/)iterations\//.test(path),
  );
  const candidates = distinct([
    ...ignored.filter((path) => !path.endsWith('/')),
    ...smallFilesIn(originRepo.root, ignored),
  ])
    .filter((path) => !given.some((one) => isInside(one, join(originRepo.root, path))))
    .slice(0, MOST_NAMES_SEARCHED);
  if (candidates.length === 0) return [];
  const search = [
    'grep',
    '-I',
    '-o',
    '-h',
    '-F',
    ...candidates.flatMap((path) => ['-e', basename(path)]),
    '--',
    '.',
    ':!*ignore',
  ];
  const named = new Set(((await orNull(repo.git(search, { env: { GIT_LITERAL_PATHSPECS: '0' } }))) ?? '').split('\n'));
  const isNeeded = (name: string): boolean =>
    /^\.env(\.|$)/.test(name) || named.has(name) || Boolean(options.testCmd?.includes(name));
  return candidates
    .filter((path) => isNeeded(basename(path)))
    .map((path) => relative(origin, join(originRepo.root, path)));
}
