import { distinct } from '../../core/lists.ts';
import type { Facts } from '../../store/facts.ts';
import { withChanges } from '../../store/touched.ts';
import type { Change } from '../../system/git/repo.ts';
import type { Call } from '../calls/call.ts';
import { type GuardedCall, guardedCall } from '../guards/call.ts';
import { MAX_IGNORED_FILES } from '../guards/ignored.ts';
import type { PhaseContext } from './context.ts';

// Keeps the facts about which of the uncommitted changes are the agents' work.

/** Makes a guarded call about the task in hand, and notes what it left in the tree. */
export async function callForPhase(
  context: PhaseContext,
  call: Omit<Call, 'taskId' | 'knownWindow'>,
): Promise<GuardedCall> {
  const { workspace, step, facts } = context;
  const { attempt, contextWindow } = facts;
  const guarded = await guardedCall(
    step,
    workspace,
    { ...call, taskId: attempt?.task.id ?? null, knownWindow: contextWindow },
    attempt,
  );
  const { work, changes, window } = guarded;
  if (call.access === 'edit') facts.contextWindow = window ?? contextWindow;
  if (!work) return guarded;
  noteTouched(facts, changes);
  facts.ignored = distinct([...facts.ignored, ...work.ignoredSource]).slice(-MAX_IGNORED_FILES);
  if (work.manifest) facts.manifest = distinct([...(facts.manifest ?? []), ...work.manifest]);
  return guarded;
}

export function noteTouched(facts: Facts, changes: readonly Change[]): void {
  facts.touched = withChanges(facts.touched, changes);
  const changed = new Set(changes.map(({ path }) => path));
  facts.strays = facts.strays.filter((path) => !changed.has(path));
}

/** Undoes some of the agents' work, and notes that it is undone. */
export async function undoWork(context: PhaseContext, changes: readonly Change[]): Promise<void> {
  const { workspace, facts } = context;
  await workspace.tree.undo(changes);
  for (const { path } of changes) delete facts.touched[path];
}
