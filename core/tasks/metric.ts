import { plainText } from '../text.ts';

// A goal that is a number: how it is read, and when a gain is more than noise.

export interface Goal {
  command: string;
  /** 1 where more is better, and -1 where less is. */
  sign: number;
  target: number | null;
}

/** `metric` in the status. The history has each attempt that was measured. */
export interface MetricStatus {
  start: number;
  best: number;
  target: number | null;
  history: { iteration: number; value: number; kept: boolean }[];
}

/** One that is a part of a word, as in `p95`, is none. */
const NUMBER =
  /(?<![\p{L}\d_.])-?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?|\b(?:nan|inf|infinity)\b/giu;

export function lastNumberIn(output: string): number | null {
  const value = Number(plainText(output).match(NUMBER)?.at(-1)?.replaceAll(',', ''));
  return Number.isFinite(value) ? value : null;
}

export function isReached({ sign, target }: Goal, value: number): boolean {
  return target !== null && sign * (value - target) >= 0;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

export const MOST_PAIRS = 30;
/** In standard deviations. It is high since it is asked after each pair. */
const SURE = 2.75;
/** A noisy number must also gain this share of itself. */
const LEAST_GAIN = 0.01;

/**
 * Judges measurements that were taken in pairs, by Wilcoxon's signed-rank test. `open` asks for another pair. The longer
 * it has gone on, the more must speak for a gain.
 */
export function judgePairs(sign: number, best: readonly number[], own: readonly number[]): 'gain' | 'none' | 'open' {
  const gains = own.map((value, index) => sign * (value - (best[index] ?? value)));
  const sizes = gains.map(Math.abs).filter(Boolean);
  // Equal sizes share the mean of their ranks.
  const rankOf = (size: number): number =>
    sizes.filter((one) => one < size).length + (sizes.filter((one) => one === size).length + 1) / 2;
  const ranks = gains.map((gain) => Math.sign(gain) * rankOf(Math.abs(gain)));
  const z = ranks.reduce((sum, rank) => sum + rank, 0) / (Math.hypot(...ranks) || 1);
  if (z >= SURE) return median(gains) >= LEAST_GAIN * Math.abs(median(best)) ? 'gain' : 'none';
  return gains.length >= MOST_PAIRS || (gains.length >= 5 && z < (gains.length - 13) / 10) ? 'none' : 'open';
}

export function figure(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
}

/** Such as "95, from 120 (-20.8%). The target is 90". */
export function describeMetric({ start, best, target }: Omit<MetricStatus, 'history'>): string {
  const share =
    start === 0 ? '' : ` (${best > start ? '+' : ''}${((100 * (best - start)) / Math.abs(start)).toFixed(1)}%)`;
  const way = best === start ? '' : `, from ${figure(start)}${share}`;
  return `${figure(best)}${way}${target === null ? '' : `. The target is ${figure(target)}`}`;
}
