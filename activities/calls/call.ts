import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Access, ParsedOutput, Permissions } from '../../agents/adapter.ts';
import { type Agent, agentFor } from '../../agents/index.ts';
import { OutputMonitor } from '../../agents/monitor.ts';
import { estimate, type Price, priceOf } from '../../agents/prices.ts';
import type { LedgerEntry } from '../../core/events.ts';
import type { Options } from '../../core/options.ts';
import type { CallEnd, CallOptions, Role } from '../../core/outcomes.ts';
import { costCap } from '../../core/policy.ts';
import { oneLine } from '../../core/text.ts';
import { callEndSchema, ledgerEntrySchema } from '../../store/schemas.ts';
import { readTail } from '../../system/disk/files.ts';
import { FORMAT_VERSION } from '../../system/disk/json.ts';
import { flushToDisk } from '../../system/disk/write.ts';
import { type EndCause, runDurably, wasLaunched } from '../../system/process/durable.ts';
import { trimOutput } from '../../system/process/output.ts';
import { redact } from '../../system/secrets.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { callEndOf } from './ending.ts';
import { budgetOf, launchOf } from './launch.ts';

const DEFAULT_WINDOW = 200_000;
const SMALL_WINDOW = 100_000;
/** How long an agent past its token budget is given to finish by itself. */
const FINISH_GRACE_MS = 1000;
const PRIORITIES = { high: 1, normal: 0, low: -1 };

export interface Call {
  role: Role;
  order: CallOptions;
  access: Access;
  /** The id of the task in hand. */
  taskId: string | null;
  /** The context window that an earlier call reported. */
  knownWindow: number | null;
  /** Without any, it may run no command. */
  permissions?: Permissions;
  prompt(): string | Promise<string>;
  /** The call is about a holdout scenario, so nothing of it goes into the workspace's logs. */
  secret?: boolean;
  /** Says why a final message cannot be used, as when it lacks the verdict. Null if it can. */
  whyUnusable?(message: string): string | null;
}

const answerSchema = z.object({
  end: callEndSchema,
  message: z.string(),
  denied: z.array(z.string()),
  /** The context window that the agent reported. */
  window: z.number().nullable(),
});
export type Answer = z.infer<typeof answerSchema>;

const unanswered = (end: CallEnd): Answer => ({ end, message: '', denied: [], window: null });

export function callName({ order, role }: Pick<Call, 'order' | 'role'>): string {
  return `${order.number}-${role}`;
}

/** The name of one launch of a call. A call is launched again only if its process was lost in a crash. */
export function launchName(call: Call, launch: number): string {
  return `${callName(call)}.${launch}`;
}

/**
 * Launches an agent, or finds the process that an earlier worker launched. `prepare` runs right before a new launch,
 * and prevents it by giving a reason.
 */
export async function callAgent(
  step: Step,
  workspace: Workspace,
  call: Call,
  name: string,
  prepare: () => Promise<string | null>,
): Promise<Answer & { lost?: boolean }> {
  const { run } = step;
  const agent = agentFor(run.options, call.role, call.order);
  const request = {
    priority: PRIORITIES[run.options.priority],
    givesUp: (): boolean => run.isAbandoned || (!wasLaunched(step.path(name)) && step.isInterrupted()),
    onWait: (): void => step.logDecision(`${name}/queued`, 'waiting for a free agent slot'),
  };
  const answer = await step.slots(request, async () => {
    if (!wasLaunched(step.path(name))) {
      const capped = costCap(run.spending.sharedCostUsd, run.options);
      if (capped) return unanswered({ kind: 'capped', why: capped.reason });
      const obstacle = await prepare();
      if (request.givesUp()) return null;
      if (obstacle) return unanswered({ kind: 'fatal', why: obstacle });
    }
    return launchAndWait(step, workspace, call, agent, name);
  });
  run.throwIfAbandoned();
  return answer ?? unanswered({ kind: 'interrupted', why: 'interrupted' });
}

async function launchAndWait(
  step: Step,
  workspace: Workspace,
  call: Call,
  agent: Agent,
  name: string,
): Promise<Answer & { lost: boolean }> {
  const { run } = step;
  const directory = step.path(name);
  const prompt = wasLaunched(directory) ? '' : await call.prompt();
  const log = (suffix: string, text: string): unknown =>
    call.secret || step.writeLog(`${name.replace(/\.1$/, '')}.${suffix}`, text);
  const monitor = new OutputMonitor(agent.adapter, directory, (key, text) => {
    if (!call.secret)
      step.emit(`${name}/${key}`, { type: 'activity', text: text.replaceAll(`${workspace.workdir}/`, '') });
  });
  const { output } = monitor;
  const price = pricing(step, agent, output);
  step.emit(`${name}/start`, { type: 'calling', role: call.role, agent: agent.adapter.name, model: agent.model });
  if (prompt) log('prompt.txt', prompt);
  let fullSince: number | null = null;
  const finished = await runDurably(directory, () => launchOf(step, workspace, call, agent, { prompt, directory }), {
    timeoutMs: run.options.agentTimeout,
    async poll(awakeMs): Promise<EndCause | null> {
      run.throwIfAbandoned();
      await monitor.catchUp(8);
      if (step.isInterrupted()) return 'halt';
      if (output.finished) return null;
      if (step.isInterrupted(call.order.number)) return 'rotate';
      if ((output.costUsd ?? 0) > (budgetOf(step) ?? Number.POSITIVE_INFINITY)) return 'budget';
      const edits = call.role === 'implement' || call.role === 'reflect';
      if (edits && output.context > 0 && output.context >= tokenBudget(run.options, call, output, price()))
        fullSince ??= awakeMs;
      return fullSince !== null && awakeMs - fullSince >= FINISH_GRACE_MS ? 'context' : null;
    },
  });
  const { answer, entry } = await step.once(
    `${name}.result`,
    z.object({ entry: ledgerEntrySchema, answer: answerSchema }),
    async () => {
      // The call has been paid for, so a power cut must not make it look lost.
      for (const file of ['pid', 'exit', 'cause', 'stdout', '.']) flushToDisk(join(directory, file));
      await monitor.readToEnd(finished.exitCode);
      output.message = redact(output.message);
      output.denied = output.denied.map(redact);
      if (output.fault) output.fault.why = redact(output.fault.why);
      const rates = output.costUsd === null && output.tokens ? price() : null;
      const costUsd = rates && output.tokens ? estimate(output.tokens, rates) : output.costUsd;
      const end = callEndOf(
        step,
        call,
        finished,
        output,
        costUsd,
        oneLine(redact(readTail(join(directory, 'stderr'), 4000)).slice(-400), 400),
      );
      const entry: LedgerEntry = {
        version: FORMAT_VERSION,
        id: `${run.definition.key}/${step.serial}/${name}`,
        time: new Date(statSync(join(directory, 'pid')).mtimeMs).toISOString(),
        run: run.definition.key,
        component: run.definition.child?.component ?? null,
        iteration: step.iteration,
        task: call.taskId,
        role: call.role,
        agent: agent.adapter.name,
        model: output.model ?? agent.model,
        outcome: end.kind,
        exitCode: finished.exitCode,
        durationMs: finished.durationMs,
        tokens: output.tokens,
        costUsd,
        estimated: rates !== null,
      };
      return {
        entry,
        answer: { end, message: output.message, denied: output.denied.slice(0, 10), window: output.contextWindow },
      };
    },
  );
  const why = 'why' in answer.end && !call.secret ? answer.end.why : '';
  step.emit(name, { type: 'called', call: entry, why });
  log('log', `${trimOutput(join(directory, 'stdout'))}${trimOutput(join(directory, 'stderr'))}`);
  return { ...answer, lost: finished.end === 'lost' };
}

function pricing({ run }: Step, agent: Agent, output: ParsedOutput): () => Price | null {
  const known = new Map<string | null, Price | null>();
  return () => {
    const model = output.model ?? agent.model;
    if (!known.has(model)) known.set(model, priceOf(run.home, model) ?? priceOf(run.home, agent.model));
    return known.get(model) ?? null;
  };
}

function tokenBudget(options: Options, call: Call, output: ParsedOutput, price: Price | null): number {
  const window =
    options.contextWindow ?? output.contextWindow ?? call.knownWindow ?? price?.contextWindow ?? DEFAULT_WINDOW;
  return window * (options.rotateAt ?? (window < SMALL_WINDOW ? 0.35 : 0.5));
}
