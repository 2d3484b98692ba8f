import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Opened } from '../../core/input.ts';
import { parseRemote } from '../../core/option-sources.ts';
import { childOptions, mergeOptions } from '../../core/options.ts';
import type { Limits } from '../../core/state.ts';
import { resolveOptions } from '../../project/config.ts';
import { readRecord, writeRecord } from '../../store/definition.ts';
import { backlogOf, shownTasks } from '../../store/tasks.ts';
import { clearStopFile } from '../records/stop-file.ts';
import type { Run } from '../step/run.ts';
import type { Stage } from '../step/step.ts';

const DEFAULT_PARALLEL = 3;

/**
 * Tells a workflow its limits and tasks. `started` is a first start or a resume after an ending, and `continued` is a
 * run that goes on as it was. `caps` are the options that came with a `resume` signal.
 */
export function open(
  stage: Stage,
  occasion: 'started' | 'continued',
  caps: object,
  key: string,
): Omit<Opened, 'searchAttributes'> {
  const { run, facts } = stage;
  refreshOptions(run, caps);
  const { record, options } = run;
  if (occasion === 'started') {
    const resumed = facts.state !== null;
    clearStopFile(run, resumed);
    // A build whose history was lost numbers its steps again, and must not find what the old ones noted.
    if (record.job.build) rmSync(join(run.directory, 'steps'), { recursive: true, force: true });
    facts.blocked = {};
    run.storeFacts(facts);
    stage.emit(key, { type: 'started', resumed });
  }
  const { maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay } =
    options;
  const limits: Limits = {
    ...{ maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay },
    hasStrongModel: Boolean(options.strongModel),
    hasFallback: Boolean(options.fallbackAgent),
    hasReviewAgent: Boolean(options.reviewAgent && options.reviewAgent !== options.agent),
    canReplan: !record.child && record.files.plan !== null && !/\.jsonc?$/i.test(record.files.plan),
  };
  return {
    name: record.child?.component ?? record.name,
    limits,
    parallel: options.parallel ?? DEFAULT_PARALLEL,
    isComponent: record.child !== null,
    needsPlan: record.job.request !== null,
    saved: occasion === 'started' ? facts.state : null,
    // A plan that cannot be read is for Analyze to escalate.
    ...backlogOf(shownTasks(run, facts) ?? [], stage.step.shape),
  };
}

function refreshOptions(run: Run, caps: object): void {
  const record = readRecord(run.home, run.record.key);
  run.record = record;
  if (record.child) {
    const build = readRecord(run.home, record.child.build);
    Object.assign(record, { given: build.given, options: childOptions(build.options) });
  }
  if (Object.keys(caps).length === 0) return;
  try {
    record.given = mergeOptions(record.given, parseRemote(caps));
    const options = resolveOptions(record.origin, record.given);
    record.options = record.child ? childOptions(options) : options;
    writeRecord(run.home, record);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    run.warn(`the options of a resume signal were ignored: ${messageOf(error)}`);
  }
}
