import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { filesUnder } from '../../system/disk/files.ts';
import { installAgents, isReview, RUGGED, SILENCE, TOOLS, withModel } from '../support/agents.ts';
import { hasSandbox, plan, world } from '../support/world.ts';

// What is particular to one real CLI, against a scripted model on loopback.
const { repo } = world();
beforeAll(installAgents);

const withClaude = (files, script, work) => withModel(repo(files), 'claude', script, work);

describe.concurrent('claude', () => {
  const { write, shell } = TOOLS.claude;
  const work = (r) => write(join(r.dir, 'work/T1'), 'done');

  test('a denied command is named, and words about limits in the work are no limit', async () => {
    const script = ({ turn }, r) =>
      [shell('perl -e "print 1"'), work(r), { text: 'It answers 429: usage limit reached.' }][turn];
    await withClaude({ 'PLAN.md': plan(1) }, script, async (_, run) => {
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
    await withClaude(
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
      return turn === 0 ? look(r, 120_000) : SILENCE;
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
