import { defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
import { type Decided, type Message, readMessage } from '../core/inbox.ts';

export const CHOICES = ['skip', 'accept'] as const;
type Choice = (typeof CHOICES)[number];

/** Takes `skip` and `accept` as Updates, which answer, and as signals, which the Temporal UI can send. A bare string is the task. */
export function handleDecisions(decide: (choice: Choice, message: Message) => Promise<Decided>): void {
  for (const choice of CHOICES) {
    const handle = (payload?: unknown): Promise<Decided> =>
      decide(choice, readMessage(typeof payload === 'string' ? { task: payload } : payload));
    setHandler(defineUpdate<Decided, [unknown?]>(choice), handle);
    setHandler(defineSignal<[unknown?]>(choice), async (payload) => void (await handle(payload)));
  }
}
