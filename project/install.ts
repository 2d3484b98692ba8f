import { basename, dirname, join, relative, resolve } from 'node:path';
import { quote } from 'shell-quote';
import { distinct } from '../core/lists.ts';
import type { RunDefinition } from '../store/definition.ts';
import { inputFiles, recordFiles } from '../store/files.ts';
import { isDirectory, isFile } from '../system/disk/files.ts';
import { isInside } from '../system/disk/paths.ts';
import { orNull } from '../system/git/git.ts';
import { Repo } from '../system/git/repo.ts';
import { cacheFolderOf, OUTPUT_FOLDER, smallFilesIn } from '../system/git/withheld.ts';
import { findProgram } from '../system/process/find.ts';

/** For each lockfile: the command that installs exactly what it locks, and the folder that this makes. */
const INSTALLS: [lockfile: string, command: string, folder: string][] = [
  ['pnpm-lock.yaml', 'pnpm install --frozen-lockfile', 'node_modules'],
  ['yarn.lock', 'yarn install --frozen-lockfile', 'node_modules'],
  ['bun.lock', 'bun install --frozen-lockfile', 'node_modules'],
  ['bun.lockb', 'bun install --frozen-lockfile', 'node_modules'],
  ['package-lock.json', 'npm ci', 'node_modules'],
  ['npm-shrinkwrap.json', 'npm ci', 'node_modules'],
  ['uv.lock', 'uv sync --frozen', '.venv'],
  ['poetry.lock', 'poetry install', '.venv'],
  ['Pipfile.lock', 'pipenv sync --dev', '.venv'],
  ['Gemfile.lock', 'bundle install', 'vendor/bundle'],
  ['composer.lock', 'composer install', 'vendor'],
  ['mix.lock', 'mix deps.get', 'deps'],
];

export interface Setup {
  command: string;
  /** If it fails, the run cannot go on. A detected command is required only where the person's own folder has its result. */
  isRequired: boolean;
}

/** What makes a new worktree usable: `--setup`, or else the install commands of the lockfiles in and above the workdir. */
export function setupOf({ options, origin, originRepo }: RunDefinition): Setup | null {
  if (options.setup) return { command: options.setup, isRequired: true };
  const found = new Map<string, { command: string; isInstalled: boolean }>();
  for (let directory = origin; isInside(originRepo.root, directory); directory = dirname(directory)) {
    for (const [lockfile, install, folder] of INSTALLS) {
      if (found.has(folder) || !isFile(join(directory, lockfile)) || !findProgram(install.split(' ')[0] ?? ''))
        continue;
      const command = directory === origin ? install : `(cd ${quote([relative(origin, directory)])} && ${install})`;
      found.set(folder, { command, isInstalled: isDirectory(join(directory, folder)) });
    }
    if (directory === originRepo.root) break;
  }
  const all = [...found.values()];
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
