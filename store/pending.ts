import { isActive, type RunState } from '../core/status/status.ts';
import type { RunView } from '../core/status/view.ts';
import { oneLine } from '../core/text.ts';
import { decisionsOf, skippedIn, stopAskedAt } from './decisions.ts';
import type { RunDefinition } from './definition.ts';
import type { Snapshot } from './snapshot.ts';

// What has become of the things that a person has said to a run.

/** The run itself, and the loops of a build. */
export type Loops = readonly { definition: RunDefinition; snapshot: Readonly<Snapshot> }[];
type View = Pick<RunView, 'notesGiven' | 'startedAt'>;

const UNGIVEN = 'no implementing agent has had it';

function outcomesOfNotes(home: string, loops: Loops, { notesGiven }: View): Map<string, string> {
  const noted = loops.flatMap(({ snapshot }) => snapshot.heard.noteOutcomes);
  const outcomes = new Map(noted.map(({ note, outcome }) => [note, outcome]));
  for (const [position, decision] of decisionsOf(home, loops[0]?.definition.key ?? '').entries()) {
    if (decision.kind !== 'note' || outcomes.has(decision.note)) continue;
    outcomes.set(decision.note, notesGiven.includes(position) ? "it is in an implementer's prompt" : UNGIVEN);
  }
  return outcomes;
}

export function describeNotes(home: string, loops: Loops, view: View): string[] {
  return [...outcomesOfNotes(home, loops, view)].map(([note, outcome]) => `"${oneLine(note, 120)}": ${outcome}`);
}

/** The stop, the acceptances and the notes that are still to have their effect. */
export function describePending(home: string, loops: Loops, view: View, state: RunState): string[] {
  if (state === 'done') return [];
  const isStopping = isActive(state) && stopAskedAt(home, loops[0]?.definition.key ?? '') > view.startedAt;
  const accepted = loops.flatMap(({ definition, snapshot }) => {
    const decisions = decisionsOf(home, definition.key);
    const skipped = skippedIn(decisions);
    return decisions.flatMap((one, position) =>
      one.kind === 'accept' && !snapshot.heard.taken.includes(position) && !skipped.has(one.key)
        ? `you have accepted ${definition.child?.component ?? one.id}, which is committed if its checks are green`
        : [],
    );
  });
  const notes = [...outcomesOfNotes(home, loops, view)].flatMap(([note, outcome]) =>
    outcome === UNGIVEN ? `your note "${oneLine(note, 120)}" waits for the next prompt` : [],
  );
  return [...(isStopping ? ['you have asked the run to stop'] : []), ...accepted, ...notes];
}
