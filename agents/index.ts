import { UsageError } from '../core/errors.ts';
import { candidatesIn } from '../core/options/candidates.ts';
import { AGENTS, type AgentName, type Effort, type Options } from '../core/options/options.ts';
import type { CallOptions, Role } from '../core/status/outcomes.ts';
import { findProgram } from '../system/process/find.ts';
import { acpAgent } from './acp.ts';
import type { Adapter } from './adapter.ts';
import { aider } from './aider.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { copilot } from './copilot.ts';
import { customAgent } from './custom.ts';
import { gemini } from './gemini.ts';
import { opencode } from './opencode.ts';

export const ADAPTERS: Record<AgentName, Adapter> = { claude, codex, opencode, gemini, copilot, aider };

export interface Agent {
  adapter: Adapter;
  program: string;
  /** The shell command of a custom agent, or of one that speaks ACP. */
  command: string | null;
  model: string | null;
  effort: Effort | null;
  extraArguments: string[];
}

/** `RALPH_CLAUDE_BIN`, `RALPH_CODEX_BIN` and so on name a program that is not on PATH. */
export function programOf(name: AgentName): string {
  return process.env[`RALPH_${name.toUpperCase()}_BIN`] || name;
}

export function installedAgents(): AgentName[] {
  return AGENTS.filter((name) => findProgram(programOf(name)));
}

export const NO_AGENT = `No coding agent is on PATH (${AGENTS.join(', ')}). Install one, such as \`${claude.install}\`, or give --acp-cmd or --agent-cmd.`;

function named(choice: string): Pick<Agent, 'adapter' | 'program' | 'command'> {
  const name = AGENTS.find((known) => known === choice);
  return name ? { adapter: ADAPTERS[name], program: programOf(name), command: null } : custom(choice);
}

function custom(command: string): Pick<Agent, 'adapter' | 'program' | 'command'> {
  return { adapter: customAgent(command), program: 'sh', command };
}

function mainAgent({ acpCmd, agentCmd, agent, candidates }: Options): Pick<Agent, 'adapter' | 'program' | 'command'> {
  if (acpCmd) return { adapter: acpAgent(acpCmd, Object.values(ADAPTERS)), program: 'sh', command: acpCmd };
  if (agentCmd) return custom(agentCmd);
  const name = agent ?? candidatesIn(candidates)[0]?.agent ?? installedAgents()[0];
  if (!name) throw new UsageError(NO_AGENT);
  return named(name);
}

/**
 * The agent for a call. `--model`, `--effort`, `--agent-arg` and the model that a task names apply to the main agent only.
 */
export function agentFor(
  options: Options,
  role: Role,
  order: Omit<CallOptions, 'number'>,
  taskModel: string | null = null,
): Agent {
  const { model = null, effort = null, reviewModel, reviewEffort } = options;
  const reviews = role === 'review' || role === 'judge';
  if (order.fallback && options.fallbackAgent)
    return { ...named(options.fallbackAgent), model: null, effort: null, extraArguments: [] };
  if (reviews && options.reviewAgent && options.reviewAgent !== options.agent)
    return {
      ...named(options.reviewAgent),
      model: reviewModel ?? null,
      effort: reviewEffort ?? null,
      extraArguments: [],
    };
  const choices = candidatesIn(options.candidates);
  const choice = reviews ? undefined : choices[(order.candidate ?? (choices.length === 1 ? 1 : 0)) - 1];
  if (choice?.agent && choice.agent !== mainAgent(options).adapter.name)
    return { ...named(choice.agent), model: choice.model, effort: null, extraArguments: [] };
  const main = { ...mainAgent(options), extraArguments: options.agentArg ?? [] };
  if (reviews) return { ...main, model: reviewModel ?? model, effort: reviewEffort ?? effort };
  const strong = order.strong ? (order.model ?? options.strongModel) : null;
  return { ...main, model: choice?.model ?? strong ?? taskModel ?? model, effort };
}
