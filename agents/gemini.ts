import { type Adapter, addTokens, describeTool, flag } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Run `gemini` and sign in, or set GEMINI_API_KEY';
const EXIT_NOT_AUTHENTICATED = 41;

export const gemini: Adapter = {
  name: 'gemini',
  install: 'npm install -g @google/gemini-cli',
  login: LOGIN,
  reads: ['.gemini/settings.json', '.gemini/oauth_creds.json', '.gemini/google_accounts.json', '.gemini/.env'],
  cost: 'tokens',
  capsCalls: false,
  // It takes servers only from its own settings files, not for one call.
  mcp: false,

  invoke({ access, model, commands, dangerous }) {
    const mode = dangerous && access !== 'read' ? 'yolo' : access === 'edit' ? 'auto_edit' : 'default';
    return {
      args: [
        ...['--output-format', 'stream-json', '--skip-trust', '--approval-mode', mode],
        ...flag('--model', model),
        ...commands.flatMap((prefix) => ['--allowed-tools', `run_shell_command(${prefix})`]),
      ],
    };
  },

  reader(output) {
    const commands = new Map<string, string>();
    return (event) => {
      if (event.type === 'init') output.model = event.model ?? null;
      if (event.type === 'message' && event.role === 'assistant') output.message += event.content;
      if (event.type === 'tool_use') {
        output.message = '';
        output.actions.push(describeTool(event.tool_name, event.parameters));
        commands.set(event.tool_id, event.parameters?.command ?? event.tool_name);
      }
      if (event.error?.type === 'policy_violation') output.denied.push(commands.get(event.tool_id) ?? 'a tool');
      if (event.type !== 'result') return;
      const { input_tokens: input, cached = 0, output_tokens: written, models = {} } = event.stats ?? {};
      output.tokens = addTokens(null, { input: input - cached, cacheRead: cached, output: written });
      output.model = Object.keys(models).at(-1) ?? output.model;
      output.finished = true;
      if (event.status === 'error') output.fault = classifyFault(null, event.error?.message, LOGIN);
    };
  },

  // The HTTP status is in no event. It is the exit status, modulo 256.
  parseEnding(output, { exitCode }) {
    if (exitCode === EXIT_NOT_AUTHENTICATED) output.fault = classifyFault(401, 'no way to sign in is set up', LOGIN);
    if (output.fault?.kind === 'failed') output.fault = classifyFault((exitCode ?? 0) + 256, output.fault.why, LOGIN);
  },
};
