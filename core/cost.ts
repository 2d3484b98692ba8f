import type { LedgerEntry } from './events.ts';
import type { Options } from './options.ts';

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
