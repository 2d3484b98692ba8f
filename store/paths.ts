import { basename, dirname, join, relative } from 'node:path';
import picomatch from 'picomatch';
import { distinct } from '../core/lists.ts';
import type { Place } from '../system/confinement.ts';
import { isFile, listDirectory } from '../system/disk/files.ts';
import { isInside } from '../system/disk/paths.ts';
import { Repo } from '../system/git/repo.ts';
import type { RunDefinition } from './definition.ts';
import { recordFiles, SCRATCH } from './files.ts';

// Where a run's files are in its repository, and so in each of its checkouts.

type Located = Pick<RunDefinition, 'workdir' | 'repo' | 'files' | 'excludedPaths'>;

/** The path from the root of one of the run's files. Null for one that has no place in the repository. */
export function pathInRepo({ repo, files }: Located, file: string): string | null {
  for (const [own, path] of Object.entries(files.standsFor))
    if (isInside(own, file)) return join(path, relative(own, file));
  return (isInside(repo.root, file) && relative(repo.root, file)) || null;
}

/** The same as an agent in the workdir would write it. A plan or STOP file that has no such place is in the scratch folder. */
export function pathForAgent(run: Located, file: string): string {
  const path = pathInRepo(run, file);
  if (path) return relative(run.workdir, join(run.repo.root, path));
  const handedOver = [run.files.plan, run.files.stop[0]].find((one) => one && isInside(one, file));
  return handedOver ? join(SCRATCH, relative(dirname(handedOver), file)) : file;
}

/** The paths from the root that are no part of any task's work. */
export function pathsOutsideWork(run: Located): string[] {
  const { files } = run;
  // The logs of earlier runs lie beside this one's.
  const logs = basename(dirname(files.logs)) === 'iterations' ? dirname(files.logs) : null;
  const own = [...recordFiles(files), ...files.stop, files.logs, files.scenarios, join(run.workdir, SCRATCH)];
  const isOnlyLogs = logs && listDirectory(logs).every((name) => isFile(join(logs, name, 'run.log')));
  return distinct([
    ...distinct([...own, isOnlyLogs ? logs : null]).map((file) => pathInRepo(run, file)),
    ...run.excludedPaths,
  ]);
}

/** How a command starts in the person's own folder. */
export function placeOf(home: string, { workdir, repo, files, options }: RunDefinition): Place {
  const kind = options.sandbox ? 'sandbox' : options.devcontainer ? 'devcontainer' : 'none';
  return { workdir, repo: new Repo(repo), confinement: { kind, stateFolder: home, holdouts: files.scenarios } };
}

/** Whether `--allow-file` covers a path from the root, as seen from there or from the workdir. */
export function isAllowedFile({ workdir, repo, options }: RunDefinition, path: string): boolean {
  const names = [path, relative(workdir, join(repo.root, path))];
  const covers = (glob: string): boolean =>
    names.some((name) => name === glob || picomatch.isMatch(name, glob, { dot: true }));
  return options.allowFile?.some(covers) ?? false;
}
