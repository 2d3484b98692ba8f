import {
  type Adapter,
  addTokens,
  amountOf,
  describeTool,
  type Fault,
  flag,
  type Json,
  type ParsedOutput,
} from './adapter.ts';
import { hooksOf } from './claude-hooks.ts';
import { classifyFault } from './faults.ts';
import { tokensIn } from './prices.ts';

const LOGIN = 'Run `claude` and log in, or set ANTHROPIC_API_KEY';
const EDITING = ['Edit', 'Write', 'NotebookEdit'];

const ADVISORS_TOOLS = { read: 'Read,Grep,Glob', try: 'Read,Grep,Glob,Bash', edit: 'Read,Grep,Glob,Bash,Edit,Write' };

export const claude: Adapter = {
  name: 'claude',
  install: 'npm install -g @anthropic-ai/claude-code',
  login: LOGIN,
  reads: ['.claude/.credentials.json', '.claude/settings.json', '.claude/CLAUDE.md', '.local/share/claude'],
  variables: /^(ANTHROPIC_|CLAUDE_CODE_)/,
  cost: 'reported',
  capsCalls: true,
  mcp: true,
  canDistrust: true,
  efforts: ['low', 'medium', 'high', 'xhigh', 'max'],

  billingNote: (env) =>
    env.ANTHROPIC_API_KEY
      ? 'ANTHROPIC_API_KEY is set, so Claude Code bills that key and not a subscription. Unset it to use a subscription'
      : null,

  faultIn: (lastWords) =>
    lastWords.includes('cannot be used with root')
      ? {
          kind: 'fatal',
          why: 'Claude Code refuses --allow-dangerous as root. Run as another user, or set IS_SANDBOX=1 if this machine is a sandbox, then resume.',
        }
      : null,

  invoke(request) {
    const { access, model, effort, schema, permissions, dangerous, budgetUsd, mcp, hidden, distrusts } = request;
    const { isAdvisor, commandTimeoutMs } = request;
    const bypass = dangerous && access !== 'read';
    const allowed = [
      ...permissions.allowed.map((prefix) => `Bash(${prefix}:*)`),
      ...Object.keys(mcp?.servers ?? {}).map((name) => `mcp__${name}`),
      ...(permissions.mayBrowse ? ['WebFetch', 'WebSearch'] : []),
    ];
    const denied = [
      // It would take the work to .claude/worktrees/, where the engine does not look.
      'EnterWorktree',
      // It would reach the user's other conversations.
      'SendMessage',
      ...(access === 'edit' ? [] : EDITING),
      ...(access === 'read' ? ['Bash'] : []),
      ...(bypass ? [] : permissions.denied).flatMap((rule) =>
        rule.includes('*') ? [`Bash(${rule})`, `Bash(${rule} *)`] : [`Bash(${rule}:*)`],
      ),
      ...(hidden ? [`Read(/${hidden}/**)`] : []),
    ];
    const hooks = access === 'edit' ? hooksOf(request) : null;
    const defaults = {
      // Otherwise it answers before its subagents have, and stays for minutes after that while a shell is left running.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: 1,
      // Otherwise it ends a test suite after two minutes.
      ...(commandTimeoutMs && { BASH_DEFAULT_TIMEOUT_MS: commandTimeoutMs, BASH_MAX_TIMEOUT_MS: commandTimeoutMs }),
    };
    return {
      env: Object.fromEntries(
        Object.entries(defaults).map(([name, value]) => [name, process.env[name] ?? String(value)]),
      ),
      files: hooks?.files,
      reads: hooks?.reads,
      args: [
        ...['-p', '--output-format', 'stream-json', '--verbose', '--no-session-persistence'],
        ...(bypass
          ? ['--dangerously-skip-permissions']
          : ['--permission-mode', access === 'edit' ? 'acceptEdits' : 'dontAsk']),
        ...flag('--model', model),
        ...flag('--effort', effort),
        ...flag('--json-schema', schema && JSON.stringify(schema)),
        ...flag('--max-budget-usd', budgetUsd),
        // The descriptions of the other tools would be most of each request.
        ...flag('--tools', isAdvisor ? ADVISORS_TOOLS[access] : null),
        ...flag('--settings', hooks?.settings),
        ...(distrusts ? ['--setting-sources', 'user', '--strict-mcp-config'] : []),
        ...flag('--mcp-config', mcp?.file),
        ...(permissions.shared ?? []).flatMap((folder) => ['--add-dir', folder]),
        ...(allowed.length > 0 ? ['--allowedTools', ...allowed] : []),
        ...['--disallowedTools', ...denied],
      ],
    };
  },

  reader(output) {
    const counted = new Set<string>();
    let beforeReminder = '';
    return (event) => {
      output.isMetered = true;
      if (event.type === 'assistant') countTokens(output, event.message, counted);
      // A background task that ends after the answer brings another turn and another result. They only add to the cost.
      if (output.finished && !output.fault) {
        if (event.type === 'result') output.costUsd = amountOf(event.total_cost_usd) ?? output.costUsd;
        return;
      }
      if (event.type === 'assistant') readTurn(output, event);
      if (event.type === 'rate_limit_event') output.fault = limitIn(event.rate_limit_info);
      if (event.subtype === 'api_retry')
        output.retrying = classifyFault(event.error_status ?? 503, `the API answers: ${event.error}`, LOGIN);
      // A model that gives its verdict as text is reminded of the schema. What it says after that may lack the verdict.
      if (event.isSynthetic && JSON.stringify(event.message).includes('StructuredOutput'))
        beforeReminder += `${output.message}\n\n`;
      if (event.type !== 'result') return;
      readResult(output, event, LOGIN);
      if (!event.structured_output) output.message = `${beforeReminder}${output.message}`;
    };
  },
};

/** The status is `rejected` also while paid extra usage lets the work go on. */
function limitIn({ status, isUsingOverage, resetsAt }: Json): Fault | null {
  if (status !== 'rejected' || isUsingOverage) return null;
  const time = amountOf(resetsAt);
  return {
    kind: 'limited',
    why: 'the subscription has reached its limit',
    resetAt: time && time * (time < 1e11 ? 1000 : 1),
  };
}

/**
 * One response arrives as an event per block. Each has the usage from the start of the response, when nothing had been
 * written yet, so the output is reckoned from the block's length until the result gives the true count.
 */
function countTokens(output: ParsedOutput, message: Json, counted: Set<string>): void {
  if (!message?.usage || message.model === '<synthetic>') return;
  if (!counted.has(message.id)) output.tokens = addTokens(output.tokens, tokensOf(message.usage));
  if (message.id) counted.add(message.id);
  output.tokens = addTokens(output.tokens, { output: tokensIn(JSON.stringify(message.content ?? '').length) });
}

function readTurn(output: ParsedOutput, { message, parent_tool_use_id: inSubAgent }: Json): void {
  if (message?.model === '<synthetic>') return;
  output.retrying = null;
  for (const block of message?.content ?? []) {
    if (block.type === 'tool_use' && block.name !== 'StructuredOutput')
      output.actions.push(describeTool(block.name, block.input));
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
    const fault = classifyFault(result.api_error_status, text, login);
    // The event of a subscription's limit has the exact time of its reset.
    if (output.fault?.kind !== 'limited' || fault.kind === 'outage' || fault.kind === 'fatal') output.fault = fault;
  } else {
    output.fault = null;
    if (result.structured_output) output.message = JSON.stringify(result.structured_output);
    else if (typeof result.result === 'string') output.message = result.result;
  }
}
