import type { ParsedOutput } from '../../agents/adapter.ts';
import { formatDuration } from '../../core/duration.ts';
import type { CallEnd } from '../../core/outcomes.ts';
import { dollars, oneLine } from '../../core/text.ts';
import type { ProcessResult } from '../../system/process/durable.ts';
import type { Step } from '../step/step.ts';
import type { Call } from './call.ts';

/** The outcome of a call, from how its process ended and what it printed. */
export function callEndOf(
  step: Step,
  call: Call,
  finished: ProcessResult,
  output: ParsedOutput,
  costUsd: number | null,
  stderr: string,
): CallEnd {
  const { agentTimeout, rotateAfter = 0, maxBudgetUsd, maxTotalCostUsd } = step.run.options;
  switch (finished.end) {
    case 'halt':
      return { kind: 'interrupted', why: 'the agent was interrupted' };
    case 'lost':
      return { kind: 'failed', why: 'the agent was killed, and its partial work is kept' };
    case 'flood':
      return { kind: 'failed', why: 'the agent printed more than 2 GiB' };
    case 'rotate':
      return { kind: 'rotated', why: `${formatDuration(rotateAfter)} have passed (--rotate-after)`, changed: false };
    case 'context':
      return { kind: 'rotated', why: `the context holds ${output.context} tokens (--rotate-at)`, changed: false };
    case 'budget':
      return { kind: 'capped', why: `a call passed its cap on cost, at ${dollars(costUsd)}` };
    case 'timeout':
      // An agent that gives its final message and then hangs has still answered.
      if (!output.finished && output.fault?.kind !== 'limited') {
        return { kind: 'timeout', why: `the agent timed out after ${formatDuration(agentTimeout)} (--agent-timeout)` };
      }
  }
  if (output.fault) return output.fault;
  if (finished.end === 'exited' && finished.exitCode !== 0) {
    return {
      kind: 'failed',
      why: `exit ${finished.exitCode}${call.secret ? '' : `: ${stderr || oneLine(output.message.slice(-400), 400) || 'no output'}`}`,
    };
  }
  if (maxBudgetUsd && (costUsd ?? 0) > maxBudgetUsd) {
    return {
      kind: 'capped',
      why: `a call cost ${dollars(costUsd)}, above the cap of ${dollars(maxBudgetUsd)} (--max-budget-usd)`,
    };
  }
  const uncounted = costUsd === null && (maxBudgetUsd || maxTotalCostUsd);
  if (uncounted) step.run.warn(`a ${call.role} call reported no cost, so the cost cap does not count it`);
  if (uncounted && call.role === 'implement' && step.run.spending.sharedCostUsd === null) {
    return {
      kind: 'fatal',
      why: 'the agent reported no cost, so the cost cap cannot be enforced. Have it print {"result": "…", "total_cost_usd": 0.1}, price its model in prices.yml, or start a run without the cap.',
    };
  }
  const whyUnusable = call.whyUnusable?.(output.message);
  return whyUnusable ? { kind: 'failed', why: whyUnusable } : { kind: 'answered' };
}
