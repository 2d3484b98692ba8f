import { allHandlersFinished, CancellationScope, condition } from '@temporalio/workflow';
import { messageOf } from '../core/errors.ts';
import type { Ending, RunStatus } from '../core/status/status.ts';
import { oneLine } from '../core/text.ts';
import { throwIfBug } from './failures.ts';
import type { AnySession } from './session.ts';
import { awaitUntilStopped } from './waiting.ts';

/** How long the hooks may take to commit the records of a run that `stop --now` has ended. */
const AFTER_STOP_MS = 10_000;

/** Opens a run, and drives it until it ends or continues as new. A failed activity ends it as `failed`, and it can be resumed. */
export function openAndDrive(
  session: AnySession,
  drive: () => Promise<RunStatus | 'continue'>,
): Promise<RunStatus | 'continue'> {
  return CancellationScope.nonCancellable(async () => {
    try {
      await session.open();
      const result = await drive();
      await condition(() => session.mailbox.isEmpty && allHandlersFinished());
      return result;
    } catch (error) {
      throwIfBug(error);
      const ending: Ending = { state: 'failed', reason: oneLine(messageOf(error), 2000) };
      if (session.state) await finish(session, ending).catch(throwIfBug);
      else session.publishStatus(ending);
      return session.status;
    }
  });
}

/** Writes an ending. After an escalation it waits for a person, and returns true if the run is to go on. */
export async function end(session: AnySession, ending: Ending): Promise<boolean> {
  session.inbox = { ...session.inbox, hasDecision: false };
  await finish(session, ending);
  if (ending.state !== 'escalated' || session.opened.isComponent) return false;
  const occasion = await session.awaitPerson();
  if (session.inbox.stop)
    return end(session, { state: 'stopped', reason: `stopped while escalated: ${ending.reason}` });
  await session.reloadLimits(occasion);
  session.publishStatus({ state: 'running', reason: '' });
  return true;
}

/** Every ending commits records through the person's hooks, which `stop --now` must be able to end. */
async function finish(session: AnySession, ending: Ending): Promise<void> {
  session.updateElapsed();
  const { step, state } = session;
  const { tasks: _tasks, ...before } = session.status;
  const status = { ...before, ...ending, phase: null, verified: ending.state === 'done' && before.verified };
  try {
    const handOff = session.activities(`Hand off: ${ending.state}`).finish(step, status, state);
    const closed = await awaitUntilStopped(session, step, handOff, session.inbox.stop === 'now' ? AFTER_STOP_MS : 0);
    session.setTasks(closed.tasks);
    session.publishStatus({ ...status, costUsd: closed.costUsd, ...closed.more });
  } catch (error) {
    throwIfBug(error);
    session.publishStatus(status);
    throw error;
  }
}
