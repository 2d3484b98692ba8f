import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Role } from '../../core/status/outcomes.ts';
import type { OldFacts } from '../../store/migration/formats.ts';
import { listDirectory, statOf } from '../../system/disk/files.ts';
import { readRebuildable } from '../../system/disk/json.ts';
import { wasLaunched } from '../../system/process/durable.ts';

// What an old run left in the folders of its steps since the state that it last saved.

const LAUNCH = /^(\d+)-([a-z]+)\.\d+$/;

export interface OldProcess {
  serial: number;
  folder: string;
  /** Null for a check or a commit. */
  call: { number: number; role: Role } | null;
}

/** Oldest first. */
export function processesOf(runFolder: string, { state }: OldFacts): OldProcess[] {
  const steps = join(runFolder, 'steps');
  return listDirectory(steps)
    .filter((serial) => Number(serial) >= (state?.serial ?? 0))
    .flatMap((serial) =>
      listDirectory(join(steps, serial)).map((name) => {
        const [, number, role] = LAUNCH.exec(name) ?? [];
        const call = role ? { number: Number(number), role: role as Role } : null;
        return { serial: Number(serial), folder: join(steps, serial, name), call };
      }),
    )
    .filter(({ folder }) => wasLaunched(folder))
    .sort((a, b) => a.folder.localeCompare(b.folder, 'en', { numeric: true }));
}

/** A value that a step has cached. `path` lacks the extension. */
export function cachedAt<T>(path: string, schema: z.ZodType<T>): T | null {
  return readRebuildable(`${path}.json`, z.object({ value: schema }))?.value ?? null;
}

/** The last moment at which a process can have written a file. */
export function endOf({ folder }: OldProcess): number {
  const timeOf = (name: string): number => statOf(join(folder, name))?.mtimeMs ?? 0;
  // A worker of 0.2.0 noted several times a second that a process was alive, and one of 0.1.0 every five seconds.
  const slackMs = timeOf('alive') ? 300 : 5300;
  return timeOf('exit') || Math.max(...['pid', 'alive', 'awake', 'stdout'].map(timeOf)) + slackMs;
}

/** The calls at the end that a usage limit or an outage turned away. */
export function turnedAway(processes: readonly OldProcess[]): OldProcess[] {
  const schema = z.object({ answer: z.object({ end: z.object({ kind: z.enum(['limited', 'outage']) }) }) });
  const calls = processes.filter(({ call }) => call);
  return calls.slice(calls.findLastIndex(({ folder }) => !cachedAt(`${folder}.result`, schema)) + 1);
}

/**
 * Leaves of the steps only the calls, whose answers the engine reads in place of calling again. One that was turned away
 * is left as if a crash had cut it off, so that it is made again at once.
 */
export function keepOnlyCalls(runFolder: string, facts: OldFacts): void {
  const processes = processesOf(runFolder, facts);
  for (const { folder } of turnedAway(processes))
    for (const file of ['/exit', '/cause', '.result.json']) rmSync(folder + file, { force: true });
  const kept = processes.flatMap(({ folder, call }) => (call ? [folder, `${folder}.result.json`] : []));
  const steps = join(runFolder, 'steps');
  for (const step of listDirectory(steps).map((serial) => join(steps, serial)))
    for (const path of listDirectory(step).map((name) => join(step, name)))
      if (!kept.includes(path)) rmSync(path, { recursive: true, force: true });
}
