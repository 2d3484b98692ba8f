import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import * as z from 'zod';
import { HALT_FILE, runDirectory } from '../../store/home.ts';
import { readRebuildable, readWithBackup, writeStored, writeWithBackup } from '../../system/disk/json.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { changeSchema } from '../../system/git/repo.ts';
import { isStillRunning } from '../../system/process/durable.ts';
import { withLock } from '../../system/process/lock.ts';
import { convertDecisions } from './decisions.ts';
import { isOwners, type OldSignal, signalsInHand } from './history.ts';
import { convertLoop } from './loop.ts';
import { migrationFolder, oldLoopsOf } from './old-loop.ts';
import { keepOnlyCalls, processesOf } from './steps.ts';
import { takeOut, workInHand } from './work.ts';
import { giveUpWorktrees } from './worktrees.ts';

// Brings a run of 0.1.0 or 0.2.0 to today's format. `beginMigration` takes a moment, and after it the run can be told
// things. `finishMigration` takes its unfinished work over, so it must wait for a call in hand. Either can be killed and
// repeated.

const begunFile = (home: string, key: string): string => join(migrationFolder(home, key), 'begun');

export function isMigrating(home: string, key: string): boolean {
  return existsSync(migrationFolder(home, key));
}

export function awaitsMigration(home: string, key: string): boolean {
  if (isMigrating(home, key)) return !existsSync(begunFile(home, key));
  const format = readWithBackup(join(runDirectory(home, key), 'run.json'), z.object({ version: z.number() }));
  return format?.version === 1;
}

/**
 * Converts the files of a run whose old worker has been ended.
 * `replaceWorkflow` is told whether the old one was about to stop.
 */
export async function beginMigration(
  home: string,
  key: string,
  client: Client,
  replaceWorkflow: (stop: OldSignal | undefined) => Promise<void>,
): Promise<void> {
  const loops = oldLoopsOf(home, key);
  const signals = new Map<string, OldSignal[]>();
  for (const { old, folder, definition } of loops.toReversed()) {
    writeWithBackup(join(folder, 'run.json'), old);
    const history = await client.workflow.getHandle(definition.workflowId).fetchHistory().catch(unlessNotFound);
    const found = history ? signalsInHand(history) : [];
    signals.set(
      definition.key,
      found.filter((one) => !old.isPrivate || isOwners(runDirectory(home, key), one)),
    );
  }
  await convertDecisions(loops, signals);
  for (const loop of loops) await convertLoop(loop, null);
  await replaceWorkflow(signals.get(key)?.findLast(({ name, component }) => name === 'stop' && !component));
  writeAtomically(begunFile(home, key), '');
}

function unlessNotFound(error: unknown): null {
  if (/not found/i.test(`${error} ${Object(error).cause}`)) return null;
  throw error;
}

/** Only once none of the old worker's processes runs. */
export async function finishMigration(home: string, key: string): Promise<void> {
  await withLock(`${migrationFolder(home, key)}.lock`, async () => {
    if (!isMigrating(home, key)) return;
    const loops = oldLoopsOf(home, key);
    const moved = new Set<string>();
    for (const loop of loops) {
      const file = join(loop.folder, 'work.json');
      let work = readRebuildable(file, z.object({ work: z.array(changeSchema) }))?.work;
      if (!work) {
        work = await convertLoop(loop, () => workInHand(loop));
        writeStored(file, { work });
      }
      if (!loop.isInWorktree && loop.hasWorkspace && work.length > 0) await takeOut(loop, work);
      const records = Object.values(loop.definition.files.standsFor);
      for (const path of [...work.map((change) => change.path), ...records]) moved.add(join(loop.old.repo.root, path));
      keepOnlyCalls(loop.directory, loop.facts);
    }
    for (const run of loops.slice(-1)) await giveUpWorktrees(run, moved);
    discard(migrationFolder(home, key));
    for (const { folder } of loops) discard(folder);
  });
}

/** In one step, since a folder that is half removed would mean that the migration has not begun. */
function discard(folder: string): void {
  if (existsSync(folder)) renameSync(folder, `${folder}.over`);
  rmSync(`${folder}.over`, { recursive: true, force: true });
}

/** Has the calls and commits ended that the migration is waiting for. */
export function haltOldProcesses(home: string, key: string, component?: string): void {
  for (const { directory, facts, definition } of isMigrating(home, key) ? oldLoopsOf(home, key) : []) {
    if (component && definition.child?.component !== component) continue;
    for (const { folder } of processesOf(directory, facts))
      if (isStillRunning(folder)) writeAtomically(join(folder, '..', HALT_FILE), '');
  }
}

/** For a run that is about to be removed. */
export async function removeOldWorktrees(home: string, key: string, say: (text: string) => void): Promise<void> {
  if (!awaitsMigration(home, key) && !isMigrating(home, key)) return;
  for (const run of oldLoopsOf(home, key, say).slice(-1)) {
    await giveUpWorktrees(run);
    rmSync(run.old.files.scratch, { recursive: true, force: true });
  }
}
