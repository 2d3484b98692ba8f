import { cpSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import type { RunDefinition } from '../../store/definition.ts';
import type { RunFiles } from '../../store/files.ts';
import { OWN_RECORDS } from '../../store/files.ts';
import { runDirectory } from '../../store/home.ts';
import { pathInRepo } from '../../store/paths.ts';
import { digest } from '../../system/disk/digest.ts';
import { isFile, listDirectory } from '../../system/disk/files.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { ignoreLocally } from '../../system/git/exclude.ts';
import { isCheckedOut } from '../../system/git/landing/refs.ts';
import { Repo } from '../../system/git/repo.ts';

// Where a run's own records are kept.

export const MEMORIES_HEADER = '# Memories\n\n<!-- ralph v1: a lesson for each iteration, the oldest trimmed -->\n';
export const PROGRESS_HEADER = '# Progress\n\nOne entry for each iteration, appended by durable-ralph.\n';

/** A folder outside the person's, where `ralph clean` leaves the records. */
function localFolder(home: string, { workdir, key }: Pick<RunDefinition, 'workdir' | 'key'>): string {
  return join(home, 'records', `${basename(workdir)}-${digest(workdir).slice(0, 6)}`, key);
}

/** The same files with the records and the logs outside the person's folder. */
export function withLocalRecords(
  home: string,
  files: RunFiles,
  run: Pick<RunDefinition, 'workdir' | 'key' | 'options'>,
): RunFiles {
  const folder = localFolder(home, run);
  return {
    ...files,
    progress: join(folder, 'PROGRESS.md'),
    ledger: join(folder, 'COSTS.jsonl'),
    costs: join(folder, 'COSTS.md'),
    memories: join(folder, 'MEMORIES.md'),
    logs: run.options.logDir ? files.logs : join(runDirectory(home, run.key), 'logs'),
  };
}

/** Starts a run's local memories from the newest that this folder has: those of an earlier run, or those in the folder. */
export function inheritMemories({ workdir, files }: RunDefinition): void {
  const runs = dirname(dirname(files.memories));
  const folders = [workdir, dirname(files.plan ?? files.reviews), ...listDirectory(runs).map((key) => join(runs, key))];
  const [newest] = [...folders.map((one) => join(one, 'MEMORIES.md')), join(workdir, '.wgm', 'memories.md')]
    .filter(isFile)
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  if (newest && newest !== files.memories) cpSync(newest, files.memories, { dereference: true });
}

/**
 * Has git ignore the records in the person's folder. A run on another branch keeps its own copy of those that are
 * tracked, so that it changes no tracked file there. Gives the files as they then are.
 */
export async function placeRecords(home: string, definition: RunDefinition): Promise<RunFiles> {
  const { start, job } = definition;
  const repo = new Repo(definition.repo);
  const files = { ...definition.files, standsFor: {} as Record<string, string> };
  const isElsewhere = !(await isCheckedOut(repo, start.ref));
  for (const record of isElsewhere ? ([...OWN_RECORDS, 'agentLog'] as const) : []) {
    const path = files[record] && pathInRepo(definition, files[record]);
    if (!path || (await repo.tracked(start.sha, [path])).length === 0) continue;
    const own = join(localFolder(home, definition), basename(path));
    writeAtomically(own, await repo.git(['cat-file', '--filters', `${start.sha}:${path}`], { isExact: true }));
    files[record] = own;
    files.standsFor[own] = path;
  }
  const written = [...OWN_RECORDS.map((record) => files[record]), files.agentLog];
  const ownPlan = job.request !== null && !job.planOnly ? files.plan : null;
  ignoreLocally(repo.info, distinct(distinct([...written, ownPlan]).map((file) => pathInRepo(definition, file))));
  return files;
}
