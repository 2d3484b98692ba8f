import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { OpenedRun } from '../../core/input.ts';
import { parseRemote } from '../../core/option-sources.ts';
import { childOptions, mergeOptions } from '../../core/options.ts';
import type { Limits } from '../../core/state.ts';
import { resolveOptions } from '../../project/config.ts';
import { type RunDefinition, readDefinition, writeDefinition } from '../../store/definition.ts';
import { writeFacts } from '../../store/facts.ts';
import { backlogOf, tasksToShow } from '../../store/tasks.ts';
import { expireFailedCommands } from '../checks/command.ts';
import { clearStopFile } from '../records/stop-file.ts';
import type { Run } from '../step/run.ts';
import { stepDirectory } from '../step/step.ts';
import type { PhaseContext } from './context.ts';

const DEFAULT_PARALLEL = 3;

/**
 * Tells a workflow its limits and tasks. `started` is a first start or a resume after an ending, and `continued` is a
 * run that goes on as it was. `caps` are the options that came with a `resume` signal.
 */
export function open(
  context: PhaseContext,
  occasion: 'started' | 'continued',
  caps: object,
  key: string,
): Omit<OpenedRun, 'searchAttributes'> {
  const { run, step, facts } = context;
  refreshOptions(run, caps);
  const { definition, options } = run;
  if (occasion === 'started') {
    const resumed = facts.state !== null;
    clearStopFile(run, resumed);
    // A build whose history was lost numbers its steps again, and must not find what the old ones cached.
    if (definition.job.build) rmSync(join(run.directory, 'steps'), { recursive: true, force: true });
    else if (facts.state) expireFailedCommands(stepDirectory(run.directory, facts.state.serial));
    facts.blocked = {};
    writeFacts(run.home, definition, facts);
    step.emit(key, { type: 'started', resumed });
  }
  const { maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay } =
    options;
  const limits: Limits = {
    ...{ maxIterations, maxFailures, maxNoProgress, maxTotalCostUsd, maxDuration, rotateAfter, sleep, retryDelay },
    hasStrongModel: Boolean(options.strongModel),
    hasFallback: Boolean(options.fallbackAgent),
    hasReviewAgent: Boolean(options.reviewAgent && options.reviewAgent !== options.agent),
    canReplan: !definition.child && definition.files.plan !== null && !/\.jsonc?$/i.test(definition.files.plan),
  };
  return {
    name: definition.child?.component ?? definition.name,
    limits,
    parallel: options.parallel ?? DEFAULT_PARALLEL,
    isComponent: definition.child !== null,
    needsPlan: definition.job.request !== null,
    saved: occasion === 'started' ? facts.state : null,
    // A plan that cannot be read is for Analyze to escalate.
    ...backlogOf(tasksToShow(run, facts) ?? [], step.shape),
  };
}

function refreshOptions(run: Run, caps: object): void {
  const definition = readDefinition(run.home, run.definition.key);
  if (definition.child) {
    const build = readDefinition(run.home, definition.child.build);
    Object.assign(definition, { given: build.given, options: childOptions(build.options) });
  }
  if (Object.keys(caps).length > 0) applyCaps(run, definition, caps);
  run.redefine(definition);
}

function applyCaps(run: Run, definition: RunDefinition, caps: object): void {
  try {
    definition.given = mergeOptions(definition.given, parseRemote(caps));
    const options = resolveOptions(definition.origin, definition.given);
    definition.options = definition.child ? childOptions(options) : options;
    writeDefinition(run.home, definition);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    run.warn(`the options of a resume signal were ignored: ${messageOf(error)}`);
  }
}
