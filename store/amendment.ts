import { type Amendment, amendmentOf } from './decisions.ts';
import type { RunDefinition } from './definition.ts';
import type { Snapshot } from './snapshot.ts';

/** The merge, drop or redo that a person has asked for, unless it is over. */
export function pendingAmendment(
  { home, definition }: { home: string; definition: RunDefinition },
  { amended }: Readonly<Snapshot>,
): Amendment | null {
  const amendment = amendmentOf(home, definition.key);
  return amended?.id === amendment?.id && amended?.stage === 'over' ? null : amendment;
}
