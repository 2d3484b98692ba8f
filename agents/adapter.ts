import type { Effort } from '../core/options/options.ts';
import type { Tokens } from '../core/status/events.ts';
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
  /** The CLI's own tools may fetch pages. */
  mayBrowse?: boolean;
  /** The folders of `--share`. A CLI that follows the checkout's links finds them outside the workdir. */
  shared?: string[];
  /** The addresses of the services, for a CLI that asks before a command names one. */
  urls?: string[];
}

export const NO_COMMANDS: Permissions = { allowed: [], denied: [], needsNetwork: false, writable: [] };

export interface CallRequest {
  access: Access;
  model: string | null;
  effort: Effort | null;
  /** The JSON Schema of the final message, where that is to be a verdict or a score. */
  schema: ObjectSchema | null;
  permissions: Permissions;
  dangerous: boolean;
  budgetUsd: number | null;
  /** A file of the form `{"mcpServers": {…}}`, and the servers in it. */
  mcp: { file: string; servers: Record<string, McpServer> } | null;
  /** An absolute path that the agent must not read. */
  hidden: string | null;
  /** A folder for files that the CLI needs written. In a devcontainer it is relative to the workdir. */
  scratch: string;
  workdir: string;
  /** The root of the git repository, or null in a folder that has none. */
  gitRoot: string | null;
  /** The folder of the person's that `gitRoot`, or else the workdir, is a copy of. */
  personsRoot: string;
  /** The plan, the records and the configuration, which are the engine's to write. */
  enginesFiles: string[];
  /** It runs in the engine's sandbox or in a devcontainer. */
  isConfined: boolean;
  /** It writes no code that is kept, so it needs few tools. */
  isAdvisor?: boolean;
  /** How long a command of the agent's may take. */
  commandTimeoutMs?: number;
  /** The task's own check, and the file in which the agent can ask for a person. */
  ownCheck?: { command: string; stopFile: string } | null;
  /** The files may be a stranger's, so the CLI is to ignore the repository's own settings. */
  distrusts: boolean;
}

export interface ObjectSchema {
  type: 'object';
  properties: Record<string, object>;
  required: string[];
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
  /** Files that it must be able to read inside the sandbox. */
  reads?: string[];
  /** A program of the engine's own, outside any sandbox, that is given the agent's command line and starts it. */
  startedBy?: string[];
}

export type Fault =
  | { kind: 'limited'; why: string; resetAt: number | null }
  | { kind: 'outage' | 'fatal' | 'failed' | 'capped'; why: string };

/** What has been parsed from a call's output so far. */
export interface ParsedOutput {
  message: string;
  model: string | null;
  tokens: Tokens | null;
  /** Those of them that were in requests of more than `LONG_REQUEST` tokens, where the CLI tells. */
  longTokens?: Tokens;
  costUsd: number | null;
  /** Tokens in the context now, which is not the sum over turns. */
  context: number;
  contextWindow: number | null;
  /** The agent has given its final message. */
  finished: boolean;
  fault: Fault | null;
  /** The error after which the CLI is trying its request again by itself. */
  retrying: Fault | null;
  /** The CLI tells its tokens request by request, so `tokens` is right even if the call is cut short. */
  isMetered: boolean;
  /** The cost and tokens are those of an earlier turn, and the CLI will tell this turn's only at its end. */
  isUsageBehind: boolean;
  /** Why none of the agent's commands could run, if that is so. */
  whyNoCommands: string | null;
  /** The CLI's own id of the conversation. */
  session: string | null;
  warnings: string[];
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
  /** The names of the environment variables that it needs in a devcontainer, such as its API key. */
  variables: RegExp;
  /** `tokens` are priced from the table. `none` means that no cost cap can be enforced. */
  cost: 'reported' | 'tokens' | 'none';
  /** Whether a call can be ended when it passes `--max-budget-usd`. */
  capsCalls: boolean;
  mcp: boolean;
  /** Whether it can be told to ignore a repository's own settings. */
  canDistrust?: boolean;
  /** The levels that `--effort` may have. */
  efforts: readonly Effort[];
  /** How long it is given to exit after its final message, if the usual time is too short. */
  exitGraceMs?: number;
  /** It can change files and do nothing else, so its prompt asks for nothing else. */
  onlyEdits?: boolean;
  /** Whether a new file with this path was made by a slip of the CLI's, and not on purpose. */
  isAccident?(path: string): boolean;
  /** Folders that it makes at the root of the repository for its own use. */
  caches?: RegExp;
  /** What a person should know about who pays for its calls, given their environment. */
  billingNote?(env: NodeJS.ProcessEnv): string | null;
  invoke(request: CallRequest): CliArguments;
  /** Makes a reader of one call's JSON events. An agent that prints plain text has none. */
  reader?(output: ParsedOutput): (event: Json) => void;
  /** Where it notes each request's tokens, for a CLI whose events give them only at the end. */
  usageLog?: {
    /** Null until the file is known. */
    find(output: ParsedOutput, stderr: string): string | null;
    reader(output: ParsedOutput): (line: string) => void;
  };
  /** What the last words of a call that has failed mean, where no event has told. */
  faultIn?(lastWords: string): Fault | null;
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
    retrying: null,
    isMetered: false,
    isUsageBehind: false,
    whyNoCommands: null,
    session: null,
    warnings: [],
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
