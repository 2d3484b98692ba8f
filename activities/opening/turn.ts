import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../../core/errors.ts';
import { type Ending, isLive } from '../../core/status/status.ts';
import { takeBranch } from '../../project/starting/create.ts';
import { checkInPlace } from '../../project/starting/preflight.ts';
import { startAfter } from '../../project/starting/queue.ts';
import { isQueued, type RunDefinition } from '../../store/definition.ts';
import { lastOwner, withOwnershipLock } from '../../store/ownership.ts';
import { runAhead, troubleAhead } from '../../store/queue.ts';
import { loadSnapshot, writeSnapshot } from '../../store/snapshot.ts';
import { viewOf } from '../../store/view.ts';
import { branchTip } from '../land/line.ts';
import { sayWaiting } from '../step/journal.ts';
import type { Step } from '../step/step.ts';

const LOOK_MS = 500;

/** Waits until the run that `--after` names is done, and takes the branch. Gives an ending if a person is needed. */
export async function awaitTurn(step: Step): Promise<Ending | null> {
  const { run } = step;
  for (; isQueued(run.definition) && !step.isInterrupted(); await sleep(LOOK_MS)) {
    run.throwIfAbandoned();
    const { home, definition } = run;
    const ahead = runAhead(home, definition);
    if (!ahead)
      return {
        state: 'escalated',
        reason: `the run that it waits for, ${definition.after?.name}, has been removed. Stop this one, and start it anew`,
      };
    try {
      const awaited = viewOf(home, ahead).status.state === 'done' ? await begin(step, ahead) : ahead.name;
      if (awaited === null) break;
      sayWaiting(step, troubleAhead(home, definition) ?? `it waits for ${awaited} to be done`);
    } catch (error) {
      if (error instanceof UsageError) return { state: 'escalated', reason: error.message };
      throw error;
    }
  }
  return null;
}

/** Gives null, or the name of a run that has taken the branch first. */
async function begin(step: Step, ahead: RunDefinition): Promise<string | null> {
  const { run } = step;
  const { home } = run;
  const definition = { ...run.definition, start: await startAfter(home, run.definition, ahead) };
  return withOwnershipLock(home, definition, async (take) => {
    const owner = lastOwner(home, definition);
    const last = owner?.definition.key === definition.key ? null : owner;
    if (last && isLive(last.state())) return last.definition.name;
    const excludedPaths = [
      ...definition.excludedPaths,
      ...(definition.options.inPlace ? await checkInPlace(definition) : []),
    ];
    if (definition.repo.kind === 'shadow') definition.start.sha = (await branchTip(run)) ?? definition.start.sha;
    take(definition.key);
    const snapshot = loadSnapshot(home, definition);
    const { sha } = definition.start;
    Object.assign(snapshot.line, { tip: sha, landed: sha });
    await takeBranch(home, definition, snapshot, last);
    writeSnapshot(home, definition, snapshot);
    const { start, files, after } = definition;
    run.amend(() => ({ start, files, excludedPaths, after: after && { ...after, hasBegun: true } }));
    step.emit('turn', { type: 'section', text: `${ahead.name} is done, so this run starts from its result` });
    return null;
  });
}
