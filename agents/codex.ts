import { isDirectory } from '../system/disk/files.ts';
import { simpleCommandsIn } from '../system/shell.ts';
import { type Adapter, addTokens, flag, type McpServer } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Run `codex login`';

/** Codex denies no command. Its sandbox has no network, and this is how tools fail there. */
const NO_NETWORK =
  /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|(connect|listen) EPERM|Could(n't| not) resolve host|failure in name resolution|dns error|dial (tcp|udp).*(not permitted|unreachable)/i;

export const codex: Adapter = {
  name: 'codex',
  install: 'npm install -g @openai/codex',
  login: LOGIN,
  reads: ['.codex/auth.json', '.codex/config.toml', '.codex/AGENTS.md'],
  cost: 'tokens',
  capsCalls: false,
  mcp: true,

  invoke: ({ access, model, permissions, dangerous, mcp }) => ({
    args: [
      ...['exec', '--json', '--skip-git-repo-check', '--ephemeral'],
      ...(dangerous && access !== 'read'
        ? ['--dangerously-bypass-approvals-and-sandbox']
        : ['--sandbox', access === 'read' ? 'read-only' : 'workspace-write', '-c', 'approval_policy="never"']),
      ...(permissions.needsNetwork ? ['-c', 'sandbox_workspace_write.network_access=true'] : []),
      ...permissions.writable.filter(isDirectory).flatMap((folder) => ['--add-dir', folder]),
      ...flag('--model', model),
      ...Object.entries(mcp?.servers ?? {}).flatMap(([name, server]) => [
        '-c',
        `mcp_servers.${name}=${toToml(server)}`,
      ]),
      '-',
    ],
  }),

  reader: (output) => (event) => {
    const { item, usage } = event;
    if (event.type === 'item.started' && item?.command) output.actions.push(`$ ${item.command}`);
    if (event.type === 'item.started' && item?.type === 'mcp_tool_call')
      output.actions.push(`${item.server} ${item.tool}`);
    if (event.type === 'item.completed' && item?.exit_code && NO_NETWORK.test(item.aggregated_output))
      output.denied.push(withoutShell(item.command));
    if (event.type === 'item.completed' && item?.type === 'agent_message') output.message = String(item.text);
    if (event.type === 'item.completed' && item?.type === 'file_change') {
      for (const change of item.changes ?? []) output.actions.push(`${change.kind} ${change.path}`);
    }
    // Events and items of type `error` are warnings, such as a reconnection. Only a failed turn is a failure.
    if (event.type === 'turn.failed') output.fault = classifyFault(null, event.error?.message, LOGIN);
    if (event.type !== 'turn.completed') return;
    const cacheRead = usage?.cached_input_tokens ?? 0;
    output.tokens = addTokens(output.tokens, {
      input: usage?.input_tokens - cacheRead,
      cacheRead,
      output: usage?.output_tokens,
    });
    output.finished = true;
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

/** `npm install x` for `/bin/bash -lc 'npm install x'`. */
function withoutShell(command: string): string {
  const [shell = '', flags = '', script] = simpleCommandsIn(command)[0]?.words ?? [];
  return /sh$/.test(shell) && /^-l?c$/.test(flags) && script ? script : command;
}
