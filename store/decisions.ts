import { join } from 'node:path';
import * as z from 'zod';
import { readWithBackup, writeWithBackup } from '../system/disk/json.ts';
import { changeSchema } from '../system/git/repo.ts';
import { withLock } from '../system/process/lock.ts';
import type { RunDefinition } from './definition.ts';
import { runDirectory } from './home.ts';

// What a person has decided about a run. It is kept apart from the facts, which only a phase may write, so that it can be
// added to at any moment and with no worker.

const about = { id: z.string(), key: z.string() };
const decisionSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('skip'), ...about }),
  z.object({ kind: z.literal('unskip'), ...about }),
  /** `changes` are the work that the reviewer refused in that iteration. */
  z.object({ kind: z.literal('accept'), ...about, iteration: z.number(), changes: z.array(changeSchema) }),
  /** Text for the prompts. In a build it is for every loop, unless it names a component. */
  z.object({ kind: z.literal('note'), note: z.string(), always: z.boolean(), component: z.string().optional() }),
]);
export type Decision = z.infer<typeof decisionSchema>;

const fileOf = (home: string, key: string): string => join(runDirectory(home, key), 'decisions.json');

/** Oldest first. A decision is known by its position, so none is ever removed. */
export function decisionsOf(home: string, key: string): Decision[] {
  return readWithBackup(fileOf(home, key), z.object({ decisions: z.array(decisionSchema) }))?.decisions ?? [];
}

/** Adds the decision that `decide` gives, if it gives one. Of two callers at once, the second sees the first's. */
export function addDecision(
  home: string,
  key: string,
  decide: (earlier: Decision[]) => Decision | null,
): Promise<boolean> {
  return withLock(`${fileOf(home, key)}.lock`, () => {
    const earlier = decisionsOf(home, key);
    const decision = decide(earlier);
    if (decision) writeWithBackup(fileOf(home, key), { decisions: [...earlier, decision] });
    return decision !== null;
  });
}

export function skippedIn(decisions: readonly Decision[]): Set<string> {
  const keys = new Set<string>();
  for (const decision of decisions) {
    if (decision.kind === 'skip') keys.add(decision.key);
    else if (decision.kind !== 'note') keys.delete(decision.key);
  }
  return keys;
}

/** The keys of a loop's skipped tasks, or the names of a build's skipped components. */
export function skippedOf({ home, definition }: { home?: string; definition: RunDefinition }): Set<string> {
  return skippedIn(home ? decisionsOf(home, definition.key) : []);
}

export function isSkippedComponent(home: string, { child }: RunDefinition): boolean {
  return child !== null && skippedIn(decisionsOf(home, child.build)).has(child.component);
}
