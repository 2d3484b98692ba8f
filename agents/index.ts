import { UsageError } from '../core/errors.ts';
import { AGENTS, type AgentName, type Options } from '../core/options.ts';
import type { CallOptions, Role } from '../core/outcomes.ts';
import { findProgram } from '../system/process/find.ts';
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
  /** The shell command of a custom agent. */
  command: string | null;
  model: string | null;
  extraArguments: string[];
}

/** `RALPH_CLAUDE_BIN`, `RALPH_CODEX_BIN` and so on name a program that is not on PATH. */
export function programOf(name: AgentName): string {
  return process.env[`RALPH_${name.toUpperCase()}_BIN`] || name;
}

export function installedAgents(): AgentName[] {
  return AGENTS.filter((name) => findProgram(programOf(name)));
}

export const NO_AGENT = `No coding agent is on PATH (${AGENTS.join(', ')}). Install one, such as \`${claude.install}\`, or give --agent-cmd.`;

function named(choice: string): Pick<Agent, 'adapter' | 'program' | 'command'> {
  const name = AGENTS.find((known) => known === choice);
  return name ? { adapter: ADAPTERS[name], program: programOf(name), command: null } : custom(choice);
}

function custom(command: string): Pick<Agent, 'adapter' | 'program' | 'command'> {
  return { adapter: customAgent(command), program: 'sh', command };
}

/** The agent for a call. `--model` and `--agent-arg` apply to the main agent only. */
export function agentFor(options: Options, role: Role, order: Omit<CallOptions, 'number'>): Agent {
  const reviews = role === 'review' || role === 'judge';
  if (order.fallback && options.fallbackAgent)
    return { ...named(options.fallbackAgent), model: null, extraArguments: [] };
  if (reviews && options.reviewAgent && options.reviewAgent !== options.agent) {
    return { ...named(options.reviewAgent), model: options.reviewModel ?? null, extraArguments: [] };
  }
  const name = options.agent ?? installedAgents()[0];
  const main = options.agentCmd ? custom(options.agentCmd) : name && named(name);
  if (!main) throw new UsageError(NO_AGENT);
  const special = reviews ? options.reviewModel : order.strong ? (order.model ?? options.strongModel) : null;
  return { ...main, model: special ?? options.model ?? null, extraArguments: options.agentArg ?? [] };
}
