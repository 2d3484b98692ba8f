import { relative, resolve } from 'node:path';
import { isInside, realPath } from '../../system/disk/paths.ts';
import { everyCommandIn } from '../../system/shell.ts';
import type { Json } from '../adapter.ts';
import type { Policy } from '../claude-hooks.ts';
import { matches } from '../commands.ts';

// Claude Code asks about some things that the engine allows every agent. Nobody is there to answer, so its
// `PermissionRequest` hook does. Whatever is not granted here stays denied.

/** The settings of a project's own tools. Those of git and of Claude Code itself are not among them. */
const TOOL_SETTINGS =
  /(^|\/)(\.(cargo|mvn|vscode|idea|devcontainer|yarn|husky)\/|(\.(npmrc|yarnrc(\.yml)?|pnpmfile\.cjs|bazelrc|bazelversion|devcontainer\.json|pre-commit-config\.yaml)|bunfig\.toml|pyrightconfig\.json|(gradle|maven)-wrapper\.properties)$)/;
/** What may stand before a command and leave it the same command. */
const LEAD = /^((\w+=\S*|env|time|timeout \d+[smh]?) )+|(?<=^git) --no-pager/;
const HAS_LEAD = /(^|[;&|(]\s*)(\w+=|(export|env|time|timeout|git --no-pager) )/m;
/** Claude Code also asks where a command may reach out of the project, and that question is not answered here. */
const MAY_LEAVE = /[$`~\\]|(?<!\.)\.\.(?!\.)|(^|[^\w:./*-]|\s-\w)\/(?!dev\/null\b)|\.(git|claude|mcp\.json)\b/;

export function permits({ tool_name: tool, tool_input: input, cwd }: Json, policy: Policy): boolean {
  if (tool === 'Bash') return isAllowedAfterLead(String(input.command), policy);
  const path = realPath(resolve(cwd, String(input.file_path)));
  const inside = relative(policy.root, path);
  return isInside(policy.root, path) && TOOL_SETTINGS.test(inside) && !/(^|\/)\.(git|claude)\//.test(inside);
}

/** Claude Code's own rules match a command by how it begins, so they miss `TZ=UTC npm test`. */
function isAllowedAfterLead(line: string, { allowed, denied }: Policy): boolean {
  const commands = everyCommandIn(line).map(({ words }) => words.join(' ').replace(LEAD, ''));
  const isListed = (rules: string[], command: string): boolean => rules.some((rule) => matches(rule, command));
  return (
    HAS_LEAD.test(line) &&
    !MAY_LEAVE.test(line) &&
    commands.length > 0 &&
    commands.every((one) => isListed([...allowed, 'export'], one) && !isListed(denied, one))
  );
}
