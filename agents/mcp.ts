import { resolve } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options/options.ts';
import { isFile } from '../system/disk/files.ts';
import { readYaml } from '../system/disk/yaml-file.ts';
import type { CallRequest } from './adapter.ts';

const strings = z.record(z.string(), z.string()).optional();
const server = z
  .object({
    command: z.string().optional(),
    args: z.array(z.string()).optional(),
    env: strings,
    url: z.string().optional(),
    headers: strings,
  })
  .refine(({ command, url }) => command || url, 'expected a "command" or a "url"');
const schema = z.object({
  mcpServers: z.record(z.string().regex(/^[\w-]+$/), server, { error: 'expected servers by name' }),
});

/** The servers of `--mcp-config`, whose path is relative to `workdir`. */
export function readMcp({ workdir, options }: { workdir: string; options: Options }): CallRequest['mcp'] {
  if (!options.mcpConfig) return null;
  const file = resolve(workdir, options.mcpConfig);
  if (!isFile(file)) throw new UsageError(`There is no MCP configuration at ${file}. Correct --mcp-config.`);
  // JSON is YAML, and this reader names the line of a fault.
  return { file, servers: readYaml(file, []).parse(schema).mcpServers };
}
