import { type Adapter, addTokens, amountOf, describeTool, flag, type Json, type ParsedOutput } from './adapter.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Run `claude` and log in, or set ANTHROPIC_API_KEY';
const EDITING = ['Edit', 'Write', 'NotebookEdit'];

export const claude: Adapter = {
  name: 'claude',
  install: 'npm install -g @anthropic-ai/claude-code',
  login: LOGIN,
  reads: ['.claude/.credentials.json', '.claude/settings.json', '.claude/CLAUDE.md', '.local/share/claude'],
  cost: 'reported',
  capsCalls: true,
  mcp: true,

  invoke({ access, model, permissions, dangerous, budgetUsd, mcp, hidden }) {
    const bypass = dangerous && access !== 'read';
    const allowed = [
      ...permissions.allowed.map((prefix) => `Bash(${prefix}:*)`),
      ...Object.keys(mcp?.servers ?? {}).map((name) => `mcp__${name}`),
    ];
    const denied = [
      ...(access === 'edit' ? [] : EDITING),
      ...(access === 'read' ? ['Bash'] : []),
      ...(bypass ? [] : permissions.denied).flatMap((rule) =>
        rule.includes('*') ? [`Bash(${rule})`, `Bash(${rule} *)`] : [`Bash(${rule}:*)`],
      ),
      ...(hidden ? [`Read(/${hidden}/**)`] : []),
    ];
    return {
      args: [
        ...['-p', '--output-format', 'stream-json', '--verbose', '--no-session-persistence'],
        ...(bypass
          ? ['--dangerously-skip-permissions']
          : ['--permission-mode', access === 'edit' ? 'acceptEdits' : 'dontAsk']),
        ...flag('--model', model),
        ...flag('--max-budget-usd', budgetUsd),
        ...flag('--mcp-config', mcp?.file),
        ...(allowed.length > 0 ? ['--allowedTools', ...allowed] : []),
        ...(denied.length > 0 ? ['--disallowedTools', ...denied] : []),
      ],
    };
  },

  reader(output) {
    const counted = new Set<string>();
    return (event) => {
      if (event.type === 'assistant') readTurn(output, event, counted);
      if (event.type === 'result') readResult(output, event, LOGIN);
      if (event.type !== 'rate_limit_event' || event.rate_limit_info?.status !== 'rejected') return;
      const seconds = amountOf(event.rate_limit_info.resetsAt);
      output.fault = {
        kind: 'limited',
        why: 'the subscription has reached its limit',
        resetAt: seconds && seconds * (seconds < 1e11 ? 1000 : 1),
      };
    };
  },
};

function readTurn(output: ParsedOutput, { message, parent_tool_use_id: inSubAgent }: Json, counted: Set<string>): void {
  if (message?.model === '<synthetic>') return;
  // One response arrives as an event per block, each with the whole response's usage.
  if (message?.usage && !counted.has(message.id)) output.tokens = addTokens(output.tokens, tokensOf(message.usage));
  if (message?.id) counted.add(message.id);
  for (const block of message?.content ?? []) {
    if (block.type === 'tool_use') output.actions.push(describeTool(block.name, block.input));
    if (block.type === 'text' && !inSubAgent) output.message = String(block.text);
  }
  if (inSubAgent) return;
  const { input, cacheRead, cacheWrite } = addTokens(null, tokensOf(message?.usage));
  output.context = input + cacheRead + cacheWrite;
  output.model = message?.model ?? output.model;
}

function tokensOf(usage: Json): Parameters<typeof addTokens>[1] {
  return {
    input: usage?.input_tokens,
    cacheRead: usage?.cache_read_input_tokens,
    cacheWrite: usage?.cache_creation_input_tokens,
    output: usage?.output_tokens,
  };
}

/** Reads Claude Code's last line, which is also what a custom agent may print. */
export function readResult(output: ParsedOutput, result: Json, login: string): void {
  output.finished = true;
  output.costUsd = amountOf(result.total_cost_usd);
  if (result.usage) output.tokens = addTokens(null, tokensOf(result.usage));
  const models = result.modelUsage ?? {};
  output.model ??= Object.keys(models)[0] ?? null;
  output.contextWindow = amountOf((models[output.model ?? ''] ?? Object.values(models)[0])?.contextWindow);
  for (const denial of result.permission_denials ?? []) {
    output.denied.push(String(denial.tool_input?.command ?? describeTool(denial.tool_name, denial.tool_input)));
  }
  if (result.subtype === 'error_max_budget_usd') {
    output.fault = {
      kind: 'capped',
      why: 'a call reached its cap on cost (--max-budget-usd or --max-total-cost-usd)',
    };
  } else if (result.is_error === true) {
    const text = result.result ?? result.errors?.join('; ') ?? result.subtype;
    if (output.fault?.kind !== 'limited') output.fault = classifyFault(result.api_error_status, text, login);
  } else {
    output.fault = null;
    output.message = typeof result.result === 'string' ? result.result : output.message;
  }
}
