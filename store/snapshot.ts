import { join } from 'node:path';
import { z } from 'zod';
import type { Task } from '../core/tasks/task.ts';
import { RUN_FORMAT, readWithBackup, writeWithBackup } from '../system/disk/json.ts';
import { attemptSchema } from './attempt.ts';
import { candidateSchema } from './candidate.ts';
import type { RunDefinition } from './definition.ts';
import { runDirectory } from './home.ts';
import { metricSchema } from './metric.ts';
import { readOldFacts, snapshotFrom } from './migration/convert.ts';
import { buildStateSchema, loopStateSchema, taskSchema } from './schemas.ts';
import {
  amendedSchema,
  checksSchema,
  followingSchema,
  heardSchema,
  judgingSchema,
  lineSchema,
  memorySchema,
  planningSchema,
  pullRequestSchema,
  trackerSchema,
} from './snapshot-sections.ts';
import { taskStateSchema } from './task-state.ts';

/**
 * What a loop knows that is too large or too private for its history. A phase changes a copy, which is stored together
 * with the activity's result, so a repeated activity either finds both or neither.
 */
export const snapshotSchema = z.object({
  /** The workflow's state at the start of the latest iteration, or at its ending. `resume` starts from it. */
  workflow: z.union([loopStateSchema, buildStateSchema]).nullable().default(null),
  /** The results of this step's activities, by cache key. They go back to the workflow unread. */
  results: z.record(z.string(), z.unknown()).default(() => ({})),
  line: lineSchema,
  tasks: z.record(z.string(), taskStateSchema).default(() => ({})),
  /** Tasks that are in no plan file. */
  added: z.array(taskSchema).default(() => []),
  /** The key of the task in hand. */
  current: z.string().nullable().default(null),
  attempt: attemptSchema.nullable().default(null),
  /** What the work checkout was left with at the last ending, for `ralph open`: a task's key, and a candidate. */
  paused: z
    .object({ task: z.string().nullable(), candidate: candidateSchema, at: z.number(), isTakenUp: z.boolean() })
    .nullable()
    .default(null),
  /** The ignored files that agents have written, each with whether its task asked for it. */
  outputs: z.record(z.string(), z.boolean()).default(() => ({})),
  checks: checksSchema.prefault({}),
  planning: planningSchema.prefault({}),
  memory: memorySchema.prefault({}),
  heard: heardSchema.prefault({}),
  judging: judgingSchema.prefault({}),
  /** Null without `--metric`, and before the start is measured. */
  metric: metricSchema.nullable().default(null),
  tracker: trackerSchema.prefault({}),
  /** The branch of the latest pull request of a task. */
  lastPullRequest: z.string().nullable().default(null),
  pullRequest: pullRequestSchema.nullable().default(null),
  following: followingSchema.nullable().default(null),
  amended: amendedSchema.nullable().default(null),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

export function blankSnapshot(start: string, added: readonly Task[] = []): Snapshot {
  return snapshotSchema.parse({ line: { tip: start, landed: start }, added });
}

export function loadSnapshot(home: string, { key, start, job }: RunDefinition): Snapshot {
  const stored = readWithBackup(snapshotFile(home, key), snapshotSchema);
  if (stored) return stored;
  const old = readOldFacts(runDirectory(home, key));
  return (old && snapshotSchema.safeParse(snapshotFrom(old, start.sha)).data) || blankSnapshot(start.sha, job.tasks);
}

export function writeSnapshot(home: string, { key }: Pick<RunDefinition, 'key'>, snapshot: Snapshot): void {
  writeWithBackup(snapshotFile(home, key), snapshot, RUN_FORMAT);
}

export function snapshotFile(home: string, key: string): string {
  return join(runDirectory(home, key), 'snapshot.json');
}
