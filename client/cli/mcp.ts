import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { realPath } from '../../system/disk/paths.ts';
import { mcpServer } from '../mcp/server.ts';

export async function mcp(): Promise<number> {
  const folder = realPath(process.cwd());
  serveStdio(() => mcpServer(folder));
  await once(process.stdin, 'end');
  return 0;
}
