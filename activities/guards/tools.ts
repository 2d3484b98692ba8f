import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import type { Attempt } from '../../store/attempt.ts';
import type { Place } from '../../system/confinement.ts';
import { isFile, sizeOf, wasWrittenSince } from '../../system/disk/files.ts';
import { realPath } from '../../system/disk/paths.ts';
import { programsOf } from './check-definition.ts';

// A package script finds its programs in node_modules/.bin, where git sees no change.

const LARGEST_TOOL = 1024 * 1024;
/** A package manager rewrites one of these when it installs. */
const INSTALL_MARKS = [
  'package.json',
  'bun.lock',
  'bun.lockb',
  ...['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml'].map(
    (name) => `node_modules/${name}`,
  ),
];

const foldersOf = ({ workdir, repo }: Place): string[] => distinct([workdir, repo.info.root]);

/** The files that are, or would take the place of, the programs that the task's checks run. */
export async function toolsOf(place: Place, commit: string, { task, gates, suite }: Attempt): Promise<string[]> {
  const { repo, workdir } = place;
  const folders = foldersOf(place).filter((folder) => isFile(join(folder, 'package.json')));
  if (folders.length === 0) return [];
  const commands = distinct([task.validation, suite, ...gates]);
  const named = await programsOf(repo, commit, repo.path(workdir), commands);
  const programs = named.filter((name) => /^\w[\w.-]{0,60}$/.test(name));
  // A link that leads out of node_modules is to the project's own code.
  return folders
    .flatMap((folder) => programs.map((name) => realPath(join(folder, 'node_modules', '.bin', name))))
    .filter((path) => path.includes('/node_modules/') && sizeOf(path) <= LARGEST_TOOL);
}

/** Whether a package manager accounts for a change to a tool since that time. */
export function wasInstalled(place: Place, tool: string, since: number): boolean {
  const isOwnFile = lstatSync(tool, { throwIfNoEntry: false })?.isFile();
  return (
    !isOwnFile ||
    foldersOf(place).some((folder) => INSTALL_MARKS.some((name) => wasWrittenSince(join(folder, name), since)))
  );
}
