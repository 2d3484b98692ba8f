import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { plan, ROOT, world, writeFiles } from '../support/world.ts';

const { repo } = world();
const configured = world();
const outcomes = (r) => r.ledger().map(({ outcome }) => outcome);

/** A stand-in for Claude Code, for what the real one does only after many minutes. `say` prints an event. */
function standIn(r, script) {
  r.write({ '../claude': `#!/bin/sh\ncat > /dev/null; say() { echo "$1"; }\n${script}\n` });
  r.env.RALPH_CLAUDE_BIN = join(r.out, 'claude');
  return (...flags) => r.json('run', '--agent', 'claude', '--review', 'off', '--retry-delay', '10ms', ...flags);
}

describe.concurrent('the end of a call', () => {
  test('an agent that stays after its answer is ended, and one that goes silent times out', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const run = standIn(
      r,
      `[ $RALPH_ITERATION = 2 ] && mkdir work && touch work/T1 && say '{"type": "result", "result": "ok"}'\nsleep 600`,
    );
    expect(await run('--idle-timeout', '1s')).toMatchObject({
      state: 'done',
      log: expect.stringContaining('printed nothing for 1'),
    });
    expect(outcomes(r)).toEqual(['timeout', 'answered']);
  });

  test('a CLI that is still retrying when its time is up met an outage, which the fallback agent bridges', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const run = standIn(r, `say '{"type": "system", "subtype": "api_retry", "error_status": 529}'; sleep 600`);
    const flags = ['--agent-timeout', '2s', '--retry-delay', '1h', '--max-failures', '1'];
    expect(await run(...flags, '--fallback-agent', r.agent('work'))).toMatchObject({ state: 'done', iterations: 1 });
    expect(r.ledger()).toMatchObject([{ outcome: 'outage', costUsd: null }, { outcome: 'answered' }]);
  });

  test('calls that time out without telling their cost use up the cap, and the person is told', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run('sleep 600', '--agent-timeout', '300ms', '--max-total-cost-usd', '0.8');
    expect(result).toMatchObject({ state: 'exhausted', costUsd: 1 });
    expect(result.log).toMatch(
      /counted as \$0.50, by its duration[\s\S]*cost \$1.00, which is above its cap of \$0.80/,
    );
    expect(r.ledger()).toMatchObject([{ estimated: true }, { estimated: true }]);
  });
});

describe.concurrent('choices', () => {
  test("a user's defaults lie below ralph.yml, and a task's model above both", async () => {
    const r = configured.repo({
      'PLAN.md': plan(2, (n) => (n === 2 ? '- **model:** large-2\n' : '')),
      'ralph.yml': 'effort: low\n',
    });
    writeFiles(configured.home, { 'config.yml': '\uFEFFmodel: small-1\r\nEffort: max\r\nreviewEffort: high\r\n' });
    const note = 'echo "$RALPH_ROLE $RALPH_MODEL $RALPH_EFFORT" >> "$OUT/choices"';
    const result = await r.run({ implement: `${note}; work`, review: `${note}; verdict RUGGED fine` });
    expect(r.noted('choices').trim().split('\n'), result.log).toEqual([
      'implement small-1 low',
      'review small-1 high',
      'implement large-2 low',
      'review small-1 high',
    ]);
  });

  test('what goes with the usual agent is not given to another, and a fault names its file and line', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    r.env.RALPH_HOME = join(r.out, 'own');
    r.write({ '../own/config.yml': 'agent: claude\nmodel: opus\nmaxIterations: 7\n' });
    const dryRun = (...flags) => r.json('run', '--dry-run', ...flags);
    expect((await dryRun()).options).toMatchObject({ model: 'opus', maxIterations: 7 });
    expect((await dryRun('--agent', 'codex')).options).not.toHaveProperty('model');
    r.write({ '../own/config.yml': 'agent: claude\neffort: lots\n' });
    expect(await dryRun()).toMatchObject({ code: 2, log: expect.stringMatching(/own\/config.yml:2.*one of none/) });
  });
});

describe.concurrent('--acp-cmd', () => {
  const scripted = (mode = '') => `node ${join(ROOT, 'test/support/acp-agent.mjs')} ${mode}`;
  const run = (r, command, ...flags) => r.json('run', '--acp-cmd', command, '--review', 'off', ...flags);

  test.for([
    ['cat', 'no valid answer'],
    ['echo "Usage: tool FILE" >&2; exit 3', 'exited with 3 (Usage: tool FILE)'],
    ['echo Welcome; sleep 600', 'did not answer within 15 s'],
  ])('`%s` is refused before a run starts', async ([command, why]) => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await run(r, command);
    expect({ ...result, dirt: r.dirt() }).toMatchObject({ code: 2, log: expect.stringContaining(why), dirt: '' });
  });

  test('a model that the agent lacks is asked about, and its choices and cost come through', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect(await run(r, scripted(), '--model', 'huge', '--effort', 'high')).toMatchObject({
      state: 'escalated',
      reason: expect.stringContaining('It offers small, large'),
    });
    expect(await r.json('resume', '--model', 'large')).toMatchObject({ state: 'done', costUsd: 0.25 });
    expect(r.read('work/T1')).toBe('large high');
  });

  test.for([
    ['logged-out', 'not logged in', null],
    ['crashes', 'the agent exited with 7', 0.25],
  ])('an agent that fails (%s) has the cause named', async ([mode, reason, costUsd]) => {
    expect(await run(repo({ 'PLAN.md': plan(1) }), scripted(mode), '--max-failures', '1')).toMatchObject({
      state: 'escalated',
      reason: expect.stringContaining(reason),
      costUsd,
    });
  });
});
