import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { filesUnder } from '../../system/disk/files.ts';
import { installAgents, isReview, RUGGED, SILENCE, TOOLS, useAgent, withModel } from '../support/agents.ts';
import { scriptedModel } from '../support/model.ts';
import { hasSandbox, plan, until, world } from '../support/world.ts';

// What is particular to one real CLI, against a scripted model on loopback.
const { repo } = world();
beforeAll(installAgents);

const withClaude = (files, script, work) => withModel(repo(files), 'claude', script, work);

describe.concurrent('claude', () => {
  const { write, shell } = TOOLS.claude;
  const work = (cwd) => write(join(cwd, 'work/T1'), 'done');

  test('a denied command is named, and words about limits in the work are no limit', async () => {
    const script = ({ turn, cwd }) =>
      [shell('perl -e "print 1"'), work(cwd), { text: 'It answers 429: usage limit reached.' }][turn];
    await withClaude({ 'PLAN.md': plan(1) }, script, async (_, run) => {
      expect(await run('--review', 'off')).toMatchObject({
        state: 'done',
        log: expect.stringMatching(/denied `perl -e.*--allow-cmd perl/),
      });
    });
  });

  test.runIf(process.getuid() === 0)('as root, --allow-dangerous calls a person after one try', async () => {
    await withClaude(
      { 'PLAN.md': plan(1) },
      () => ({ text: 'Done.' }),
      async (r, run) => {
        r.env.IS_SANDBOX = '';
        const { state, reason } = await run('--allow-dangerous');
        expect([state, reason, r.ledger().length]).toEqual(['escalated', expect.stringContaining('as root'), 1]);
      },
    );
  });

  test("an agent that follows a whole path into the person's folder is sent to its copy, and no flag is advised", async () => {
    const script = ({ prompt, turn, cwd }, r) =>
      [work(prompt.includes(`You have a copy in ${cwd},`) ? cwd : r.dir), { text: 'Done.' }][turn];
    await withClaude({ 'PLAN.md': plan(1) }, script, async (r, run) => {
      const result = await run('--review', 'off');
      expect(result, result.log).toMatchObject({ state: 'done', iterations: 2 });
      expect([result.log.includes('--allow-dangerous'), r.dirt()]).toEqual([false, '']);
    });
  });

  test("a red check of the task's own goes back to the agent in its call, twice at most", async () => {
    const files = { 'PLAN.md': '- [ ] Make it\n  - validation: `echo "it\'s $((6 * 7))"; test -f work/T1`\n' };
    const timesTold = (prompt) => prompt.split("it's 42").length - 1;
    const script = ({ prompt, turn, cwd }) =>
      prompt.includes('not done yet') && timesTold(prompt) > 1 && turn === 0 ? work(cwd) : { text: 'Done.' };
    await withClaude(files, script, async (r, run, model) => {
      const result = await run('--review', 'off');
      expect([result.state, r.ledger().length], result.log).toEqual(['done', 2]);
      const first = model.requests.filter(({ prompt, tools }) => tools.length > 0 && !prompt.includes('not done yet'));
      expect(first.map(({ prompt }) => timesTold(prompt))).toEqual([0, 1, 2]);
    });
  });

  test('its reviewer has few tools, runs the tests, and objects with one', async () => {
    const failing = "require('node:assert').ok(require('node:fs').existsSync('work/more'), 'there is ' + 'no more');";
    const script = ({ prompt, turn, cwd }) => {
      if (!isReview(prompt))
        return [
          shell(`mkdir -p work && touch work/${prompt.includes('Tests from the') ? 'more' : 'T1'}`),
          { text: 'Done.' },
        ][turn];
      if (prompt.includes('Earlier objections')) return RUGGED;
      const verdict = { verdict: 'FRAGILE', why: 'no more', tests: [join(cwd, 'test/more.test.js')] };
      return [
        write(join(cwd, 'test/more.test.js'), failing),
        shell('npm test'),
        { tool: 'StructuredOutput', input: verdict },
      ][turn];
    };
    const files = {
      'PLAN.md': plan(1),
      'package.json': '{"scripts": {"test": "node --test"}}',
      'test/a.test.js': "require('node:test')('a', () => {});",
    };
    await withClaude(files, script, async (r, run, model) => {
      const result = await run();
      expect([result.state, r.ledger().length, r.read('test/more.test.js')], result.log).toEqual(['done', 4, failing]);
      const reviews = model.requests.filter(({ prompt, tools }) => isReview(prompt) && tools.length > 0);
      expect(JSON.stringify(reviews[2].body)).toContain('there is no more');
      expect(reviews[0].tools.toSorted()).toEqual([
        'Bash',
        'Edit',
        'Glob',
        'Grep',
        'Read',
        'StructuredOutput',
        'Write',
      ]);
      expect(model.requests.flatMap(({ tools }) => tools)).not.toContain('SendMessage');
    });
  });

  test("a person's edit during a review stays and costs nothing", async () => {
    const script = ({ prompt, turn, cwd }, r) => {
      if (isReview(prompt)) r.write({ 'notes.txt': 'mine' });
      return isReview(prompt) ? RUGGED : [write(join(cwd, 'work/T1'), 'x'), { text: 'Done.' }][turn];
    };
    await withClaude({ 'PLAN.md': plan(1) }, script, async (r, run) => {
      expect({ ...(await run()), dirt: r.dirt() }).toMatchObject({
        state: 'done',
        iterations: 1,
        dirt: '?? notes.txt',
      });
    });
  });

  test("the user's own session in the same folder is neither resumed nor written to", async () => {
    await withClaude(
      { 'PLAN.md': plan(1) },
      ({ turn, cwd }) => [work(cwd), { text: 'Done.' }][turn],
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
    await withClaude(
      { 'PLAN.md': plan(1) },
      ({ turn, cwd }) => [work(cwd), { text: 'Done.' }][turn],
      async (_, run) => {
        expect((await run('--review', 'off', '--sandbox')).state).toBe('done');
      },
    );
  });

  test('context in use, not tokens summed, rotates the agent, and the ended call is priced from its tokens', async () => {
    const look = (cwd, tokens) => ({ tool: 'Read', input: { file_path: join(cwd, 'PLAN.md') }, tokens });
    const script = ({ prompt, turn, cwd }) => {
      if (prompt.includes('Write the handoff')) return { text: 'Only the file is left.' };
      if (prompt.includes('Only the file is left.'))
        return [look(cwd, 60_000), look(cwd, 60_000), work(cwd), { text: 'Done.' }][turn];
      return turn === 0 ? look(cwd, 120_000) : SILENCE;
    };
    await withClaude({ 'PLAN.md': plan(1) }, script, async (r, run) => {
      expect(await run('--review', 'off')).toMatchObject({ state: 'done', iterations: 1 });
      expect(r.ledger().map(({ outcome, estimated }) => [outcome, estimated])).toEqual([
        ['rotated', true],
        ['answered', false],
        ['answered', false],
      ]);
    });
  });

  test('the cap on one call ends the run as exhausted', async () => {
    await withClaude(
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

  test('a verdict comes through its schema, and outlasts a shell in the background', async () => {
    const inBackground = (call) => ({ ...call, input: { ...call.input, run_in_background: true } });
    const script = ({ prompt, turn, cwd }) => {
      if (isReview(prompt))
        return turn === 0
          ? inBackground(shell('sleep 600'))
          : { tool: 'StructuredOutput', input: { verdict: 'RUGGED', why: 'by the schema' } };
      return [inBackground(shell('sleep 600')), { tool: 'EnterWorktree', input: {} }, work(cwd), { text: 'Done.' }][
        turn
      ];
    };
    await withClaude({ 'PLAN.md': plan(1) }, script, async (r, run, model) => {
      const result = await run('--effort', 'low', '--review-effort', 'high', '--model', 'claude-opus-5-6');
      expect(result).toMatchObject({
        state: 'done',
        iterations: 1,
        log: expect.stringContaining('RUGGED, by the schema'),
      });
      expect(result.log).toContain('bills that key and not a subscription');
      const effortOf = (reviews) =>
        model.requests.findLast(({ prompt }) => isReview(prompt) === reviews && prompt.includes('Make part')).body
          .output_config.effort;
      expect({ implement: effortOf(false), review: effortOf(true), worktrees: r.has('.claude/worktrees') }).toEqual({
        implement: 'low',
        review: 'high',
        worktrees: false,
      });
    });
  });

  test("a subscription's limit is waited out until its reset", async () => {
    const reset = Math.floor(Date.now() / 1000) + 7200;
    const script = () => ({
      status: 429,
      headers: { 'anthropic-ratelimit-unified-status': 'rejected', 'anthropic-ratelimit-unified-reset': reset },
      error: { type: 'rate_limit_error', message: 'no' },
    });
    await withClaude({ 'PLAN.md': plan(1) }, script, async (r, run) => {
      Object.assign(r.env, { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'a-made-up-token' });
      const { name } = await run('--detach');
      await until(async () => (await r.json('status', name)).state !== 'running');
      expect((await r.json('status', name)).reason).toContain(
        `until ${new Date(reset * 1000).toISOString().slice(0, 18)}`,
      );
      expect(r.log()).not.toContain('bills that key');
      await r.ralph('stop');
    });
  });

  test("an unknown model's window is not guessed low, and the one that it reports holds for the next run", async () => {
    const script = ({ prompt, turn, cwd }) => {
      if (prompt.includes('Write the handoff')) return { text: 'Only the file is left.' };
      if (turn === 0) return { ...work(cwd), tokens: prompt.includes('Only the file is left.') ? 1000 : 120_000 };
      return sleep(2500, { text: 'Done.' });
    };
    for (const outcome of ['answered', 'rotated']) {
      await withClaude({ 'PLAN.md': plan(1) }, script, async (r, run) => {
        r.env.CLAUDE_CODE_MAX_CONTEXT_TOKENS = '200000';
        expect((await run('--review', 'off', '--model', 'house-model')).state).toBe('done');
        expect(r.ledger()[0].outcome).toBe(outcome);
      });
    }
  });

  test('it can review the work of another agent', async () => {
    await withClaude(
      { 'PLAN.md': plan(1) },
      () => RUGGED,
      async (r) => {
        expect((await r.run('work', '--review-agent', 'claude')).state).toBe('done');
        expect(r.ledger().map(({ agent }) => agent)).toEqual(['custom', 'claude']);
      },
    );
  });
});

describe.concurrent('codex', () => {
  const { write, shell } = TOOLS.codex;

  test('a cap ends a call that never answers, by the tokens of its requests', async () => {
    const script = () => sleep(300, { ...shell('true'), tokens: 100_000 });
    await withModel(repo({ 'PLAN.md': plan(1) }), 'codex', script, async (r, run, model) => {
      expect(await run('--max-total-cost-usd', '0.3')).toMatchObject({ state: 'exhausted' });
      expect(r.ledger()).toMatchObject([{ outcome: 'capped', estimated: true }]);
      expect(r.ledger()[0].tokens.input).toBeGreaterThanOrEqual((model.requests.length - 1) * 100_000);
    });
  });

  test('calls that run at once are ended when together they reach the cap', async () => {
    // Each request costs about $1.25.
    const script = () => sleep(1000, { ...shell('true'), tokens: 1_000_000 });
    const r = repo({ 'PLAN.md': plan(2, () => '- **depends on:** none\n') });
    await withModel(r, 'codex', script, async (_, run) => {
      const result = await run('--parallel', '2', '--max-total-cost-usd', '10', '--context-window', '10000000');
      expect(result, result.log).toMatchObject({ state: 'exhausted' });
      expect([result.log.match(/implement: codex/g).length, result.costUsd], result.log).toEqual([
        2,
        expect.toSatisfy((usd) => usd >= 10 && usd < 13),
      ]);
    });
  });

  test('its default model is priced under a cap, and a review has its schema and effort', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const model = await scriptedModel(() => RUGGED);
    useAgent(r, 'codex', model.url);
    const flags = ['--review-agent', 'codex', '--review-effort', 'low', '--max-total-cost-usd', '5'];
    const result = await r.run(`work; echo '{"result": "", "total_cost_usd": 0}'`, ...flags).finally(model.close);
    expect(result, result.log).toMatchObject({ state: 'done', costUsd: 0.01 });
    const { reasoning, text } = model.requests[0].body;
    expect({ reasoning, schema: text.format.schema }).toMatchObject({
      reasoning: { effort: 'low' },
      schema: { additionalProperties: false, required: Object.keys(text.format.schema.properties) },
    });
  });

  test.skipIf(!hasSandbox)("in the engine's sandbox its commands run, and its reviewer cannot write", async () => {
    const script = ({ prompt, turn, cwd }) =>
      (isReview(prompt)
        ? [write(join(cwd, 'sneaked'), 'x'), RUGGED]
        : [shell('mkdir work && touch work/T1'), { text: 'Done.' }])[turn];
    await withModel(repo({ 'PLAN.md': plan(1) }), 'codex', script, async (r, run) => {
      const result = await run('--sandbox');
      expect({ ...result, sneaked: r.has('sneaked') }, result.log).toMatchObject({
        state: 'done',
        iterations: 1,
        sneaked: false,
      });
    });
  });

  test.skipIf(!hasSandbox)('where its own sandbox cannot start, the person is told after one call', async () => {
    const script = ({ turn }) => [shell('mkdir work && touch work/T1'), { text: 'Done.' }][turn];
    await withModel(repo({ 'PLAN.md': plan(1) }), 'codex', script, async (r, run) => {
      // As in a container that may make no user namespaces.
      const confined = `exec bwrap --dev-bind / / --unshare-user --disable-userns --cap-drop ALL ${r.env.RALPH_CODEX_BIN} "$@"`;
      r.write({ '../codex': `#!/bin/sh\n${confined}\n` });
      r.env.RALPH_CODEX_BIN = join(r.out, 'codex');
      const result = await run();
      expect(result, result.log).toMatchObject({
        state: 'escalated',
        reason: expect.stringContaining('cannot start its sandbox'),
      });
      expect(r.ledger()).toHaveLength(1);
    });
  });
});

test('an effort that the agent does not take is refused before the run', async () => {
  const r = repo({ 'PLAN.md': plan(1) });
  r.env.RALPH_GEMINI_BIN = '/bin/false';
  expect(await r.json('run', '--agent', 'gemini', '--effort', 'high')).toMatchObject({
    code: 2,
    log: expect.stringContaining('gemini does not take the effort "high"'),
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

// Each reply here has a form that a real model gave. The benchmark in docs/measurements.md names the model.
describe.concurrent('aider with a small model', () => {
  const files = {
    'PLAN.md': '- [ ] Greet in hello.txt\n  - validation: `grep -q hi hello.txt`\n',
    'hello.txt': 'no\n',
  };
  const block = (above, text) => `${above}\n\`\`\`\n${text}\n\`\`\`\n`;

  test('it is asked only to edit, prose above a code block is no file, and a review without a verdict is asked anew', async () => {
    const script = ({ prompt }) => {
      if (isReview(prompt)) return prompt.includes('ended without a verdict') ? RUGGED : { text: 'It is correct.' };
      return { text: block('hello.txt', 'hi') + block('new.txt', 'new') + block('Commit message:', 'T1: Greet') };
    };
    await withModel(repo(files), 'aider', script, async (r, run, model) => {
      const result = await run();
      expect(result, result.log).toMatchObject({ state: 'done', iterations: 1 });
      expect(model.requests[0].prompt).not.toMatch(/git status|manifest|Commit:/);
      expect([r.git('ls-files', '*.txt', 'Commit*'), r.dirt()]).toEqual(['hello.txt\nnew.txt', '']);
    });
  });
});
