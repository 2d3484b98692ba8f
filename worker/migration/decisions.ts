import { join } from 'node:path';
import * as z from 'zod';
import { type Decision, decisionsOf, replaceDecisions } from '../../store/decisions.ts';
import { oldDecisionsSchema } from '../../store/migration/formats.ts';
import { notesFor } from '../../store/notes.ts';
import type { Heard } from '../../store/snapshot-sections.ts';
import { isFile } from '../../system/disk/files.ts';
import { readRebuildable, writeStored } from '../../system/disk/json.ts';
import { refusedCandidate } from './candidates.ts';
import { notesIn, type OldSignal } from './history.ts';
import { migrationFolder, type OldLoop } from './old-loop.ts';

// A decision is known by its position, so the old ones stay where they are. Their notes count as over, and every note
// that still holds is added after them.

const earlierFile = (folder: string): string => join(folder, 'decisions-before.json');

/** `signals` are by the key of their loop. */
export async function convertDecisions(
  loops: readonly OldLoop[],
  signals: ReadonlyMap<string, OldSignal[]>,
): Promise<void> {
  for (const loop of loops) {
    const { home, definition, directory, facts, folder } = loop;
    const file = join(directory, 'decisions.json');
    const old = readRebuildable(file, oldDecisionsSchema)?.decisions;
    if (!old && isFile(earlierFile(folder)) && isFile(file)) continue;
    const decisions = decisionsOf(home, definition.key);
    writeStored(earlierFile(folder), { count: decisions.length });
    for (const [position, decision] of decisions.entries())
      if (decision.kind === 'accept')
        decision.candidate = await refusedCandidate(loop, decision.iteration, old?.[position]?.changes ?? []);
    const untaken = decisions.filter((one, position) => one.kind === 'note' && !(position in facts.decisionsTaken));
    const notes = definition.child ? [] : [...notesHeld(loops, signals), ...untaken];
    await replaceDecisions(home, definition.key, [...decisions, ...notes]);
  }
}

/** A build passed its notes on to its loops, so one of a loop's is its own only if the build lacks it. */
function notesHeld(loops: readonly OldLoop[], signals: ReadonlyMap<string, OldSignal[]>): Decision[] {
  const held = loops.toReversed().flatMap(({ definition: { key, child }, facts: { state } }) => {
    const waiting = (state?.components ?? []).flatMap(({ name, inbox }) =>
      notesIn(inbox ?? {}).map((one) => ({ ...one, component: name })),
    );
    const all = [...notesIn(state ?? {}), ...waiting, ...(signals.get(key) ?? [])];
    return all.flatMap(({ note, always = false, component = child?.component }) =>
      note ? [{ kind: 'note' as const, note, always, component }] : [],
    );
  });
  return held.filter(
    (one, position) =>
      !held
        .slice(0, position)
        .some(
          ({ note, always, component }) =>
            note === one.note && (always || !one.always) && (!component || component === one.component),
        ),
  );
}

/** How far a loop's implementers have had the notes. */
export function notesHeard({ home, definition, facts }: OldLoop): Pick<Heard, 'notesOver' | 'notesSeen'> {
  const key = definition.child?.build ?? definition.key;
  const notesOver =
    readRebuildable(earlierFile(migrationFolder(home, key)), z.object({ count: z.number() }))?.count ?? 0;
  const seen = [...(facts.attempt?.notes ?? []), ...facts.noteOutcomes.map(({ note }) => note)];
  const unseen = notesFor(home, definition).find(({ note, position }) => position >= notesOver && !seen.includes(note));
  return { notesOver, notesSeen: unseen?.position ?? decisionsOf(home, key).length };
}
