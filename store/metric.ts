import { z } from 'zod';
import { EVIDENCE } from '../core/tasks/evidence.ts';
import type { Goal, MetricStatus } from '../core/tasks/metric.ts';
import { figure } from '../core/tasks/metric.ts';
import { rulesFor } from '../core/tasks/origins.ts';
import type { RunDefinition } from './definition.ts';

/** What a run knows of its number. */
export const metricSchema = z.object({
  command: z.string(),
  start: z.number(),
  best: z.number(),
  /** The tree that `best` was measured on. */
  tree: z.string(),
  /** The same tree has given different numbers. */
  isNoisy: z.boolean(),
  history: z.array(z.object({ iteration: z.number(), value: z.number(), kept: z.boolean() })),
  /** A line for each of the latest attempts, for the prompt. */
  tried: z.array(z.string()),
  /** The attempts that were judged and thrown away since the last that was kept. */
  misses: z.number(),
  lastKept: z.object({ commit: z.string().nullable(), evidence: z.enum(EVIDENCE).nullable() }).nullable(),
});
export type Metric = z.infer<typeof metricSchema>;

/** How one attempt compares with the best so far. */
export const measuredSchema = z.object({
  value: z.number(),
  /** As it was measured beside this. */
  best: z.number(),
  /** How many measurements of each there were, if the number is noisy. */
  pairs: z.number().nullable(),
  isGain: z.boolean(),
});
export type Measured = z.infer<typeof measuredSchema>;

export function goalOf({ job, options }: Pick<RunDefinition, 'job' | 'options'>): Goal | null {
  if (!options.metric || !job.tasks.some((task) => rulesFor(task).measured)) return null;
  return { command: options.metric, sign: options.maximize ? 1 : -1, target: options.target ?? null };
}

export function metricStatus({ options }: RunDefinition, metric: Metric | null = null): MetricStatus | null {
  return metric && { start: metric.start, best: metric.best, target: options.target ?? null, history: metric.history };
}

export function describeMeasured({ value, best, pairs }: Measured): string {
  return `${figure(value)} against ${figure(best)}${pairs ? `, the medians of ${pairs} measurements each` : ''}`;
}
