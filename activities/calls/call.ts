import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Access, ParsedOutput } from '../../agents/adapter.ts';
import { type Agent, agentFor } from '../../agents/index.ts';
import { OutputMonitor } from '../../agents/monitor.ts';
import { estimate, type Price, priceOf } from '../../agents/prices.ts';
import type { LedgerEntry } from '../../core/events.ts';
import type { CallEnd, CallOptions, Role } from '../../core/outcomes.ts';
import { costCap } from '../../core/policy.ts';
import { oneLine } from '../../core/text.ts';
import { readTail } from '../../system/disk/files.ts';
import { FORMAT_VERSION } from '../../system/disk/json.ts';
import { type EndCause, runDurably, wasLaunched } from '../../system/process/durable.ts';
import { trimOutput } from '../../system/process/output.ts';
import type { Stage } from '../step/step.ts';
import { endOf } from './ending.ts';
import { budgetOf, launchOf } from './launch.ts';

const MAX_LIVES = 4;
const DEFAULT_WINDOW = 200_000;
const SMALL_WINDOW = 100_000;
/** How long an agent past its token budget is given to finish by itself. */
const LAST_WORDS_MS = 1000;
const PRIORITIES = { high: 1, normal: 0, low: -1 };

export interface Call {
  role: Role;
  order: CallOptions;
  access: Access;
  /** Beginnings of the commands that the agent may run. */
  commands: string[];
  prompt(): string | Promise<string>;
  /** It concerns a holdout scenario, so nothing of it goes into the workspace's logs. */
  secret?: boolean;
  /** Says what is wrong with a final message that is no answer. */
  objection?(message: string): string | null;
}

export interface Answer {
  end: CallEnd;
  message: string;
  denied: string[];
}

export function callName({ order, role }: Pick<Call, 'order' | 'role'>): string {
  return `${order.number}-${role}`;
}

/** Makes one agent call, or finds the one that an earlier worker made. Only a call lost in a crash is made again. */
export async function callAgent(stage: Stage, call: Call): Promise<Answer> {
  const { run } = stage;
  const agent = agentFor(run.options, call.role, call.order);
  for (let life = 1; ; life++) {
    const name = `${callName(call)}.${life}`;
    const request = {
      priority: PRIORITIES[run.options.priority],
      givesUp: (): boolean => !wasLaunched(stage.path(name)) && stage.isInterrupted(),
      onWait: (): void => stage.logDecision(`${name}/queued`, 'waiting for a free agent slot'),
    };
    const answer = await stage.slots(request, async (): Promise<Answer | 'lost'> => {
      const capped = wasLaunched(stage.path(name)) ? null : costCap(run.spending.sharedCostUsd, run.options);
      if (capped) return { end: { kind: 'capped', why: capped.reason }, message: '', denied: [] };
      return launchAndWait(stage, call, agent, name, life === MAX_LIVES);
    });
    if (answer !== 'lost')
      return answer ?? { end: { kind: 'interrupted', why: 'interrupted' }, message: '', denied: [] };
  }
}

async function launchAndWait(
  stage: Stage,
  call: Call,
  agent: Agent,
  name: string,
  isLast: boolean,
): Promise<Answer | 'lost'> {
  const { run, facts } = stage;
  const directory = stage.path(name);
  const prompt = wasLaunched(directory) ? '' : await call.prompt();
  const log = (suffix: string, text: string): unknown =>
    call.secret || stage.writeLog(`${name.replace(/\.1$/, '')}.${suffix}`, text);
  const monitor = new OutputMonitor(agent.adapter, directory, (key, text) => {
    if (!call.secret)
      stage.emit(`${name}/${key}`, { type: 'activity', text: text.replaceAll(`${run.definition.workdir}/`, '') });
  });
  const { output } = monitor;
  const price = pricing(stage, agent, output);
  stage.emit(`${name}/start`, { type: 'calling', role: call.role, agent: agent.adapter.name, model: agent.model });
  if (prompt) log('prompt.md', prompt);
  let fullSince: number | null = null;
  const finished = await runDurably(directory, () => launchOf(stage, call, agent, prompt), {
    timeoutMs: run.options.agentTimeout,
    async poll(awakeMs): Promise<EndCause | null> {
      await monitor.catchUp(8);
      if (stage.isInterrupted()) return 'halt';
      if (output.finished) return null;
      if (stage.isInterrupted(call.order.number)) return 'rotate';
      if ((output.costUsd ?? 0) > (budgetOf(stage) ?? Number.POSITIVE_INFINITY)) return 'budget';
      const edits = call.role === 'implement' || call.role === 'reflect';
      if (edits && output.context > 0 && output.context >= tokenBudget(stage, output, price())) fullSince ??= awakeMs;
      return fullSince !== null && awakeMs - fullSince >= LAST_WORDS_MS ? 'context' : null;
    },
  });
  const { answer, entry } = await stage.once(`${name}.result`, async () => {
    await monitor.conclude(finished.exitCode);
    const rates = output.costUsd === null && output.tokens ? price() : null;
    const costUsd = rates && output.tokens ? estimate(output.tokens, rates) : output.costUsd;
    const end = endOf(stage, call, finished, output, costUsd, oneLine(readTail(join(directory, 'stderr'), 400), 400));
    const entry: LedgerEntry = {
      version: FORMAT_VERSION,
      id: `${run.definition.key}/${stage.step.serial}/${name}`,
      time: new Date(statSync(join(directory, 'pid')).mtimeMs).toISOString(),
      run: run.definition.key,
      component: run.definition.child?.component ?? null,
      iteration: stage.step.iteration,
      task: facts.attempt?.task.id ?? null,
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
  });
  const why = 'why' in answer.end && !call.secret ? answer.end.why : '';
  stage.emit(name, { type: 'called', call: entry, why });
  log('log', `${trimOutput(join(directory, 'stdout'))}${trimOutput(join(directory, 'stderr'))}`);
  if (call.access === 'edit') facts.contextWindow = answer.window ?? facts.contextWindow;
  return finished.end === 'lost' && !isLast ? 'lost' : answer;
}

function pricing({ run }: Stage, agent: Agent, output: ParsedOutput): () => Price | null {
  const known = new Map<string | null, Price | null>();
  return () => {
    const model = output.model ?? agent.model;
    if (!known.has(model)) known.set(model, priceOf(run.home, model) ?? priceOf(run.home, agent.model));
    return known.get(model) ?? null;
  };
}

function tokenBudget({ run, facts }: Stage, output: ParsedOutput, price: Price | null): number {
  const window =
    run.options.contextWindow ?? output.contextWindow ?? facts.contextWindow ?? price?.contextWindow ?? DEFAULT_WINDOW;
  return window * (run.options.rotateAt ?? (window < SMALL_WINDOW ? 0.35 : 0.5));
}
