import { UsageError } from '../core/errors.ts';
import type { Decided, Message } from '../core/inbox.ts';
import { NOT_FROM_OWNER } from '../core/letters.ts';
import { type Choice, decideOnTask } from '../store/decide.ts';
import { StoredRun } from '../store/runs.ts';
import type { Run } from './step/run.ts';

/** Answers a `skip` or an `accept` that came through Temporal. A signal hears no answer, so a refusal is also in the log. */
export async function decide(run: Run, choice: Choice, message: Message, isAllowed: boolean): Promise<Decided> {
  try {
    if (!isAllowed) throw new UsageError(NOT_FROM_OWNER);
    return await decideOnTask(new StoredRun(run.home, run.definition), choice, message);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    run.warn(`a request to ${choice} was refused: ${error.message}`);
    return { ok: false, text: error.message, changed: false, getsGoing: false };
  }
}
