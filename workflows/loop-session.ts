import { formatDuration } from '../core/duration.ts';
import type { Opened } from '../core/input.ts';
import type { CallOrder, CallOutcome, Cut, Role, Spending } from '../core/outcomes.ts';
import { afterMessages, afterResume, costCap } from '../core/policy.ts';
import { NO_SETBACKS, reactTo, seatFor, tallied } from '../core/retries.ts';
import { initialState, type LoopState } from '../core/state.ts';
import { Session } from './session.ts';

type Halt = Omit<Cut, 'workDone'>;

/** A loop's session: it makes agent calls, with their retries, waits and rotations, and keeps each step interruptible. */
export class LoopSession extends Session<LoopState> {
  private calls = 0;

  protected async begin({ saved, needsPlan }: Opened): Promise<LoopState> {
    const state = saved ? afterResume(saved as LoopState) : initialState(needsPlan);
    this.see({ iterations: state.iterations, costUsd: state.costUsd });
    return state;
  }

  /** Takes in signals, between steps. */
  async takeMessages(): Promise<void> {
    if (this.inbox.resume) await this.refresh('continued');
    this.state = afterMessages(this.state, this.inbox);
    this.inbox = { ...this.inbox, notes: [], escalation: null };
    this.clock();
  }

  nextStep(): void {
    this.state = { ...this.state, serial: this.state.serial + 1 };
    this.calls = 0;
  }

  spend({ costUsd, sharedCostUsd }: Spending): void {
    this.state = { ...this.state, costUsd, sharedCostUsd };
    this.see({ costUsd });
  }

  private get halt(): Halt | null {
    if (this.inbox.stop === 'now') return { why: 'stopped on request', counts: false };
    return this.timeLeftMs <= 0 ? { why: 'the run is out of time', counts: false } : null;
  }

  /** Sleeps on a durable timer. A stop, a `resume` or the duration cap cuts it short. */
  async rest(ms: number, why: string): Promise<void> {
    const until = Date.now() + ms;
    const before = this.status.reason;
    this.show({ state: 'waiting', reason: `${why}, until ${new Date(until).toISOString()}` });
    await this.do(why).announce(this.step, { type: 'waiting', why, until });
    const woken = (): boolean => Boolean(this.inbox.stop || this.inbox.resume);
    await this.until(woken, Math.min(until - Date.now(), this.timeLeftMs), why);
    if (this.inbox.resume) {
      this.state = { ...this.state, limitedUntil: {} };
      await this.refresh('continued');
    }
    this.show({ state: 'running', reason: before });
  }

  /** Calls an agent until it answers, which gives null, or until there is a reason not to go on. */
  async ask(role: Role, call: (order: CallOrder) => Promise<CallOutcome>, strong = false): Promise<Halt | null> {
    const edits = role === 'implement' || role === 'reflect';
    let tally = NO_SETBACKS;
    let limit = 'a usage limit';
    for (let waited = false; ; ) {
      const halt = this.haltBeforeCall(waited);
      if (halt) return halt;
      const seat = seatFor(role, this.state, this.limits, Date.now());
      waited = typeof seat === 'number';
      if (typeof seat === 'number') {
        await this.rest(seat - Date.now(), limit);
        continue;
      }
      const model = strong ? (this.state.strong?.model ?? null) : null;
      const order: CallOrder = { number: ++this.calls, strong, model, fallback: seat === 'fallback' };
      const outcome = await this.supervise(this.step, call(order), edits ? order.number : undefined);
      this.spend(outcome);
      tally = tallied(tally, outcome);
      const reaction = reactTo(outcome, tally, this.limits, Date.now(), Math.random());
      switch (reaction.kind) {
        case 'accept':
          return null;
        case 'give-up':
          this.state = { ...this.state, ending: reaction.ending ?? this.state.ending };
          return reaction.cut;
        case 'retry':
          waited = true;
          await this.rest(reaction.afterMs, `retry ${tally.failures} of the ${role} call, after: ${reaction.why}`);
          break;
        case 'limit':
          limit = `usage limit: ${reaction.why}`;
          this.state = { ...this.state, limitedUntil: { ...this.state.limitedUntil, [seat]: reaction.until } };
          if (seatFor(role, this.state, this.limits, Date.now()) === 'fallback') {
            await this.decide(
              `usage limit: the fallback agent works for ${formatDuration(reaction.until - Date.now())}`,
            );
          }
          break;
        case 'hand-over':
          await this.decide(`rotation: ${reaction.why}; a fresh agent goes on with the task`);
          await this.consult('summarize', (next) => this.do('Write the handoff').summarize(this.step, next));
          break;
      }
    }
  }

  /** Asks for something that the loop can do without, so a call that fails is not retried and ends nothing. */
  async consult(role: Role, call: (order: CallOrder) => Promise<CallOutcome>, strong = false): Promise<Halt | null> {
    const once = async (order: CallOrder): Promise<CallOutcome> => {
      const outcome = await call(order);
      return outcome.kind === 'failed' || outcome.kind === 'fatal' ? { ...outcome, kind: 'answered' } : outcome;
    };
    return this.ask(role, once, strong);
  }

  private haltBeforeCall(waited: boolean): Halt | null {
    const ending = this.state.ending ?? costCap(this.state.sharedCostUsd, this.limits);
    if (ending) return { why: ending.reason, counts: false };
    // A plain `stop` lets the iteration in hand finish, but does not sit out a wait for it.
    return this.halt ?? (waited && this.inbox.stop ? { why: 'stopped on request', counts: false } : null);
  }

  /** Makes a decision visible in the run log, `status` and the Temporal UI. */
  async decide(text: string): Promise<void> {
    this.see({ reason: text });
    await this.do(text).announce(this.step, { type: 'decision', text });
  }
}
