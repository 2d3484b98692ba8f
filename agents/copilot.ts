import { type Adapter, amountOf, describeTool, flag } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Run `copilot login`';

export const copilot: Adapter = {
  name: 'copilot',
  install: 'npm install -g @github/copilot',
  login: LOGIN,
  reads: ['.copilot/config.json', '.copilot/settings.json', '.copilot/mcp-config.json'],
  variables: /^(COPILOT_|GH_TOKEN$|GITHUB_TOKEN$)/,
  cost: 'none',
  capsCalls: false,
  mcp: true,
  efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],

  invoke({ access, model, effort, permissions, dangerous, mcp }) {
    const bypass = dangerous && access !== 'read';
    const shells = (rules: string[]): string[] =>
      rules.filter((rule) => !rule.includes('*')).map((rule) => `shell(${rule}:*)`);
    const tools = [
      ...(access === 'edit' ? ['write'] : []),
      ...shells(permissions.allowed),
      ...(permissions.urls ?? []).map((url) => `url(${url})`),
      ...Object.keys(mcp?.servers ?? {}),
    ];
    const denied = [...(access === 'edit' ? [] : ['write']), ...(bypass ? [] : shells(permissions.denied))];
    return {
      args: [
        ...['--output-format', 'json', '--no-ask-user'],
        ...flag('--model', model),
        ...flag('--reasoning-effort', effort),
        ...flag('--additional-mcp-config', mcp && `@${mcp.file}`),
        ...(bypass ? ['--allow-all'] : tools.map((tool) => `--allow-tool=${tool}`)),
        ...denied.map((tool) => `--deny-tool=${tool}`),
      ],
    };
  },

  reader(output) {
    const commands = new Map<string, string>();
    return ({ type, data, exitCode }) => {
      if (type === 'session.error') output.fault = classifyFault(data?.statusCode, data?.message, LOGIN);
      if (type === 'model.call_failure')
        output.retrying = classifyFault(data?.statusCode ?? 503, `a request failed (${data?.statusCode})`, LOGIN);
      if (type === 'assistant.message') output.retrying = null;
      if (type === 'result') output.finished = true;
      if (type === 'result' && exitCode === 0) output.fault = null;
      if (type === 'assistant.message' && !data?.parentToolCallId) {
        output.message = String(data?.content ?? '');
        output.model = data?.model ?? output.model;
      }
      if (type === 'tool.execution_start') {
        output.actions.push(describeTool(data?.toolName, data?.arguments));
        commands.set(data?.toolCallId, data?.arguments?.command ?? data?.toolName);
      }
      if (type !== 'tool.execution_complete') return;
      if (data?.error?.code === 'denied') output.denied.push(commands.get(data.toolCallId) ?? 'a tool');
      const metrics = data?.toolTelemetry?.metrics;
      output.context = amountOf(metrics?.context_current_tokens) ?? output.context;
      output.contextWindow = amountOf(metrics?.context_token_limit) ?? output.contextWindow;
    };
  },
};
