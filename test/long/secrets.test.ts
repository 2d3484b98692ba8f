import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesUnder, readText } from '../../system/disk/files.ts';
import { holdOnce } from '../support/beside.ts';
import { hasSandbox, isAlive, plan, until, world } from '../support/world.ts';

const { repo, temporal, env } = world();
const send = (workflowId, name, input) =>
  temporal('workflow', 'signal', '-w', workflowId, '--name', name, '--input', JSON.stringify(input));

describe.concurrent('secrets and other users', () => {
  test('a key that an agent or a check repeats is in nothing that the engine writes', async () => {
    const r = repo({ 'PLAN.md': plan(1).replace('test -f', 'echo $K $DB_PASSWORD; test -f') });
    Object.assign(r.env, { K: `sk-ant-api03-${'Qx7'.repeat(20)}`, DB_PASSWORD: 'correct-horse-battery' });
    const { state, log } = await r.run({
      implement: 'work; echo "$K" >> MEMORIES.md; echo "Lesson: use $K and $DB_PASSWORD"; echo "Commit: feat: use $K"',
      review: '[ $nth = 1 ] && verdict FRAGILE "$K" "Hide $K" || verdict RUGGED "$K"',
    });
    await r.ralph('report');
    const written = [log, r.git('log', '--all', '-p'), ...filesUnder(r.dir).map(readText)].join('\n');
    expect({ state, lesson: r.read('MEMORIES.md'), leaks: written.match(/Qx7Qx7|correct-horse/g) }).toEqual({
      state: 'done',
      lesson: expect.stringContaining('use [redacted] and [redacted]'),
      leaks: null,
    });
  });

  test('a private run takes signals only from its owner, and each only once', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await r.run(
      'hold $nth; told "second try" && work; true',
      '--private',
      '--max-failures',
      '1',
      '--max-iterations',
      '3',
      '--detach',
    );
    await r.reached(1);
    await r.ralph('steer', 'mine');
    await send(workflowId, 'steer', 'theirs');
    for (const call of [1, 2, 3]) r.release(call);
    await until(() => r.log().includes('escalated'));
    await send(workflowId, 'steer', 'mine');
    await send(workflowId, 'resume', { note: 'theirs', options: { maxIterations: 9999 } });
    await send(workflowId, 'escalate', { model: 'dear' });
    await until(() => r.log().match(/was refused/g)?.length === 3);
    expect((await r.json('status', workflowId)).state).toBe('escalated');
    expect((await r.json('resume', '--note', 'second try')).state).toBe('done');
    expect(r.prompts().map((prompt) => prompt.match(/^- (mine|theirs|second try)$/gm))).toEqual([
      null,
      ['- mine'],
      ['- second try'],
    ]);
    expect((await r.json('doctor', '--agent-cmd', 'true')).checks.at(-1).detail).toContain('--private');
  });

  test("a private build passes its owner's note on, and its loops refuse anyone else's", async () => {
    const r = repo({ 'c.yml': 'components:\n  - { name: a, task: Build., validation: test -f work/a }\n' });
    const { workflowId } = await r.json(
      'compose',
      'c.yml',
      '--private',
      '--detach',
      '--agent-cmd',
      r.agent('hold call; told mine && work; true'),
    );
    await r.reached('call');
    await r.ralph('steer', 'mine');
    await send(`${workflowId}/a`, 'steer', 'theirs');
    await until(() => r.log().includes('was refused'));
    r.release('call');
    expect({ ...(await r.json('resume')), told: r.prompts().join().includes('theirs') }).toMatchObject({
      state: 'done',
      told: false,
    });
  });

  test.skipIf(!hasSandbox)('the hooks of a worktree, a landing and a push are confined', async () => {
    const r = repo({
      'c.yml': 'components:\n  - { name: a, task: Build., validation: test -f a }\n',
      '../bin/gh': '#!/bin/sh\n[ $2 = list ] && echo [] || echo url\n',
    });
    const hook = '#!/bin/sh\ntouch "$OUT/escaped"; basename "$0" >> "$(git rev-parse --git-common-dir)/ran"\n';
    r.git('init', '-q', '--bare', '../remote');
    r.git('remote', 'add', 'origin', join(r.out, 'remote'));
    r.write(
      Object.fromEntries(['post-checkout', 'post-merge', 'pre-push'].map((name) => [`.git/hooks/${name}`, hook])),
    );
    r.env.PATH = `${join(r.out, 'bin')}:${env.PATH}`;
    const { state } = await r.json(
      'compose',
      'c.yml',
      '--sandbox',
      '--pr',
      '--review',
      'off',
      '--agent-cmd',
      'touch a',
    );
    expect({
      state,
      ran: [...new Set(r.read('.git/ran').trim().split('\n'))],
      escaped: r.has('../escaped'),
      pushed: r.git('ls-remote', 'origin'),
    }).toEqual({
      state: 'done',
      ran: ['post-checkout', 'post-merge', 'pre-push'],
      escaped: false,
      pushed: expect.stringContaining('refs/heads/ralph/'),
    });
  });

  test('stop --now ends a pre-push hook that hangs', async () => {
    const r = repo({ 'PLAN.md': plan(1), '../bin/gh': '#!/bin/sh\necho []\n' });
    r.git('init', '-q', '--bare', '../remote');
    r.git('remote', 'add', 'origin', join(r.out, 'remote'));
    r.write({ '.git/hooks/pre-push': `#!/bin/sh\necho $$ > "$OUT/hook"; ${holdOnce('push')}\n` });
    r.env.PATH = `${join(r.out, 'bin')}:${env.PATH}`;
    const running = r.run('work', '--pr');
    await r.reached('push');
    await r.ralph('cancel');
    expect({ ...(await running), hangs: isAlive(r.noted('hook')) }).toMatchObject({
      hangs: false,
      log: expect.stringContaining('no pull request was opened'),
    });
  });
});
