import { isActive } from '../core/status/status.ts';
import { oneLine } from '../core/text.ts';
import { readRebuildable, unlessDamaged } from '../system/disk/json.ts';
import { isRunning, processIdSchema } from '../system/process/identity.ts';
import { findDefinition, isQueued, type RunDefinition } from './definition.ts';
import { lastWorkerFile } from './home.ts';
import { viewOf } from './view.ts';

/** The run that `--after` names. Null if there is none, or if it has been removed. */
export function runAhead(home: string, { after }: RunDefinition): RunDefinition | null {
  return after && unlessDamaged(() => findDefinition(home, after.key));
}

/** Says so if a queued run waits, itself or through others, for one that needs a person. */
export function troubleAhead(home: string, definition: RunDefinition): string | null {
  const ahead = isQueued(definition) ? runAhead(home, definition) : null;
  if (!ahead) return null;
  const { state, reason } = viewOf(home, ahead).status;
  if (state === 'done') return null;
  const hasWorker = !ahead.ownWorker || isRunning(readRebuildable(lastWorkerFile(home, ahead.key), processIdSchema));
  if (isActive(state) && !hasWorker)
    return `it waits for ${ahead.name}, which has no worker. Go on with \`ralph resume ${ahead.name}\``;
  if (isActive(state)) return troubleAhead(home, ahead);
  return `it waits for ${ahead.name}, which needs a person (${state}: ${oneLine(reason, 300)}). See \`ralph status ${ahead.name}\``;
}
