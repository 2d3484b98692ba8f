import { homedir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { escapeRegExp } from '../core/text.ts';
import { listDirectory } from '../system/disk/files.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import { type Adapter, addTokens, describeTool, flag, type Json, type Permissions } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Run `gemini` and sign in, or set GEMINI_API_KEY';
const EXIT_NOT_AUTHENTICATED = 41;
const STATUSES = [401, 402, 403, 404, 408, 429, 500, 502, 503, 504, 529];

export const gemini: Adapter = {
  name: 'gemini',
  install: 'npm install -g @google/gemini-cli',
  login: LOGIN,
  reads: ['.gemini/settings.json', '.gemini/oauth_creds.json', '.gemini/google_accounts.json', '.gemini/.env'],
  variables: /^(GEMINI_API_KEY$|GOOGLE_(API_KEY$|GEMINI_|GENAI_|CLOUD_))/,
  cost: 'tokens',
  capsCalls: false,
  // It takes servers only from its own settings files, not for one call.
  mcp: false,
  efforts: [],

  invoke({ access, model, permissions, dangerous, scratch }) {
    const mode = dangerous && access !== 'read' ? 'yolo' : access === 'edit' ? 'auto_edit' : 'default';
    const policy = mode !== 'yolo' && permissions.allowed.length > 0 ? join(scratch, 'gemini-policy.toml') : null;
    return {
      files: policy ? { [policy]: policyOf(permissions) } : {},
      args: [
        ...['--output-format', 'stream-json', '--skip-trust', '--approval-mode', mode],
        ...flag('--model', model),
        ...flag('--policy', policy),
      ],
    };
  },

  reader(output) {
    const commands = new Map<string, string>();
    return (event) => {
      if (event.type === 'init') Object.assign(output, { model: event.model ?? null, session: event.session_id });
      if (event.type === 'message' && event.role === 'assistant') output.message += event.content;
      if (event.type === 'tool_use') {
        output.message = '';
        output.actions.push(describeTool(event.tool_name, event.parameters));
        commands.set(event.tool_id, event.parameters?.command ?? event.tool_name);
      }
      if (event.error?.type === 'policy_violation') output.denied.push(commands.get(event.tool_id) ?? 'a tool');
      if (event.type !== 'result') return;
      const {
        input_tokens: input,
        cached = 0,
        output_tokens: shown,
        total_tokens: all,
        models = {},
      } = event.stats ?? {};
      // Thoughts are billed as output, and are counted only in the total.
      const written = Math.max(shown ?? 0, all - input || 0);
      output.tokens = addTokens(null, { input: input - cached, cacheRead: cached, output: written });
      output.model = Object.keys(models).at(-1) ?? output.model;
      output.finished = true;
      if (event.status === 'error') output.fault = classifyFault(null, event.error?.message, LOGIN);
    };
  },

  usageLog: {
    find: ({ session }) => (session ? transcriptOf(session) : null),
    reader(output) {
      const counted = new Set<string>();
      return (line) => {
        const { id, tokens, model } = parseJsonObject<Json>(line) ?? {};
        output.isMetered = true;
        // A message is written again whenever one of its tool calls moves on.
        if (!tokens || counted.has(id) || output.finished) return;
        counted.add(id);
        const { input, cached = 0, output: written = 0, thoughts = 0 } = tokens;
        output.tokens = addTokens(output.tokens, {
          input: input - cached,
          cacheRead: cached,
          output: written + thoughts,
        });
        output.context = input;
        output.model = model ?? output.model;
      };
    },
  },

  // The HTTP status is in no event. It is the exit status, modulo 256.
  parseEnding(output, { exitCode }) {
    if (exitCode === EXIT_NOT_AUTHENTICATED) output.fault = classifyFault(401, 'no way to sign in is set up', LOGIN);
    const status = STATUSES.find((one) => one % 256 === exitCode);
    if (output.fault?.kind === 'failed') output.fault = classifyFault(status, output.fault.why, LOGIN);
  },
};

function transcriptOf(session: string): string | null {
  const projects = join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini', 'tmp');
  for (const folder of listDirectory(projects).map((project) => join(projects, project, 'chats'))) {
    const name = listDirectory(folder).find((one) => one.endsWith(`-${session.slice(0, 8)}.jsonl`));
    if (name) return join(folder, name);
  }
  return null;
}

function policyOf({ allowed, denied }: Permissions): string {
  const shell = { toolName: 'run_shell_command' };
  const refusal = { ...shell, decision: 'deny', priority: 200 };
  const prefixes = denied.filter((rule) => !rule.includes('*'));
  const patterns = denied
    .filter((rule) => rule.includes('*'))
    .map((rule) => escapeRegExp(rule).replaceAll('\\*', '[^"&|;]*'));
  return stringify({
    rule: [
      { ...shell, commandPrefix: allowed, decision: 'allow', priority: 100, allowRedirection: true },
      ...(prefixes.length > 0 ? [{ ...refusal, commandPrefix: prefixes }] : []),
      ...patterns.map((pattern) => ({ ...refusal, commandRegex: `${pattern}[ "]` })),
    ],
  });
}
