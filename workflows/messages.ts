import { defineSignal, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import { type Decided, type Message, readMessage, type SignalName } from '../core/inbox.ts';
import { ADDRESS, type Letter, letterTo } from '../core/letters.ts';

export type Choice = 'skip' | 'accept';

/** Reads the payload of a signal or an Update. `letter` is null unless it came in one with the right address. */
export function openMessage(name: SignalName, payload: unknown): { letter: Letter | null; message: Message } {
  const letter = letterTo(ADDRESS.message(name, workflowInfo().workflowId), payload);
  const body = letter ? letter.body : payload;
  const isTask = typeof body === 'string' && (name === 'skip' || name === 'accept');
  return { letter, message: readMessage(isTask ? { task: body } : body) };
}

/** Takes a decision as an Update, which answers, and as a signal, which the Temporal UI can send. */
export function handleDecision(choice: Choice, decide: (payload?: unknown) => Promise<Decided>): void {
  setHandler(defineUpdate<Decided, [unknown?]>(choice), decide);
  setHandler(defineSignal<[unknown?]>(choice), async (payload) => void (await decide(payload)));
}
