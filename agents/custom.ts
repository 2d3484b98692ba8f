import { EFFORTS } from '../core/options/options.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import type { Adapter } from './adapter.ts';
import { readResult } from './claude.ts';
import { classifyFault } from './faults.ts';

const LOGIN = 'Log the agent in';
/** Only a limit that is said to be reached, since a task may well be about limits. */
const LIMIT_REACHED =
  /\b((usage|rate|session|weekly|\d+-hour) limit (has been |was |is )?(reached|exceeded)|(hit|reached) your (\w+ )?limit)\b.*/i;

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
    faultIn(lastWords) {
      const said = LIMIT_REACHED.exec(lastWords)?.[0];
      return said ? classifyFault(429, said, LOGIN) : null;
    },
    parseEnding(output, { stdout }) {
      const result = parseJsonObject(stdout);
      if (typeof result?.result === 'string' || result?.type === 'result') readResult(output, result, LOGIN);
      else output.message = stdout;
    },
  };
}
