import { defineSearchAttributeKey } from '@temporalio/common';
import { upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import type { RunStatus } from '../core/status/status.ts';
import { oneLine } from '../core/text.ts';

const STATE = defineSearchAttributeKey('RalphState', 'KEYWORD');
const TASK = defineSearchAttributeKey('RalphTask', 'KEYWORD');
const COST = defineSearchAttributeKey('RalphCostUsd', 'DOUBLE');

/** Writes the memo, and the search attributes. `taskLabel` is null on a cluster that does not know those. */
export function publishVisibility(status: RunStatus, taskLabel: string | null): void {
  const { tasks: _tasks, components: _components, ...brief } = status;
  upsertMemo({ status: brief });
  if (taskLabel === null) return;
  upsertSearchAttributes([
    { key: STATE, value: brief.state },
    { key: TASK, value: oneLine(taskLabel, 100) || null },
    { key: COST, value: brief.costUsd },
  ]);
}
