import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import { isFile, sizeOf, wasWrittenSince } from '../../system/disk/files.ts';
import { realPath } from '../../system/disk/paths.ts';
import type { Stage } from '../step/step.ts';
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

const foldersOf = ({ run }: Stage): string[] => distinct([run.definition.workdir, run.repo.info.root]);

/** The files that are, or would take the place of, the programs that the task's checks run. */
export async function toolsOf(stage: Stage): Promise<string[]> {
  const { run, facts } = stage;
  const folders = foldersOf(stage).filter((folder) => isFile(join(folder, 'package.json')));
  if (!facts.attempt || folders.length === 0) return [];
  const { task, gates, suite } = facts.attempt;
  const commands = distinct([task.validation, suite, ...gates]);
  const programs = (await programsOf(run.repo, run.repo.path(run.definition.workdir), commands)).filter((name) =>
    /^\w[\w.-]{0,60}$/.test(name),
  );
  // A link that leads out of node_modules is to the project's own code.
  return folders
    .flatMap((folder) => programs.map((name) => realPath(join(folder, 'node_modules', '.bin', name))))
    .filter((path) => path.includes('/node_modules/') && sizeOf(path) <= LARGEST_TOOL);
}

/** Whether a package manager accounts for a change to a tool since that time. */
export function wasInstalled(stage: Stage, tool: string, since: number): boolean {
  const isOwnFile = lstatSync(tool, { throwIfNoEntry: false })?.isFile();
  return (
    !isOwnFile ||
    foldersOf(stage).some((folder) => INSTALL_MARKS.some((name) => wasWrittenSince(join(folder, name), since)))
  );
}
