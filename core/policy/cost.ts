import type { Options } from '../options/options.ts';
import type { LedgerEntry } from '../status/events.ts';

const MINUTE_MS = 60_000;
/** About what a leading model costs while it works without a pause. */
const CAUTIOUS_USD_A_MINUTE = 0.5;

/**
 * A cautious cost for a call that was cut short and left neither a cost nor tokens. It is as much as the agent's dearest
 * answered call, for each time that it began to last as long, and a minute at least. Without such a call it is a fixed
 * rate where there is a cap to hold, and otherwise unknown.
 */
export function chargeByTime(
  durationMs: number,
  earlier: readonly Pick<LedgerEntry, 'outcome' | 'costUsd' | 'durationMs'>[],
  { maxBudgetUsd, maxTotalCostUsd }: Pick<Options, 'maxBudgetUsd' | 'maxTotalCostUsd'>,
): number | null {
  const [dearest] = earlier
    .filter(({ outcome, costUsd }) => outcome === 'answered' && costUsd !== null)
    .sort((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0));
  if (!dearest && !maxBudgetUsd && !maxTotalCostUsd) return null;
  const periods = Math.max(1, Math.ceil(durationMs / Math.max(dearest?.durationMs ?? 0, MINUTE_MS)));
  const cost = Math.round(periods * (dearest?.costUsd ?? CAUTIOUS_USD_A_MINUTE) * 1e6) / 1e6;
  return Math.min(cost, maxBudgetUsd ?? cost);
}

/** What a call is taken to need until one of its kind has shown what it costs. */
const UNKNOWN_CALL_USD = 5;

/**
 * The least budget with which a call is worth starting beside others: twice the dearest call so far. A cheap review or
 * a call that failed at once does not show what implementing costs.
 */
export function usefulBudget(
  { role, agent }: Pick<LedgerEntry, 'role' | 'agent'>,
  earlier: readonly Pick<LedgerEntry, 'role' | 'agent' | 'outcome' | 'costUsd'>[],
): number {
  const own = earlier.filter((call) => call.agent === agent && call.costUsd !== null);
  const isKnown = own.some((call) => call.outcome === 'answered' && [role, 'implement'].includes(call.role));
  return own.reduce((most, { costUsd }) => Math.max(most, 2 * (costUsd ?? 0)), isKnown ? 0 : UNKNOWN_CALL_USD);
}

export interface BudgetRequest {
  /** The run's cap, less what its ended calls have cost. */
  left: number;
  /** What the calls under way may still take of that. */
  reserved: number;
  /** How many calls may run at once. */
  width: number;
  useful: number;
  /** The cap on one call. */
  most: number;
}

/** A call's share of what is left of the run's cap, or null if it is to wait for the calls under way. */
export function shareOfCap({ left, reserved, width, useful, most }: BudgetRequest): number | null {
  const free = left - reserved;
  const least = Math.min(useful, most, left);
  if (free <= 0 || free < least) return null;
  const fair = Math.max(least, left / width);
  // A rest with which no other call could start goes to this one.
  return Math.min(most, free - fair < least ? free : fair);
}
