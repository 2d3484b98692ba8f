import { EFFORTS } from '../core/options.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import type { Adapter } from './adapter.ts';
import { readResult } from './claude.ts';

const LOGIN = 'Log the agent in';

/** `--agent-cmd`: its stdout is its final message, or one JSON object that holds it. */
export function customAgent(command: string): Adapter {
  return {
    name: 'custom',
    install: '',
    login: LOGIN,
    reads: [],
    variables: /_API_(KEY|BASE)$|^(ANTHROPIC_|CLAUDE_CODE_|OPENAI_)/,
    // Whether it reports a cost is known only after its first call.
    cost: 'reported',
    capsCalls: true,
    mcp: true,
    efforts: EFFORTS,
    invoke: ({ mcp, budgetUsd }) => ({
      args: ['-c', command],
      env: {
        ...(mcp && { RALPH_MCP_CONFIG: mcp.file }),
        ...(budgetUsd && { RALPH_MAX_BUDGET_USD: String(budgetUsd) }),
      },
    }),
    parseEnding(output, { stdout }) {
      const result = parseJsonObject(stdout);
      if (typeof result?.result === 'string' || result?.type === 'result') readResult(output, result, LOGIN);
      else output.message = stdout;
    },
  };
}
