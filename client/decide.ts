import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../core/errors.ts';
import type { Choice, Message, Receipt } from '../core/policy/inbox.ts';
import { ralphHome } from '../store/home.ts';
import { storeMessage } from '../store/messages.ts';
import type { StoredRun } from '../store/runs.ts';
import { messageFor, privacyOf } from '../worker/index.ts';
import { findToInstruct } from './migrate.ts';
import { noSuchRun, type RunRef } from './runs.ts';
import { signal } from './signal.ts';
import { remoteAddress, workflowIdOf } from './status.ts';

const WAKE_PATIENCE_MS = 15_000;

export interface DecisionResult {
  /** What was decided, and what follows from it. */
  text: string;
  /** False if the same was decided before. */
  changed: boolean;
}

/** Leaves a task out of this run, or with `undo` takes that back. An agent that is working on it is ended. */
export function skip(
  run: RunRef | string,
  task: string,
  options: Pick<Message, 'component' | 'undo'> = {},
): Promise<DecisionResult> {
  return decide(run, 'skip', { ...options, task });
}

/** Overrules the reviewer on a task's last attempt whose checks were green. */
export function accept(
  run: RunRef | string,
  task: string,
  options: Pick<Message, 'component'> = {},
): Promise<DecisionResult> {
  return decide(run, 'accept', { component: options.component, task });
}

async function decide(run: RunRef | string, choice: Choice, message: Message): Promise<DecisionResult> {
  const local = await findToInstruct(run);
  const { ok, text, changed, resumesRun } = local
    ? await storeMessage(local, choice, message)
    : await update(run, choice, message);
  if (!ok) throw new UsageError(text);
  if (!local || !changed) return { text, changed };
  const state = local.state();
  if (state === 'escalated' && resumesRun) {
    await wake(local, choice);
    return { text: `${text} The run goes on.`, changed };
  }
  const isPaused = state !== 'running' && state !== 'waiting' && state !== 'done';
  return {
    text: isPaused ? `${text} That takes effect with \`ralph resume ${local.definition.name}\`.` : text,
    changed,
  };
}

/** Returns once the run no longer reads as escalated, so that the next command does not find the old state. */
async function wake(run: StoredRun, choice: Choice): Promise<void> {
  const events = run.events('now');
  await signal(run.definition, choice, { hasDecision: true });
  for (const started = performance.now(); performance.now() - started < WAKE_PATIENCE_MS; await sleep(25)) {
    if ([...events.read()].some(({ type }) => type === 'started' || type === 'ended')) return;
  }
}

async function update(run: RunRef | string, choice: Choice, message: Message): Promise<Receipt> {
  const address = remoteAddress(run);
  const { unlessMissing, withClient } = await import('./temporal.ts');
  const [home, workflowId] = [ralphHome(), workflowIdOf(run)];
  const payload = messageFor(privacyOf(home, address, workflowId), choice, workflowId, message);
  const answer = await withClient(address, (client) =>
    unlessMissing(client.workflow.getHandle(workflowId).executeUpdate<Receipt, [unknown]>(choice, { args: [payload] })),
  );
  if (answer) return answer;
  throw noSuchRun(run);
}
