import { tryHandshake } from '../../agents/acp-handshake.ts';
import { type Agent, agentFor } from '../../agents/index.ts';
import { readMcp } from '../../agents/mcp.ts';
import { priceOf, userPrices } from '../../agents/prices.ts';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { candidatesIn } from '../../core/options/candidates.ts';
import { AGENT_OPTIONS, AGENTS, flagOf, type Options } from '../../core/options/options.ts';
import { isOpen, type Task } from '../../core/tasks/task.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { placeOf } from '../../store/paths.ts';
import { confine } from '../../system/confinement.ts';
import { findProgram } from '../../system/process/find.ts';
import { scriptFilesOf } from '../../system/shell.ts';
import { checkPrograms } from './preflight.ts';

// What must hold of the agents before the first paid call. Each error says how to fix it.

const USUAL = { strong: false, model: null, fallback: false };

/** Every agent that the run may call, with each model that it may be asked for. */
function agentsOf(options: Options, tasks: readonly Task[] = []): Agent[] {
  const models = distinct(tasks.filter(isOpen).map(({ model }) => model ?? null));
  return [
    agentFor(options, 'implement', USUAL),
    agentFor(options, 'implement', { ...USUAL, strong: true }),
    agentFor(options, 'review', USUAL),
    agentFor(options, 'implement', { ...USUAL, fallback: true }),
    ...candidatesIn(options.candidates).map((_, index) =>
      agentFor(options, 'implement', { ...USUAL, candidate: index + 1 }),
    ),
    ...models.map((model) => agentFor(options, 'implement', USUAL, model)),
  ];
}

export function checkAgents(home: string, definition: RunDefinition, tasks: readonly Task[] = []): void {
  const { options } = definition;
  const ways = AGENT_OPTIONS.filter((way) => options[way]);
  if (options.acpCmd && ways.length > 1) throw new UsageError(`Choose one of ${ways.map(flagOf).join(' and ')}.`);
  if (options.acpCmd && options.devcontainer)
    throw new UsageError(
      "--acp-cmd does not work with --devcontainer, since the protocol names files by the host's paths. Use --sandbox, or a built-in --agent.",
    );
  const [single] = (['inPlace', 'devcontainer'] as const).filter((option) => options[option]);
  if (single && candidatesIn(options.candidates).length > 1)
    throw new UsageError(
      `--candidates needs a checkout for each attempt, and ${flagOf(single)} has only one. Leave one of them out.`,
    );
  const mcp = readMcp(definition);
  for (const agent of agentsOf(options, tasks)) {
    const { adapter, program, command, effort } = agent;
    if (command)
      checkPrograms(definition, [command], `the agent's command (the built-in agents are ${AGENTS.join(', ')})`);
    else if (!options.devcontainer && !findProgram(program))
      throw new UsageError(
        `${program} is not on PATH. Install it with \`${adapter.install}\`, or choose another --agent.`,
      );
    if (mcp && !adapter.mcp)
      throw new UsageError(
        `${adapter.name} takes no MCP servers for one call. Leave out --mcp-config, and set them in its own settings if it has any.`,
      );
    if (effort && !adapter.efforts.includes(effort)) {
      const fix = adapter.efforts.length > 0 ? `Choose one of ${adapter.efforts.join(', ')}.` : 'Leave it out.';
      throw new UsageError(
        `${adapter.name} does not take the effort "${effort}" (--effort or --review-effort). ${fix}`,
      );
    }
    checkCaps(home, options, agent);
  }
}

function checkCaps(home: string, { maxBudgetUsd, maxTotalCostUsd }: Options, { adapter, model }: Agent): void {
  if (maxBudgetUsd && !adapter.capsCalls)
    throw new UsageError(
      `${adapter.name} reports no cost during a call, so --max-budget-usd cannot be enforced. Use --max-total-cost-usd or --agent-timeout.`,
    );
  if (!maxTotalCostUsd) return;
  if (adapter.cost === 'none')
    throw new UsageError(
      `${adapter.name} reports neither cost nor tokens, so --max-total-cost-usd cannot be enforced. Cap --max-iterations or --max-duration instead.`,
    );
  // The CLI's own default model is known only once it runs. If that has no price, a cautious one is used.
  if (adapter.cost === 'tokens' && model && !priceOf(home, model))
    throw new UsageError(
      `${adapter.name} reports no cost, and the model ${model} has no price, so --max-total-cost-usd cannot be enforced. Give its price in ${userPrices(home)}, or leave the cap out.`,
    );
}

/** Gives the name and version of the agent of `--acp-cmd`, or null if there is none. */
export async function checkAcpAgent(home: string, definition: RunDefinition): Promise<string | null> {
  const { options, workdir } = definition;
  if (!options.acpCmd) return null;
  const { adapter, extraArguments } = agentFor(options, 'implement', USUAL);
  return tryHandshake(
    confine(placeOf(home, definition), {
      argv: ['sh', '-c', options.acpCmd, 'agent', ...extraArguments],
      reads: [...adapter.reads, ...scriptFilesOf(options.acpCmd, workdir)],
    }),
  );
}

/** What a person should know, before the run, about who pays for it. */
export function billingNotes({ options }: RunDefinition): string[] {
  return distinct(agentsOf(options).map(({ adapter }) => adapter.billingNote?.(process.env) ?? null));
}
