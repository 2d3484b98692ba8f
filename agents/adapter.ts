import type { Tokens } from '../core/events.ts';
import { oneLine } from '../core/text.ts';
import { redact } from '../system/secrets.ts';

/** What an agent may do: only `read`, also run commands to `try` the product, or `edit` files too. */
export type Access = 'read' | 'try' | 'edit';

/** The commands that an agent may run, by how they begin. */
export interface Permissions {
  allowed: string[];
  /** These beat `allowed`. A `*` stands for any words. */
  denied: string[];
  /** For a CLI that has a sandbox in place of such lists: whether it needs the network, and what it writes outside the workdir. */
  needsNetwork: boolean;
  writable: string[];
}

export const NO_COMMANDS: Permissions = { allowed: [], denied: [], needsNetwork: false, writable: [] };

export interface CallRequest {
  access: Access;
  model: string | null;
  permissions: Permissions;
  dangerous: boolean;
  budgetUsd: number | null;
  /** A file of the form `{"mcpServers": {…}}`, and the servers in it. */
  mcp: { file: string; servers: Record<string, McpServer> } | null;
  /** An absolute path that the agent must not read. */
  hidden: string | null;
  /** A folder for files that the CLI needs written. */
  scratch: string;
}

export interface McpServer {
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  url?: string;
  headers?: Record<string, string>;
}

export interface CliArguments {
  args: string[];
  env?: Record<string, string>;
  /** Files to write before it starts, by path. */
  files?: Record<string, string>;
}

export type Fault =
  { kind: 'limited'; why: string; resetAt: number | null } | { kind: 'fatal' | 'failed' | 'capped'; why: string };

/** What has been parsed from a call's output so far. */
export interface ParsedOutput {
  message: string;
  model: string | null;
  tokens: Tokens | null;
  costUsd: number | null;
  /** Tokens in the context now, which is not the sum over turns. */
  context: number;
  contextWindow: number | null;
  /** The agent has given its final message. */
  finished: boolean;
  fault: Fault | null;
  denied: string[];
  /** Tool calls that have not yet been passed to the live display. */
  actions: string[];
}

// biome-ignore lint/suspicious/noExplicitAny: these CLIs change monthly, so events are read loosely and unknown parts ignored
export type Json = any;

/** One agent CLI: how to start it, and how to read what it prints. The prompt always arrives on stdin. */
export interface Adapter {
  name: string;
  install: string;
  login: string;
  /** Paths in HOME that the CLI must be able to read inside the sandbox. */
  reads: string[];
  /** `tokens` are priced from the table. `none` means that no cost cap can be enforced. */
  cost: 'reported' | 'tokens' | 'none';
  /** Whether a call can be ended when it passes `--max-budget-usd`. */
  capsCalls: boolean;
  mcp: boolean;
  invoke(request: CallRequest): CliArguments;
  /** Makes a reader of one call's JSON events. An agent that prints plain text has none. */
  reader?(output: ParsedOutput): (event: Json) => void;
  /** Parses what is known only once the process has ended. `stdout` is given only where there is no reader. */
  parseEnding?(output: ParsedOutput, ending: { exitCode: number | null; stdout: string }): void;
}

export function blankOutput(): ParsedOutput {
  return {
    message: '',
    model: null,
    tokens: null,
    costUsd: null,
    context: 0,
    contextWindow: null,
    finished: false,
    fault: null,
    denied: [],
    actions: [],
  };
}

export function amountOf(value: unknown): number | null {
  return typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : null;
}

export function addTokens(total: Tokens | null, more: Partial<Record<keyof Tokens, unknown>>): Tokens {
  const sum = (kind: keyof Tokens): number => (total?.[kind] ?? 0) + (amountOf(more[kind]) ?? 0);
  return { input: sum('input'), cacheRead: sum('cacheRead'), cacheWrite: sum('cacheWrite'), output: sum('output') };
}

export function describeTool(name: unknown, input: Json): string {
  const subject =
    input?.command ?? input?.file_path ?? input?.filePath ?? input?.path ?? input?.pattern ?? input?.url ?? '';
  return oneLine(redact(`${name} ${subject}`), 300);
}

export function flag(name: string, value: string | number | null | undefined): string[] {
  return value === null || value === undefined ? [] : [name, String(value)];
}
