import type { AgentName } from '../core/options/options.ts';
import type { Adapter } from './adapter.ts';

/** The files of a repository from which each CLI starts commands unasked: hooks, plugins and MCP servers. */
const SETTINGS: Record<AgentName, RegExp> = {
  claude: /(^|\/)(\.claude|\.mcp\.json)(\/|$)/i,
  codex: /(^|\/)\.codex(\/|$)/i,
  opencode: /(^|\/)(\.opencode|opencode\.jsonc?)(\/|$)/i,
  gemini: /(^|\/)(\.gemini|\.env)(\/|$)/i,
  copilot:
    /(^|\/)(\.github(\/(hooks|copilot|extensions|agents|plugins?|(mcp|lsp)\.json)(\/|$)|$)|(\.claude|\.copilot|\.mcp\.json|\.vscode\/mcp\.json)(\/|$))/i,
  aider: /(^|\/)(\.aider\.[^/]+|\.env)$/i,
};

/** Whether an agent may take commands from this file even when told to distrust the repository. A custom one may be any CLI. */
export function takesCommandsFrom({ name, canDistrust }: Adapter, path: string): boolean {
  const own = Object.entries(SETTINGS).filter(([agent]) => agent === name || !(name in SETTINGS));
  return !canDistrust && own.some(([, files]) => files.test(path));
}
