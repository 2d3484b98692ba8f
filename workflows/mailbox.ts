import {
  CancellationScope,
  defineQuery,
  defineSignal,
  defineUpdate,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { messageOf } from '../core/errors.ts';
import {
  hasContent,
  isChoice,
  type Message,
  type Notice,
  noticeOf,
  type Receipt,
  readMessage,
  refusal,
  SIGNALS,
  type SignalName,
  TAKEN,
} from '../core/policy/inbox.ts';
import { ADDRESS, type Letter, letterTo } from '../core/temporal/letters.ts';
import { HAS_SIGNALS_IN_HAND } from '../core/temporal/names.ts';
import { oneLine } from '../core/text.ts';
import { throwIfBug } from './failures.ts';
import { isPrivate } from './interceptors.ts';

export interface Addressee {
  /** Has an activity confirm that a message is the owner's, and store what it says. */
  admit(signal: SignalName, message: Message, letter: Letter | null): Promise<Receipt>;
  receive(signal: SignalName, notice: Notice): void;
}

/** Takes a workflow's signals and Updates, has them admitted in the order of their coming, and passes on the notices. */
export class Mailbox {
  private admitting: Promise<Receipt> | null = null;

  constructor(private readonly addressee: Addressee) {
    setHandler(defineQuery<boolean>(HAS_SIGNALS_IN_HAND), () => !this.isEmpty);
    for (const signal of SIGNALS) {
      setHandler(defineSignal<[unknown?]>(signal), (payload) => void this.take(signal, payload));
      // An Update answers, and a signal is what the Temporal UI can send.
      if (isChoice(signal))
        setHandler(defineUpdate<Receipt, [unknown?]>(signal), (payload) => this.take(signal, payload));
    }
    // Cancelling the workflow is `stop --now`: the agent is ended and the work is recorded.
    CancellationScope.current().cancelRequested.catch(() => addressee.receive('stop', { now: true }));
  }

  get isEmpty(): boolean {
    return this.admitting === null;
  }

  /** Waits until every message so far has been passed on or refused. */
  async emptied(): Promise<void> {
    while (this.admitting) await this.admitting;
  }

  private take(signal: SignalName, payload: unknown): Receipt | Promise<Receipt> {
    const letter = letterTo(ADDRESS.message(signal, workflowInfo().workflowId), payload);
    const message = readMessage(signal, letter ? letter.body : payload);
    const passOn = (receipt: Receipt): Receipt => {
      if (receipt.ok) this.addressee.receive(signal, noticeOf(message, receipt));
      return receipt;
    };
    // Anyone can cancel a workflow, so a copy of the owner's `stop` would gain them nothing.
    const isDoubted = isPrivate() && !(signal === 'stop' && letter);
    if (!isDoubted && !hasContent(signal, message)) return passOn(TAKEN);
    const admitted: Promise<Receipt> = Promise.resolve(this.admitting).then(async () => {
      const receipt = await CancellationScope.nonCancellable(() => this.addressee.admit(signal, message, letter)).catch(
        (error: unknown) => {
          throwIfBug(error);
          return refusal(oneLine(messageOf(error), 1000));
        },
      );
      if (this.admitting === admitted) this.admitting = null;
      return passOn(receipt);
    });
    this.admitting = admitted;
    return admitted;
  }
}
