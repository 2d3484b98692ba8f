import { join } from 'node:path';
import * as z from 'zod';
import { RUN_FORMAT, readWithBackup, writeWithBackup } from '../system/disk/json.ts';
import { withLock } from '../system/process/lock.ts';
import { candidateSchema } from './candidate.ts';
import type { RunDefinition } from './definition.ts';
import { type Reply, replySchema } from './dialogue.ts';
import { runDirectory } from './home.ts';
import { currentDecisions } from './migration/convert.ts';
import { endingSchema } from './schemas.ts';

// What a person has decided about a run. It is kept apart from the snapshot, which only a phase may write, so that it can be
// added to at any moment and with no worker. `messages.ts` is the way in.

const about = { id: z.string(), key: z.string() };
/** `isAmendment` marks what follows from a drop or a redo. */
const skipping = { ...about, isAmendment: z.boolean().optional() };
const decisionSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('skip'), ...skipping }),
  z.object({ kind: z.literal('unskip'), ...skipping }),
  /** `candidate` is the work that the reviewer refused in that iteration. */
  z.object({ kind: z.literal('accept'), ...about, iteration: z.number(), candidate: candidateSchema }),
  /** Text for the prompts. In a build it is for every loop, unless it names a component. */
  z.object({ kind: z.literal('note'), note: z.string(), always: z.boolean(), component: z.string().optional() }),
]);
export type Decision = z.infer<typeof decisionSchema>;

/** A merge, a drop or a redo, which a person has asked of a run that has ended. */
const amendmentSchema = z.object({
  id: z.string(),
  kind: z.enum(['merge', 'drop', 'redo']),
  /** The id of the task, or for a merge the ref that it goes into. */
  target: z.string(),
  note: z.string().optional(),
  /** How the run had ended, and ends again unless a task is redone. */
  ending: endingSchema.extend({ verified: z.boolean() }),
});
export type Amendment = z.infer<typeof amendmentSchema>;

const fileOf = (home: string, key: string): string => join(runDirectory(home, key), 'decisions.json');

const saidSchema = z.object({
  decisions: z.array(decisionSchema),
  /** By the id of the question. */
  replies: z.record(z.string(), replySchema).default({}),
  /** The latest. */
  amendment: amendmentSchema.nullable().default(null),
  /** When the run was last asked to stop. Only Temporal acts on that. */
  stopAskedAt: z.number().default(0),
});
type Said = z.infer<typeof saidSchema>;

function read(home: string, key: string): Said {
  return (
    readWithBackup(fileOf(home, key), z.preprocess(currentDecisions, saidSchema)) ?? saidSchema.parse({ decisions: [] })
  );
}

/** Of two callers at once, the second sees the first's change. False if `change` gives none. */
function amend(home: string, key: string, change: (said: Said) => Partial<Said> | null): Promise<boolean> {
  return withLock(`${fileOf(home, key)}.lock`, () => {
    const said = read(home, key);
    const changed = change(said);
    if (changed) writeWithBackup(fileOf(home, key), { ...said, ...changed }, RUN_FORMAT);
    return changed !== null;
  });
}

/** Oldest first. A decision is known by its position, so none is ever removed. */
export function decisionsOf(home: string, key: string): Decision[] {
  return read(home, key).decisions;
}

/** Adds the decision that `decide` gives, if it gives one. */
export function addDecision(
  home: string,
  key: string,
  decide: (earlier: Decision[]) => Decision | null,
): Promise<boolean> {
  return amend(home, key, ({ decisions }) => {
    const decision = decide(decisions);
    return decision && { decisions: [...decisions, decision] };
  });
}

/** Only for the migration. */
export function replaceDecisions(home: string, key: string, decisions: Decision[]): Promise<boolean> {
  return amend(home, key, () => ({ decisions }));
}

export function addReply(home: string, key: string, question: string, reply: Reply): Promise<boolean> {
  return amend(home, key, ({ replies }) => ({ replies: { ...replies, [question]: reply } }));
}

/** Null while there is none. */
export function replyTo(home: string, key: string, question: string): Reply | null {
  return read(home, key).replies[question] ?? null;
}

export function amendmentOf(home: string, key: string): Amendment | null {
  return read(home, key).amendment;
}

export function setAmendment(home: string, key: string, amendment: Amendment | null): Promise<boolean> {
  return amend(home, key, (said) => (said.amendment || amendment) && { amendment });
}

export function stopAskedAt(home: string, key: string): number {
  return read(home, key).stopAskedAt;
}

export function noteStop(home: string, key: string): Promise<boolean> {
  return amend(home, key, () => ({ stopAskedAt: Date.now() }));
}

/** Skips a task, or takes that back, unless it is so already. */
export function setSkipped(
  home: string,
  run: string,
  { id, key, isAmendment }: { id: string; key: string; isAmendment?: boolean },
  skips: boolean,
): Promise<boolean> {
  return addDecision(home, run, (earlier) =>
    skippedIn(earlier).has(key) === skips ? null : { kind: skips ? 'skip' : 'unskip', id, key, isAmendment },
  );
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
