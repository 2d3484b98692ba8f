import { type Adapter, addTokens, flag, type McpServer } from './adapter.ts';
import { faultOf } from './faults.ts';

const LOGIN = 'Run `codex login`';

export const codex: Adapter = {
  name: 'codex',
  install: 'npm install -g @openai/codex',
  login: LOGIN,
  reads: ['.codex/auth.json', '.codex/config.toml', '.codex/AGENTS.md'],
  cost: 'tokens',
  capsCalls: false,
  mcp: true,

  invoke: ({ access, model, dangerous, mcp }) => ({
    args: [
      ...['exec', '--json', '--skip-git-repo-check', '--ephemeral'],
      ...(dangerous && access !== 'read'
        ? ['--dangerously-bypass-approvals-and-sandbox']
        : ['--sandbox', access === 'read' ? 'read-only' : 'workspace-write', '-c', 'approval_policy="never"']),
      ...flag('--model', model),
      ...Object.entries(mcp?.servers ?? {}).flatMap(([name, server]) => [
        '-c',
        `mcp_servers.${name}=${toToml(server)}`,
      ]),
      '-',
    ],
  }),

  reader: (reading) => (event) => {
    const { item, usage } = event;
    if (event.type === 'item.started' && item?.command) reading.doings.push(`$ ${item.command}`);
    if (event.type === 'item.started' && item?.type === 'mcp_tool_call')
      reading.doings.push(`${item.server} ${item.tool}`);
    if (event.type === 'item.completed' && item?.type === 'agent_message') reading.message = String(item.text);
    if (event.type === 'item.completed' && item?.type === 'file_change') {
      for (const change of item.changes ?? []) reading.doings.push(`${change.kind} ${change.path}`);
    }
    // Events and items of type `error` are warnings, such as a reconnection. Only a failed turn is a failure.
    if (event.type === 'turn.failed') reading.fault = faultOf(null, event.error?.message, LOGIN);
    if (event.type !== 'turn.completed') return;
    const cacheRead = usage?.cached_input_tokens ?? 0;
    reading.tokens = addTokens(reading.tokens, {
      input: usage?.input_tokens - cacheRead,
      cacheRead,
      output: usage?.output_tokens,
    });
    reading.finished = true;
  },
};

function toToml({ command, args, env, url, headers }: McpServer): string {
  const table = (entries: object): string =>
    `{${Object.entries(entries)
      .filter(([, value]) => value !== undefined)
      .map(
        ([key, value]) =>
          `${JSON.stringify(key)}=${typeof value === 'object' && !Array.isArray(value) ? table(value) : JSON.stringify(value)}`,
      )
      .join(',')}}`;
  return table({ command, args, env, url, http_headers: headers });
}
