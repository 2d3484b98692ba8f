import { formatDuration } from '../core/duration.ts';
import { afterMessages, afterResume, costCap, withAnotherAttempt } from '../core/policy/policy.ts';
import {
  chooseAgent,
  countSetback,
  LONG_OUTAGE_MS,
  NO_SETBACKS,
  outageBecameLong,
  reactTo,
} from '../core/policy/retries.ts';
import type { AgentChoice } from '../core/policy/state.ts';
import { initialState, type LoopState, type PendingStep } from '../core/policy/state.ts';
import type { CallOptions, CallOutcome, Interruption, Role, Spending, StepRef } from '../core/status/outcomes.ts';
import type { Ending } from '../core/status/status.ts';
import type { OpenedRun } from '../core/temporal/input.ts';
import { Session } from './session.ts';
import { awaitInterruptibly, waitUntil } from './waiting.ts';

type CallInterruption = Omit<Interruption, 'workDone'>;

/** Whoever makes calls within a step: the loop itself, or one of several candidates. */
export interface Caller {
  step: StepRef;
  calls: number;
  /** A call has met what ends a run. */
  end(ending: Ending): void;
  /** Gives false if the answer is no longer needed. */
  wait(ms: number, why: string): Promise<boolean>;
}

/**
 * The workflow side of a loop: it makes agent calls, with their retries, waits and rotations, and keeps each step
 * interruptible.
 */
export class LoopSession extends Session<LoopState> {
  private caller: Caller | null = null;

  protected async begin(opened: OpenedRun): Promise<LoopState> {
    const state = opened.saved ? afterResume(opened.saved as LoopState) : initialState(firstSteps(opened));
    this.setStatus({ iterations: state.iterations, costUsd: state.costUsd });
    return state;
  }

  /** Applies the signals that have arrived. It is called between steps. */
  async applyMessages(): Promise<void> {
    await this.mailbox.emptied();
    if (this.inbox.resume) await this.reloadLimits('continued');
    this.state = afterMessages(this.state, this.inbox);
    this.state = withAnotherAttempt(this.state) ?? this.state;
    this.inbox = { ...this.inbox, hasNote: false, escalation: null };
    this.updateElapsed();
  }

  nextStep(): void {
    this.state = { ...this.state, serial: this.state.serial + 1 };
    this.caller = null;
  }

  private get ownCaller(): Caller {
    this.caller ??= {
      step: this.step,
      calls: 0,
      end: (ending) => {
        this.state = { ...this.state, ending };
      },
      wait: (ms, why) => this.pause(ms, why).then(() => true),
    };
    return this.caller;
  }

  setSpending({ costUsd, sharedCostUsd }: Spending): void {
    this.state = { ...this.state, costUsd, sharedCostUsd };
    this.setStatus({ costUsd });
  }

  private get reasonToInterrupt(): CallInterruption | null {
    if (this.inbox.stop === 'now') return { why: 'stopped on request', counts: false };
    return this.timeLeftMs <= 0 ? { why: 'the run is out of time', counts: false } : null;
  }

  /** Sleeps on a durable timer. A stop, a `resume` or the duration cap cuts it short. */
  async pause(ms: number, why: string, isNeedless = (): boolean => false): Promise<void> {
    const until = Date.now() + ms;
    const before = this.status.reason;
    this.publishStatus({ state: 'waiting', reason: `${why}, until ${new Date(until).toISOString()}` });
    await this.activities(why).announce(this.step, { type: 'waiting', why, until });
    const woken = (): boolean => Boolean(this.inbox.stop || this.inbox.resume) || isNeedless();
    await waitUntil(woken, Math.min(until - Date.now(), this.timeLeftMs), why);
    if (this.inbox.resume) {
      this.state = { ...this.state, limitedUntil: {} };
      await this.reloadLimits('continued');
    }
    this.publishStatus({ state: 'running', reason: before });
  }

  /** Calls an agent until it answers, which gives null, or until there is a reason not to go on. */
  async callUntilAnswered(
    role: Role,
    call: (order: CallOptions) => Promise<CallOutcome>,
    strong = false,
    caller = this.ownCaller,
  ): Promise<CallInterruption | null> {
    const { step } = caller;
    const { candidate } = step;
    const edits = role === 'implement' || role === 'reflect';
    let setbacks = NO_SETBACKS;
    let limit = 'a usage limit';
    for (let waited = false; ; ) {
      await this.mailbox.emptied();
      const interruption = this.reasonNotToCall(waited);
      if (interruption) return interruption;
      const choose = (): AgentChoice | number => chooseAgent(role, this.state, this.limits, Date.now(), candidate);
      const agent = choose();
      waited = typeof agent === 'number';
      if (typeof agent === 'number') {
        if (await caller.wait(agent - Date.now(), limit)) continue;
        return { why: limit, counts: false };
      }
      const model = strong ? (this.state.strong?.model ?? null) : null;
      const order: CallOptions = { number: ++caller.calls, strong, model, fallback: agent === 'fallback', candidate };
      const outcome = await awaitInterruptibly(this, step, call(order), edits ? order.number : undefined);
      this.setSpending(outcome);
      const before = setbacks;
      setbacks = countSetback(setbacks, outcome, Date.now());
      if (outcome.kind === 'outage' && outageBecameLong(before, setbacks)) await this.tellOfOutage(outcome.why);
      const reaction = reactTo(outcome, setbacks, this.limits, Date.now(), Math.random());
      switch (reaction.kind) {
        case 'accept':
          return null;
        case 'give-up':
          if (reaction.ending) caller.end(reaction.ending);
          return reaction.interruption;
        case 'retry':
          waited = true;
          if (
            await caller.wait(
              reaction.afterMs,
              `retry ${setbacks.failures} of the ${role} call, after: ${reaction.why}`,
            )
          )
            break;
          return { why: reaction.why, counts: false };
        case 'limit':
          limit = `${reaction.cause}: ${reaction.why}`;
          this.state = { ...this.state, limitedUntil: { ...this.state.limitedUntil, [agent]: reaction.until } };
          if (choose() === 'fallback') {
            await this.logDecision(
              `${reaction.cause}: the fallback agent works for ${formatDuration(reaction.until - Date.now())}`,
            );
          }
          break;
        case 'hand-over':
          await this.logDecision(`rotation: ${reaction.why}; a fresh agent goes on with the task`);
          await this.callOptionally(
            'summarize',
            (next) => this.activities('Write the handoff').summarize(step, next),
            false,
            caller,
          );
          break;
      }
    }
  }

  /**
   * Makes a call that the loop can do without, such as a diagnosis. If it fails, it is not retried and does not end
   * the run.
   */
  async callOptionally(
    role: Role,
    call: (order: CallOptions) => Promise<CallOutcome>,
    strong = false,
    caller = this.ownCaller,
  ): Promise<CallInterruption | null> {
    const once = async (order: CallOptions): Promise<CallOutcome> => {
      const outcome = await call(order);
      return outcome.kind === 'failed' || outcome.kind === 'fatal' ? { ...outcome, kind: 'answered' } : outcome;
    };
    return this.callUntilAnswered(role, once, strong, caller);
  }

  private async tellOfOutage(why: string): Promise<void> {
    const reason = `outage: the agent's provider has been failing for ${formatDuration(LONG_OUTAGE_MS)}, and the run goes on waiting for it (${why})`;
    const { tasks: _tasks, ...brief } = this.status;
    await this.activities('Tell of the outage').alert(this.step, { ...brief, state: 'waiting', reason });
  }

  private reasonNotToCall(waited: boolean): CallInterruption | null {
    const ending = this.state.ending ?? costCap(this.state.sharedCostUsd, this.limits);
    if (ending) return { why: ending.reason, counts: false };
    // A plain `stop` lets the iteration in hand finish, but not after a wait for a retry or a usage limit.
    return this.reasonToInterrupt ?? (waited && this.inbox.stop ? { why: 'stopped on request', counts: false } : null);
  }

  /** Makes a decision visible in the run log, `status` and the Temporal UI. */
  async logDecision(text: string): Promise<void> {
    this.setStatus({ reason: text });
    await this.activities(text).announce(this.step, { type: 'decision', text });
  }
}

function firstSteps({ needsPlan, onlyReviews }: OpenedRun): PendingStep[] {
  if (onlyReviews) return [{ kind: 'review' }];
  if (!needsPlan) return [{ kind: 'baseline' }];
  // The planner's is the first paid call. The second baseline reuses the first one's results, and looks at the plan.
  return [{ kind: 'baseline' }, { kind: 'plan', why: null }, { kind: 'baseline' }];
}
