import type { Fault, ParsedOutput } from '../../agents/adapter.ts';
import type { Agent } from '../../agents/index.ts';
import { formatDuration } from '../../core/duration.ts';
import type { CallEnd } from '../../core/status/outcomes.ts';
import { dollars, oneLine } from '../../core/text.ts';
import { hasDiskFilled } from '../../store/reserve.ts';
import type { ProcessResult } from '../../system/process/durable.ts';
import { redact } from '../../system/secrets.ts';
import type { Step } from '../step/step.ts';
import type { Call } from './call.ts';
import { idleLimitOf, RETRYING_MS } from './watch.ts';

interface EndedCall {
  agent: Agent;
  finished: ProcessResult;
  output: ParsedOutput;
  costUsd: number | null;
  stderr: string;
}

/** The outcome of a call, from how its process ended and what it printed. */
export function callEndOf(step: Step, call: Call, { agent, finished, output, costUsd, stderr }: EndedCall): CallEnd {
  const { options } = step.run;
  const { agentTimeout, rotateAfter = 0, maxBudgetUsd, maxTotalCostUsd } = options;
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
      if (output.finished) break;
      return {
        kind: 'capped',
        why: `a call reached a cap on cost, at ${dollars(costUsd)} (--max-budget-usd or --max-total-cost-usd)`,
      };
    case 'timeout':
    case 'idle':
    case 'retrying': {
      // An agent that gives its final message and then hangs has still answered.
      if (output.finished) break;
      const waitedFor = [output.fault, output.retrying].find(
        (one) => one?.kind === 'limited' || one?.kind === 'outage',
      );
      if (waitedFor) return asCallEnd(waitedFor, finished.end === 'retrying' ? RETRYING_MS : 0);
      const why =
        finished.end === 'idle'
          ? `the agent printed nothing for ${formatDuration(idleLimitOf(options, agent))} (--idle-timeout)`
          : `the agent timed out after ${formatDuration(agentTimeout)} (--agent-timeout)`;
      return { kind: 'timeout', why };
    }
  }
  if (output.fault) return asCallEnd(output.fault, 0);
  // A reviewer has the diff in its prompt, and can do without commands.
  if (output.whyNoCommands && call.access !== 'read' && call.role !== 'review')
    return { kind: 'fatal', why: output.whyNoCommands };
  if (output.whyNoCommands) step.run.warn(output.whyNoCommands);
  // An agent fails when it cannot print its last words, though its work may be whole. The checks will tell, at no cost.
  if (call.access === 'edit' && call.role !== 'review' && hasDiskFilled(step.run.home)) return { kind: 'answered' };
  if (finished.end === 'exited' && finished.exitCode !== 0) {
    for (const words of [stderr, output.message.trimEnd().split('\n').at(-1) ?? '']) {
      const fault = agent.adapter.faultIn?.(words.slice(-400));
      if (fault) return asCallEnd(fault, 0);
    }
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

function asCallEnd(fault: Fault, lastedMs: number): CallEnd {
  const why = redact(fault.why);
  if (fault.kind === 'limited') return { ...fault, why };
  return fault.kind === 'outage' ? { kind: 'outage', why, lastedMs } : { kind: fault.kind, why };
}
