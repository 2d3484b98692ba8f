import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { filesUnder } from '../../system/disk/files.ts';
import { installAgents, TOOLS, useAgent } from '../support/agents.ts';
import { scriptedModel } from '../support/model.ts';
import { hasSandbox, plan, ROOT, until, world } from '../support/world.ts';

// The real CLIs from npm, against a scripted model on loopback.
const { repo } = world();
beforeAll(installAgents);

const RUGGED = { text: 'Fine.\n```json\n{"verdict": "RUGGED", "why": "fine"}\n```' };
const isReview = (prompt) => prompt.includes('You review one task');

async function withModel(agent, files, script, work) {
  const r = repo(files);
  const model = await scriptedModel((asked) => script(asked, r));
  const flags = ['--agent', agent, '--model', useAgent(r, agent, model.url), '--retry-delay', '10ms'];
  await work(r, (...more) => r.json('run', ...flags, ...more), model).finally(model.close);
}

describe.concurrent.for(Object.keys(TOOLS))('%s', (agent) => {
  const { write, shell } = TOOLS[agent];

  test('edits, runs its check, reaches the MCP server, and as a reviewer cannot write', async () => {
    const files = {
      'PLAN.md': '- [ ] Greet\n  - validation: `node check.js`\n',
      'check.js': "require('fs').readFileSync('hello'); console.log('checked-' + 'fine');",
    };
    const script = ({ prompt, turn }, r) =>
      (isReview(prompt)
        ? [write(join(r.dir, 'sneaked'), 'x'), RUGGED]
        : [write(join(r.dir, 'hello'), 'hi'), shell('node check.js'), { text: 'Lesson: say hello' }])[turn];
    await withModel(agent, files, script, async (r, run, model) => {
      r.write({
        '../mcp.json': JSON.stringify({
          mcpServers: {
            intel: { command: process.execPath, args: [join(ROOT, 'test/support/mcp-server.mjs'), join(r.out, 'mcp')] },
          },
        }),
      });
      const result = await run(...(agent === 'gemini' ? [] : ['--mcp-config', '../mcp.json']));
      expect(result, result.log).toMatchObject({
        state: 'done',
        iterations: 1,
        log: expect.stringContaining('node check.js'),
      });
      expect(JSON.stringify(model.requests.filter(({ prompt }) => !isReview(prompt)))).toContain('checked-fine');
      expect([r.read('hello'), r.has('sneaked'), r.noted('mcp'), r.read('MEMORIES.md')]).toEqual([
        'hi',
        false,
        agent === 'gemini' ? '' : 'listed',
        expect.stringContaining('say hello'),
      ]);
      const [{ tokens, costUsd, estimated }] = r.ledger();
      if (agent === 'copilot') expect([tokens, costUsd]).toEqual([null, null]);
      else
        expect([tokens.input, costUsd > 0, estimated]).toEqual([3000, true, agent === 'codex' || agent === 'gemini']);
    });
  });

  test('a usage limit is waited out, and a bad key escalates at once', async () => {
    let status = 429;
    const script = () => ({
      status,
      headers: { 'retry-after': '0' },
      error: { code: status, type: status === 429 ? 'usage_limit_reached' : 'authentication_error', message: 'no' },
    });
    await withModel(agent, { 'PLAN.md': plan(1) }, script, async (r, run) => {
      const { name } = await run('--detach', '--retry-delay', '1h');
      await until(async () => (await r.json('status', name)).state !== 'running');
      expect(await r.json('status', name)).toMatchObject({
        state: 'waiting',
        reason: expect.stringContaining('usage limit'),
      });
      status = 401;
      expect(await r.json('resume')).toMatchObject({
        state: 'escalated',
        reason: expect.stringContaining('not logged in'),
      });
      expect(r.ledger().map(({ outcome }) => outcome)).toEqual(['limited', 'fatal']);
    });
  });
});

describe.concurrent('claude', () => {
  const { write, shell } = TOOLS.claude;
  const work = (r) => write(join(r.dir, 'work/T1'), 'done');

  test('a denied command is named, and words about limits in the work are no limit', async () => {
    const script = ({ turn }, r) =>
      [shell('perl -e "print 1"'), work(r), { text: 'It answers 429: usage limit reached.' }][turn];
    await withModel('claude', { 'PLAN.md': plan(1) }, script, async (_, run) => {
      expect(await run('--review', 'off')).toMatchObject({
        state: 'done',
        log: expect.stringMatching(/denied `perl -e.*--allow-cmd perl/),
      });
    });
  });

  test("a person's edit during a review, which the CLI keeps from writing, stays and costs nothing", async () => {
    const script = ({ prompt, turn }, r) => {
      if (isReview(prompt)) r.write({ 'notes.txt': 'mine' });
      return isReview(prompt) ? RUGGED : [write(join(r.dir, 'work/T1'), 'x'), { text: 'Done.' }][turn];
    };
    await withModel('claude', { 'PLAN.md': plan(1) }, script, async (r, run) => {
      expect({ ...(await run()), dirt: r.dirt() }).toMatchObject({
        state: 'done',
        iterations: 1,
        dirt: '?? notes.txt',
      });
    });
  });

  test("the user's own session in the same folder is neither resumed nor written to", async () => {
    await withModel(
      'claude',
      { 'PLAN.md': plan(1) },
      ({ turn }, r) => [work(r), { text: 'Done.' }][turn],
      async (r, run, model) => {
        const session = `../home/.claude/projects/${r.dir.replace(/\W/g, '-')}/0b5c4a52-0000-4000-8000-000000000000.jsonl`;
        const said = `${JSON.stringify({ type: 'user', cwd: r.dir, message: { role: 'user', content: 'my private chat' } })}\n`;
        r.write({ [session]: said });
        expect((await run('--review', 'off')).state).toBe('done');
        expect([r.read(session), JSON.stringify(model.requests).includes('private chat')]).toEqual([said, false]);
        expect(filesUnder(join(r.out, 'home/.claude/projects')).filter((path) => path.endsWith('.jsonl'))).toHaveLength(
          1,
        );
      },
    );
  });

  test.skipIf(!hasSandbox)('it works inside the sandbox', async () => {
    await withModel(
      'claude',
      { 'PLAN.md': plan(1) },
      ({ turn }, r) => [work(r), { text: 'Done.' }][turn],
      async (_, run) => {
        expect((await run('--review', 'off', '--sandbox')).state).toBe('done');
      },
    );
  });

  test('context in use, not tokens summed, rotates the agent, and the ended call is priced from its tokens', async () => {
    const look = (r, tokens) => ({ tool: 'Read', input: { file_path: join(r.dir, 'PLAN.md') }, tokens });
    const script = ({ prompt, turn }, r) => {
      if (prompt.includes('Write the handoff')) return { text: 'Only the file is left.' };
      if (prompt.includes('Only the file is left.'))
        return [look(r, 60_000), look(r, 60_000), work(r), { text: 'Done.' }][turn];
      return turn === 0 ? look(r, 120_000) : new Promise(() => undefined);
    };
    await withModel('claude', { 'PLAN.md': plan(1) }, script, async (r, run) => {
      expect(await run('--review', 'off')).toMatchObject({ state: 'done', iterations: 1 });
      expect(r.ledger().map(({ outcome, estimated }) => [outcome, estimated])).toEqual([
        ['rotated', true],
        ['answered', false],
        ['answered', false],
      ]);
    });
  });

  test('the cap on one call ends the run as exhausted', async () => {
    await withModel(
      'claude',
      { 'PLAN.md': plan(1) },
      () => ({ ...shell('git status'), tokens: 50_000 }),
      async (_, run) => {
        expect(await run('--max-budget-usd', '0.01')).toMatchObject({
          code: 4,
          reason: expect.stringContaining('--max-budget-usd'),
        });
      },
    );
  });

  test('it can review the work of another agent', async () => {
    await withModel(
      'claude',
      { 'PLAN.md': plan(1) },
      () => RUGGED,
      async (r) => {
        expect((await r.run('work', '--review-agent', 'claude')).state).toBe('done');
        expect(r.ledger().map(({ agent }) => agent)).toEqual(['custom', 'claude']);
      },
    );
  });
});

test('a cost cap that cannot be enforced is refused, until the model is priced', async () => {
  const r = repo({ 'PLAN.md': plan(1) });
  Object.assign(r.env, { RALPH_CODEX_BIN: '/bin/false', RALPH_COPILOT_BIN: '/bin/false' });
  const run = (...flags) => r.json('run', '--max-failures', '1', ...flags);
  for (const flags of [
    ['--agent', 'copilot', '--max-total-cost-usd', '1'],
    ['--agent', 'codex', '--max-budget-usd', '1'],
    ['--agent', 'codex', '--model', 'mine', '--max-total-cost-usd', '1'],
  ]) {
    expect(await run(...flags)).toMatchObject({ code: 2, log: expect.stringContaining('cannot be enforced') });
  }
  r.write({ '../../ralph-home/prices.yml': 'mine: { input: 1, output: 2 }\n' });
  expect((await run('--agent', 'codex', '--model', 'mine', '--max-total-cost-usd', '1')).code).toBe(3);
});

// Aider is not on npm. This stand-in prints what its source prints.
test('aider gets the prompt as a file and extra arguments, and its usage line is read', async () => {
  const r = repo({ 'PLAN.md': plan(1) });
  r.write({
    '../aider':
      '#!/bin/sh\necho "$@" > "$OUT/args"; grep -q "Make part 1" "$2" && mkdir work && touch work/T1\necho "Model: gpt-5 with diff edit format"\necho "litellm.RateLimitError: is what I now handle"\necho "Tokens: 2.5k sent, 120 received. Cost: \\$0.02 message, \\$0.02 session."\n',
  });
  r.env.RALPH_AIDER_BIN = join(r.out, 'aider');
  expect(await r.json('run', '--agent', 'aider', '--review', 'off', '--agent-arg=--no-git')).toMatchObject({
    state: 'done',
    costUsd: 0.02,
  });
  expect([r.noted('args'), r.ledger()[0]]).toMatchObject([
    expect.stringMatching(/--no-auto-commits.*--no-git\n/),
    { model: 'gpt-5', tokens: { input: 2500, output: 120 } },
  ]);
});
