import { join } from 'node:path';
import { oneLine } from '../core/text.ts';
import { isDirectory } from '../system/disk/files.ts';
import { simpleCommandsIn } from '../system/shell.ts';
import { type Adapter, addTokens, flag, type McpServer, type ObjectSchema, type ParsedOutput } from './adapter.ts';
import { trustSetting } from './codex-trust.ts';
import { classifyFault } from './faults.ts';
import { LONG_REQUEST } from './prices.ts';

const LOGIN = 'Run `codex login`';

/** Codex denies no command. Its sandbox has no network, and this is how tools fail there. */
const NO_NETWORK =
  /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|(connect|listen) EPERM|Could(n't| not) resolve host|failure in name resolution|dns error|dial (tcp|udp).*(not permitted|unreachable)/i;

/** How a command fails where Codex cannot make its own sandbox, as under Docker's default seccomp profile. */
const NO_SANDBOX = /^bwrap: .*(namespace|uid map|not permitted|Permission denied)/;

export const codex: Adapter = {
  name: 'codex',
  install: 'npm install -g @openai/codex',
  login: LOGIN,
  reads: ['.codex/auth.json', '.codex/config.toml', '.codex/AGENTS.md'],
  variables: /^(OPENAI_|CODEX_API_KEY$|AZURE_OPENAI_)/,
  cost: 'tokens',
  capsCalls: false,
  mcp: true,
  canDistrust: true,
  efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],

  invoke: ({ access, model, effort, schema, permissions, dangerous, mcp, scratch, isConfined, ...place }) => ({
    // This has it log each request's tokens to stderr. The log has no prompts and no output of commands.
    env: { RUST_LOG: `${process.env.RUST_LOG || 'error'},codex_otel.trace_safe=info` },
    files: schema ? { [join(scratch, 'codex-schema')]: JSON.stringify(strict(schema)) } : {},
    args: [
      ...['exec', '--json', '--skip-git-repo-check', '--ephemeral'],
      // Its own sandbox cannot start inside another.
      ...(isConfined || (dangerous && access !== 'read')
        ? ['--dangerously-bypass-approvals-and-sandbox']
        : ['--sandbox', access === 'read' ? 'read-only' : 'workspace-write', '-c', 'approval_policy="never"']),
      ...(permissions.needsNetwork ? ['-c', 'sandbox_workspace_write.network_access=true'] : []),
      ...(isConfined ? [] : permissions.writable).filter(isDirectory).flatMap((folder) => ['--add-dir', folder]),
      ...flag('-c', trustSetting(place)),
      ...flag('--model', model),
      ...flag('-c', effort && `model_reasoning_effort="${effort}"`),
      ...flag('--output-schema', schema && join(scratch, 'codex-schema')),
      ...Object.entries(mcp?.servers ?? {}).flatMap(([name, server]) => [
        '-c',
        `mcp_servers.${name}=${toToml(server)}`,
      ]),
      '-',
    ],
  }),

  reader(output) {
    let hasRunOne = false;
    return (event) => {
      const { item, usage } = event;
      if (event.type === 'thread.started') output.session = event.thread_id;
      if (item && item.type !== 'error') output.retrying = null;
      if (event.type === 'error') output.retrying = classifyFault(null, event.message, LOGIN);
      if (typeof item?.exit_code === 'number') {
        hasRunOne ||= !NO_SANDBOX.test(item.aggregated_output);
        output.whyNoCommands = hasRunOne
          ? null
          : `Codex cannot start its sandbox here, so its commands fail (${oneLine(item.aggregated_output, 160)}). Allow unprivileged user namespaces, or in a container of its own use --allow-dangerous.`;
      }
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
      const { cached_input_tokens: cacheRead = 0, cache_write_input_tokens: cacheWrite = 0 } = usage ?? {};
      // This total leaves out the subagents, which the log has.
      if (!output.tokens)
        output.tokens = addTokens(null, {
          input: usage?.input_tokens - cacheRead - cacheWrite,
          cacheRead,
          cacheWrite,
          output: usage?.output_tokens,
        });
      output.finished = true;
    };
  },

  usageLog: { find: (_output, stderr) => stderr, reader: (output) => (line) => readLogLine(output, line) },
};

function readLogLine(output: ParsedOutput, line: string): void {
  if (!line.includes(' codex_otel.trace_safe: ')) return;
  const field = (name: string): string | undefined => new RegExp(` ${name}=(\\S+)`).exec(line)?.[1];
  output.isMetered = true;
  output.model ??= field('model') ?? null;
  if (!field('input_token_count')) return;
  const [input = 0, cacheRead = 0, cacheWrite = 0, written = 0] = ['input', 'cached', 'cache_write', 'output'].map(
    (kind) => Number(field(`${kind}_token_count`) ?? 0),
  );
  const tokens = { input: input - cacheRead - cacheWrite, cacheRead, cacheWrite, output: written };
  output.tokens = addTokens(output.tokens, tokens);
  if (input > LONG_REQUEST) output.longTokens = addTokens(output.longTokens ?? null, tokens);
  if (field('conversation\\.id') === (output.session ?? field('conversation\\.id'))) output.context = input;
}

/** OpenAI takes only a schema in which every property is required and no other is allowed. */
function strict(schema: ObjectSchema): object {
  const close = (_key: string, value: Partial<ObjectSchema>): unknown =>
    value?.type === 'object'
      ? { ...value, required: Object.keys(value.properties ?? {}), additionalProperties: false }
      : value;
  return JSON.parse(JSON.stringify(schema, close));
}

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
