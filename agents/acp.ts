import { basename } from 'node:path';
import { EFFORTS } from '../core/options/options.ts';
import { shipped } from '../system/disk/shipped.ts';
import { simpleCommandsIn } from '../system/shell.ts';
import { type BridgeEvent, REQUEST_VARIABLE } from './acp-events.ts';
import { type Adapter, addTokens, amountOf, type Json, type ParsedOutput } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Log the agent in with its own command';
const AUTHENTICATION_REQUIRED = -32000;

/** The bridge's command line, which that of the agent follows. */
export function bridgeCommand(): string[] {
  return [process.execPath, shipped('dist', 'acp-bridge.js')];
}

/**
 * `--acp-cmd`: an agent that speaks the Agent Client Protocol. That needs a client at the other end of its pipes for the
 * whole call. The bridge is that client, and like any agent it outlives the worker and prints events to a file.
 */
export function acpAgent(command: string, builtIn: readonly Adapter[]): Adapter {
  const programs = simpleCommandsIn(command).map(({ words }) => basename(words[0] ?? ''));
  const known = builtIn.find(({ name }) => programs.includes(name));
  const login = known?.login ?? LOGIN;
  return {
    name: 'acp',
    install: '',
    login,
    reads: known?.reads ?? [],
    variables: /$^/,
    // Whether it reports a cost is known only after its first call.
    cost: 'reported',
    capsCalls: true,
    mcp: true,
    efforts: EFFORTS,
    invoke: (request) => ({
      startedBy: bridgeCommand(),
      args: ['-c', command],
      env: {
        [REQUEST_VARIABLE]: JSON.stringify(request),
        // OpenCode asks for nothing unless it is told to.
        OPENCODE_PERMISSION: JSON.stringify({ edit: 'ask', bash: 'ask', webfetch: 'ask' }),
        // Gemini starts no MCP server in a folder that nobody has told it to trust.
        GEMINI_CLI_TRUST_WORKSPACE: 'true',
      },
    }),
    reader: (output) => (event) => read(output, event, login),
  };
}

function read(output: ParsedOutput, event: BridgeEvent, login: string): void {
  switch (event.type) {
    case 'model':
      output.model = event.model;
      return;
    case 'text':
      output.message += event.text;
      return;
    case 'tool':
      output.message = '';
      output.actions.push(event.text);
      return;
    case 'denied':
      output.denied.push(event.text);
      return;
    case 'warning':
      output.warnings.push(event.text);
      return;
    case 'usage':
      Object.assign(output, { context: event.used, contextWindow: event.size || null });
      output.costUsd = amountOf(event.costUsd) ?? output.costUsd;
      return;
    case 'turn':
      output.isUsageBehind = true;
      if (event.usage) addUsage(output, event.usage);
      return;
    case 'end':
      output.finished = true;
      if (event.stopReason !== 'end_turn')
        output.fault = { kind: 'failed', why: `the agent stopped early (${event.stopReason})` };
      return;
    case 'refused':
      output.fault = { kind: 'fatal', why: event.text };
      return;
    case 'error':
      output.fault = classifyFault(statusOf(event.code), event.text, login);
  }
}

/** Some agents pass their provider's HTTP status on as the error's code. */
function statusOf(code: number | null): number | null {
  return code === AUTHENTICATION_REQUIRED ? 401 : code !== null && code > 0 ? code : null;
}

function addUsage(output: ParsedOutput, usage: Json): void {
  output.tokens = addTokens(output.tokens, {
    input: usage.inputTokens,
    cacheRead: usage.cachedReadTokens,
    cacheWrite: usage.cachedWriteTokens,
    output: (usage.outputTokens ?? 0) + (usage.thoughtTokens ?? 0),
  });
}
