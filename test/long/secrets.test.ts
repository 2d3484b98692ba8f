import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesUnder, readText } from '../../system/disk/files.ts';
import { holdOnce } from '../support/beside.ts';
import { hasSandbox, isAlive, plan, world } from '../support/world.ts';

const { repo, env } = world();

describe.concurrent('secrets and hooks', () => {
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

  test.skipIf(!hasSandbox)('the hooks of a build’s landing and of a push are confined', async () => {
    const r = repo({
      'c.yml': 'components:\n  - { name: a, task: Build., validation: test -f a }\n',
      '../bin/gh': '#!/bin/sh\n[ $2 = list ] && echo [] || echo url\n',
    });
    const hook = '#!/bin/sh\ntouch "$OUT/escaped"; echo "confined $(basename "$0")"\n';
    r.git('init', '-q', '--bare', '../remote');
    r.git('remote', 'add', 'origin', join(r.out, 'remote'));
    r.write(Object.fromEntries(['post-merge', 'pre-push'].map((name) => [`.git/hooks/${name}`, hook])));
    r.env.PATH = `${join(r.out, 'bin')}:${env.PATH}`;
    const { state, workflowId } = await r.json(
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
      ran: filesUnder(join(env.RALPH_HOME, 'runs', workflowId))
        .filter((path) => path.endsWith('/stdout'))
        .flatMap((path) => /confined (\S+)/.exec(readText(path))?.[1] ?? [])
        .sort(),
      escaped: r.has('../escaped'),
      pushed: r.git('ls-remote', 'origin'),
    }).toEqual({
      state: 'done',
      ran: ['post-merge', 'pre-push'],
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
