import { UsageError } from '../core/errors.ts';
import { hasContent, type Message, type Receipt, refusal, type SignalName, TAKEN } from '../core/policy/inbox.ts';
import { NOT_FROM_OWNER } from '../core/temporal/letters.ts';
import { storeMessage } from '../store/messages.ts';
import { StoredRun } from '../store/runs.ts';
import type { Run } from './step/run.ts';

/** Takes a message that came through Temporal. A signal hears no answer, so a refusal is also in the log. */
export async function admit(run: Run, signal: SignalName, message: Message, isAllowed: boolean): Promise<Receipt> {
  try {
    if (!isAllowed) throw new UsageError(NOT_FROM_OWNER);
    if (!hasContent(signal, message)) return TAKEN;
    return await storeMessage(new StoredRun(run.home, run.definition), signal, message);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    if (isAllowed && message.options) {
      run.warn(`the options of a resume signal were ignored: ${error.message}`);
      return admit(run, signal, { ...message, options: undefined }, isAllowed);
    }
    run.warn(`a request to ${signal} was refused: ${error.message}`);
    return refusal(error.message);
  }
}
