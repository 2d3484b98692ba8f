import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { compareRuns, type TestResults } from '../core/tasks/test-results.ts';
import { digest } from '../system/disk/digest.ts';
import { isFile, listDirectory } from '../system/disk/files.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import type { RunDefinition } from './definition.ts';
import { runDirectory } from './home.ts';
import type { Checks } from './snapshot-sections.ts';

// The names of the tests of each run of a check. They can be many, so the snapshot holds only the id of such a list.

const resultsSchema = z.object({ passed: z.array(z.string()), failed: z.array(z.string()) });

interface Owner {
  home: string;
  definition: RunDefinition;
}

/** The loops of a build share one folder. */
const folderOf = ({ home, definition: { key, child } }: Owner): string =>
  join(runDirectory(home, child?.build ?? key), 'tests');

export function storeTests(owner: Owner, results: TestResults): string {
  const sorted = { passed: results.passed.toSorted(), failed: results.failed.toSorted() };
  const id = digest(JSON.stringify(sorted));
  const file = join(folderOf(owner), `${id}.json`);
  if (!isFile(file) || !readTestsById(owner, id)) writeStored(file, sorted);
  return id;
}

export function readTestsById(owner: Owner, id: string | null | undefined): TestResults | null {
  return id ? readRebuildable(join(folderOf(owner), `${id}.json`), resultsSchema) : null;
}

/** Deletes the lists that neither the start nor the last commit refers to. */
export function pruneTests(owner: Owner, { baseline }: Readonly<Checks>): void {
  if (owner.definition.child) return;
  const kept = [owner.definition.learned.startTests, baseline?.suite, ...Object.values(baseline?.gates ?? {})];
  for (const name of listDirectory(folderOf(owner)))
    if (!kept.includes(name.replace('.json', ''))) rmSync(join(folderOf(owner), name), { force: true });
}

/** The tests that failed before the run, and that still do on the last commit on which they were run, by their names there. */
export function knownFailuresOf(
  owner: Owner,
  checks: (Pick<Checks, 'baseline'> & Partial<Pick<Checks, 'unstableNames'>>) | undefined,
): string[] {
  const atStart = readTestsById(owner, owner.definition.learned.startTests);
  const latest = atStart?.failed.length ? readTestsById(owner, checks?.baseline?.suite) : null;
  if (!atStart || !latest) return atStart?.failed ?? [];
  return compareRuns(atStart, latest, { unstableNames: checks?.unstableNames, changesTests: true }).stillFailing;
}
