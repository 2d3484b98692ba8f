import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { installAgents, MODULES, useAgent } from '../support/agents.ts';
import { scriptedModel } from '../support/model.ts';
import { CLI, plan, until, world } from '../support/world.ts';

const { repo, env } = world();
beforeAll(installAgents);

test('the real Claude Code starts, watches, steers and stops a run of its own folder, and can give no command', async () => {
  const elsewhere = repo({ 'PLAN.md': plan(1) });
  await elsewhere.run('work', '--name', 'elsewhere');
  const r = repo({ 'PLAN.md': plan(2) });
  r.write({ 'ralph.yml': JSON.stringify({ agentCmd: r.agent('hold $RALPH_TASK_ID; work') }) });
  const calls = [
    ['start', { testCmd: 'touch ran' }],
    ['start', { plan: join(elsewhere.dir, 'PLAN.md') }],
    ['status', { name: 'elsewhere' }],
    ['start', { name: 'mine', maxIterations: 5 }],
    ['steer', { note: 'Use cents.' }],
    ['watch', { seconds: 0 }],
    ['stop', { now: true }],
  ];
  const model = await scriptedModel(async ({ turn }) => {
    if (turn === 4) await r.reached('T1');
    if (turn === 5) r.release('T1');
    if (turn === 5) await r.reached('T2');
    return calls[turn] ? { tool: `mcp__ralph__${calls[turn][0]}`, input: calls[turn][1] } : { text: 'Stopped.' };
  });
  const name = useAgent(r, 'claude', model.url);
  const config = JSON.stringify({ mcpServers: { ralph: { command: process.execPath, args: [CLI, 'mcp'] } } });
  const flags = ['--model', name, '--mcp-config', config, '--allowedTools', 'mcp__ralph'];
  const options = { cwd: r.dir, env: { ...env, ...r.env }, extendEnv: false, input: 'Run the plan.' };
  await execa(join(MODULES, '.bin', 'claude'), ['-p', ...flags], options).finally(model.close);

  const results = model.requests
    .at(-1)
    .body.messages.flatMap(({ content }) => content)
    .filter(({ type }) => type === 'tool_result')
    .map(({ content }) => content[0].text ?? content);
  const expected = [
    /testCmd/,
    /is outside/,
    /no run named "elsewhere"/,
    /"state":"running"/,
    /next prompt/,
    /Iteration 2: T2/,
    /"state":"stopped"/,
  ];
  expect(results).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect([r.prompts()[1], r.has('ran')]).toEqual([expect.stringContaining('Use cents.'), false]);
});

test('a watch tells its progress and can be cancelled, and a long plan is cut', async () => {
  const r = repo({ 'PLAN.md': plan(200) });
  await r.run('hold T1', '--name', 'long', '--detach');
  const server = execa(process.execPath, [CLI, 'mcp'], { cwd: r.dir, env: { ...env, ...r.env }, extendEnv: false });
  const got = [];
  createInterface(server.stdout).on('line', (line) => got.push(JSON.parse(line)));
  const send = (method, params, id) =>
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  send('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 't', version: '1' } }, 1);
  send('notifications/initialized');
  send('tools/call', { name: 'watch', arguments: { seconds: 600 }, _meta: { progressToken: 'p' } }, 2);
  await until(() => got.some(({ params }) => params?.progressToken === 'p'));
  send('notifications/cancelled', { requestId: 2 });
  send('tools/call', { name: 'tasks', arguments: {} }, 3);
  await until(() => got.some(({ id }) => id === 3));
  const { tasks, progress } = JSON.parse(got.find(({ id }) => id === 3).result.content[0].text);
  server.stdin.end();
  await server;
  expect([tasks.length, progress.total, got.some(({ id }) => id === 2)]).toEqual([60, 200, false]);
  await r.ralph('stop', 'long', '--now');
});
