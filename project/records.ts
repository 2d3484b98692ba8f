import { cpSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Options } from '../core/options.ts';
import { OWN_RECORDS, type RunFiles } from '../store/files.ts';
import { runDirectory } from '../store/home.ts';
import { COSTS_MARK } from '../store/ledger.ts';
import { shielded } from '../store/shield.ts';
import { digest } from '../system/disk/digest.ts';
import { isFile, listDirectory, readText, statOf } from '../system/disk/files.ts';
import { removeIfEmpty } from '../system/disk/remove.ts';
import { makeIgnoredFolder } from '../system/disk/write.ts';

// Where a run's own records are kept, and how to tell that a project's checks object to them.

export const MEMORIES_HEADER = '# Memories\n\n<!-- ralph v1: a lesson for each iteration, the oldest trimmed -->\n';
export const PROGRESS_HEADER = '# Progress\n\nOne entry for each iteration, appended by durable-ralph.\n';

interface RunPlace {
  key: string;
  origin: string;
  workdir: string;
  options: Pick<Options, 'logDir'>;
}

/** The same files with the records and the logs outside the tree. The records are where `ralph clean` leaves them. */
export function withLocalRecords(home: string, files: RunFiles, { key, origin, workdir, options }: RunPlace): RunFiles {
  const folder = join(home, 'records', `${basename(origin)}-${digest(origin).slice(0, 6)}`, key);
  return {
    ...files,
    progress: join(folder, 'PROGRESS.md'),
    ledger: join(folder, 'COSTS.jsonl'),
    costs: join(folder, 'COSTS.md'),
    memories: join(folder, 'MEMORIES.md'),
    areLocal: true,
    logs: options.logDir ? files.logs : join(runDirectory(home, key), 'logs'),
    scratch: join(workdir, '.ralph-scratch', key),
  };
}

/** Starts a run's local memories from the newest that this folder has: those of an earlier run, or those in the tree. */
export function inheritMemories({ memories }: RunFiles, inTree: readonly string[]): void {
  const runs = dirname(dirname(memories));
  const [newest] = [...inTree, ...listDirectory(runs).map((key) => join(runs, key, basename(memories)))]
    .filter(isFile)
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  if (newest && newest !== memories) cpSync(newest, memories, { dereference: true });
}

/** Whether some output names one of the engine's records or logs. */
export function namesOwnFile(output: string, files: RunFiles): boolean {
  // The logs' folder is named after the run, and so is the folder that holds its worktree.
  const logs = `${basename(dirname(files.logs))}/${basename(files.logs)}/`;
  const names = [...OWN_RECORDS.map((record) => basename(files[record])), logs];
  return !files.areLocal && names.some((name) => output.includes(name));
}

/**
 * Runs `work` with a sample of each record that is not there yet, and with a log that quotes the commands, as a prompt
 * does. A sample that a crash leaves behind is a record without entries.
 */
export async function withSampleRecords<T>(
  files: RunFiles,
  commands: readonly string[],
  work: () => Promise<T>,
): Promise<T> {
  if (files.areLocal) return work();
  const log = join(files.logs, 'rehearsal.txt');
  const samples = Object.entries({
    [files.progress]: PROGRESS_HEADER,
    [files.memories]: shielded(MEMORIES_HEADER),
    [files.costs]: shielded(`# Costs\n\n${COSTS_MARK}\n`),
    [log]: `${commands.join('\n')}\n`,
  }).filter(([path]) => !statOf(path));
  makeIgnoredFolder(files.logs);
  for (const [path, text] of samples) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  try {
    return await work();
  } finally {
    for (const [path, text] of samples) if (readText(path) === text) rmSync(path);
    removeIfEmpty(dirname(files.progress));
  }
}
