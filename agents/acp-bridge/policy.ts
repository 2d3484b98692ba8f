import { resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { quote } from 'shell-quote';
import { isInside, realPath } from '../../system/disk/paths.ts';
import type { CallRequest, Json } from '../adapter.ts';
import { isAllowed } from '../commands.ts';

type Policy = Pick<CallRequest, 'access' | 'permissions' | 'dangerous' | 'hidden' | 'workdir' | 'gitRoot' | 'mcp'>;

/** Answers an agent's request for permission by the rules that the other adapters hand to their CLIs. */
export function permits(call: ToolCallUpdate, policy: Policy): boolean {
  const { access, permissions, dangerous, hidden, workdir, gitRoot, mcp } = policy;
  const paths = pathsOf(call).map((path) => realPath(resolve(workdir, path)));
  if (hidden && paths.some((path) => isInside(hidden, path))) return false;
  const staysInside = paths.every((path) => isInside(gitRoot ?? workdir, path));
  const bypass = dangerous && access !== 'read';
  switch (call.kind) {
    case 'read':
    case 'search':
    case 'think':
      return true;
    case 'edit':
    case 'delete':
    case 'move':
      return access === 'edit' && (bypass || staysInside);
    case 'execute':
      return bypass || (access !== 'read' && isAllowed(commandOf(call), permissions));
    default: {
      const name = `${call.name ?? ''} ${call.title ?? ''}`;
      const isFromServer = (server: string): boolean => new RegExp(`(^|[^a-z0-9])${server}[^a-z0-9]`, 'i').test(name);
      return bypass || Object.keys(mcp?.servers ?? {}).some(isFromServer);
    }
  }
}

/** The protocol has no field for a command. Agents put it into their tool's own input, or into the title. */
export function commandOf({ rawInput, title }: ToolCallUpdate): string {
  const command = (rawInput as Json)?.command ?? (rawInput as Json)?.cmd;
  if (Array.isArray(command)) return quote(command.map(String));
  return typeof command === 'string' ? command : (title ?? '').replace(/^`(.*)`$/s, '$1');
}

function pathsOf({ locations, content, rawInput }: ToolCallUpdate): string[] {
  const input = rawInput as Json;
  return [
    ...(locations ?? []).map(({ path }) => path),
    ...(content ?? []).map((part) => (part.type === 'diff' ? part.path : null)),
    input?.path ?? input?.file_path ?? input?.filePath,
  ].filter((path) => typeof path === 'string');
}
