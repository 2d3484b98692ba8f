import type { Agent } from '../../agents/index.ts';
import type { OutputMonitor } from '../../agents/monitor.ts';
import type { Options } from '../../core/options/options.ts';
import type { EndCause, ProcessWatch } from '../../system/process/durable.ts';
import type { Step } from '../step/step.ts';
import type { Call } from './call.ts';
import type { CallMeter } from './meter.ts';
import { type Share, sharesOf } from './shares.ts';

const SMALL_WINDOW = 100_000;
/** How long an agent past its share of the context window is given to finish by itself. */
const FINISH_GRACE_MS = 1000;
/** The request that passed a cap may have brought the final message, which the CLI prints a moment later. */
const BUDGET_GRACE_MS = 200;
/** How long an agent is given to exit once its answer is in. */
const EXIT_GRACE_MS = 3000;
/** A CLI's own retries keep its context, so they are given this long. Then the workflow does the waiting. */
export const RETRYING_MS = 5 * 60_000;

/** How long a call may print nothing. An agent is silent while it runs a check, and a custom one may be so throughout. */
export function idleLimitOf({ idleTimeout, checkTimeout }: Options, { adapter }: Agent): number {
  return idleTimeout ?? (adapter.name === 'custom' ? Number.POSITIVE_INFINITY : checkTimeout + 60_000);
}

/** Decides, a few times a second, whether a running call is to be ended. */
export class CallWatch implements ProcessWatch {
  readonly timeoutMs: number;
  private readonly since = new Map<EndCause, number>();
  private bytesPrinted = 0;

  constructor(
    private readonly step: Step,
    private readonly call: Call,
    private readonly agent: Agent,
    private readonly monitor: OutputMonitor,
    private readonly meter: CallMeter,
    private readonly share: Share | null,
  ) {
    this.timeoutMs = step.run.options.agentTimeout;
  }

  async poll(awakeMs: number): Promise<EndCause | null> {
    const { step, call, agent, monitor } = this;
    const { output } = monitor;
    step.run.throwIfAbandoned();
    await monitor.catchUp(8);
    const held = (cause: EndCause, holds: boolean, ms: number): EndCause | null => {
      if (!holds) this.since.delete(cause);
      else if (!this.since.has(cause)) this.since.set(cause, awakeMs);
      return awakeMs - (this.since.get(cause) ?? Number.POSITIVE_INFINITY) >= ms ? cause : null;
    };
    const isSilent = monitor.bytesPrinted === this.bytesPrinted;
    this.bytesPrinted = monitor.bytesPrinted;
    const isOverBudget = this.isOverBudget();
    // An answer that has been paid for is kept, even at a stop.
    const answered = held('answered', output.finished, agent.adapter.exitGraceMs ?? EXIT_GRACE_MS);
    if (output.finished) return step.isInterrupted() ? 'answered' : answered;
    if (step.isInterrupted()) return 'halt';
    // The workflow's timer also counts the time that the call waited for its turn.
    if (step.isInterrupted(call.order.number) && awakeMs >= (step.run.options.rotateAfter ?? 0)) return 'rotate';
    const isRetrying = output.retrying?.kind === 'outage' || output.retrying?.kind === 'limited';
    return (
      held('budget', isOverBudget, BUDGET_GRACE_MS) ??
      held('context', this.isContextFull(), FINISH_GRACE_MS) ??
      held('retrying', isRetrying, RETRYING_MS) ??
      held('idle', isSilent, idleLimitOf(step.run.options, agent))
    );
  }

  /** Whether the call so far has passed its own cap, or with the other calls under way that of the run. */
  private isOverBudget(): boolean {
    const { run } = this.step;
    const { costSoFar } = this.meter;
    const shares = sharesOf(run);
    const isOverTotal = this.share !== null && shares.mustEnd(run, this.share, costSoFar);
    // A CLI that was given the budget keeps to it by its own prices, but knows nothing of the calls beside it.
    if (this.monitor.output.costUsd === null && this.agent.adapter.capsCalls) return isOverTotal && !shares.isCallAlone;
    return isOverTotal || costSoFar > (run.options.maxBudgetUsd ?? Number.POSITIVE_INFINITY);
  }

  private isContextFull(): boolean {
    const { context } = this.monitor.output;
    if (context === 0 || (this.call.role !== 'implement' && this.call.role !== 'reflect')) return false;
    const { window } = this.meter;
    return context >= window * (this.step.run.options.rotateAt ?? (window < SMALL_WINDOW ? 0.35 : 0.5));
  }
}
