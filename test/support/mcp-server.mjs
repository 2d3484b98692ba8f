// The least that an MCP server can be: it lists one tool, over stdio.
import { createInterface } from 'node:readline';

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'intel', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'find_symbol', description: 'Finds a symbol.', inputSchema: { type: 'object', properties: {} } }],
  }),
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answer = results[method]
    ? { result: results[method](params) }
    : { error: { code: -32601, message: 'unknown method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  if (method === 'tools/list') (await import('node:fs')).writeFileSync(process.argv[2], 'listed');
}
