import { addCost } from '../core/status/events.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import { type Adapter, addTokens, amountOf, describeTool, flag, type McpServer } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Run `opencode auth login`';

export const opencode: Adapter = {
  name: 'opencode',
  install: 'npm install -g opencode-ai',
  login: LOGIN,
  reads: ['.local/share/opencode/auth.json', '.config/opencode/opencode.json', '.config/opencode/opencode.jsonc'],
  variables: /^OPENCODE_|_API_(KEY|BASE)$|^(ANTHROPIC|OPENAI)_BASE_URL$/,
  cost: 'reported',
  capsCalls: true,
  mcp: true,
  efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],
  // It has no last event. A step that stops may be the summary of a full context, after which it goes on.
  exitGraceMs: 30_000,

  invoke({ access, model, effort, permissions, dangerous, mcp }) {
    const bypass = dangerous && access !== 'read';
    const rules = (prefixes: string[], decision: string): string[][] =>
      prefixes.flatMap((prefix) => [prefix, `${prefix} *`]).map((pattern) => [pattern, decision]);
    // The last rule that matches decides.
    const bash = [['*', 'deny'], ...rules(permissions.allowed, 'allow'), ...rules(permissions.denied, 'deny')];
    // OpenCode allows everything unless it is told otherwise.
    const permission = {
      edit: access === 'edit' ? 'allow' : 'deny',
      bash: Object.fromEntries(bash),
      external_directory: 'deny',
    };
    const servers = Object.entries(mcp?.servers ?? {}).map(([name, server]) => [name, toServer(server)]);
    const config = { ...parseJsonObject(process.env.OPENCODE_CONFIG_CONTENT ?? ''), mcp: Object.fromEntries(servers) };
    return {
      args: [
        'run',
        '--format',
        'json',
        ...flag('--model', model),
        ...flag('--variant', effort),
        ...(bypass ? ['--auto'] : []),
      ],
      env: {
        ...(bypass ? {} : { OPENCODE_PERMISSION: JSON.stringify(permission) }),
        ...(mcp ? { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) } : {}),
      },
    };
  },

  reader: (output) => (event) => {
    const { part, error } = event;
    output.isMetered = true;
    if (event.type === 'step_start') output.finished = false;
    if (event.type === 'text') output.message = String(part?.text);
    if (event.type === 'error')
      output.fault = classifyFault(error?.data?.statusCode, `${error?.name}: ${error?.data?.message ?? ''}`, LOGIN);
    if (event.type === 'tool_use') {
      output.actions.push(describeTool(part?.tool, part?.state?.input));
      const command = part?.state?.input?.command;
      if (command && /rule which prevents/.test(part.state.error ?? '')) output.denied.push(String(command));
    }
    if (event.type !== 'step_finish') return;
    const { input, output: written = 0, reasoning = 0, cache } = part?.tokens ?? {};
    const step = addTokens(null, {
      input,
      output: written + reasoning,
      cacheRead: cache?.read,
      cacheWrite: cache?.write,
    });
    output.tokens = addTokens(output.tokens, step);
    output.context = step.input + step.cacheRead + step.cacheWrite;
    output.costUsd = addCost(output.costUsd, amountOf(part?.cost));
    output.finished = part?.reason === 'stop';
  },
};

function toServer({ command, args = [], env, url, headers }: McpServer): object {
  return url ? { type: 'remote', url, headers } : { type: 'local', command: [command, ...args], environment: env };
}
