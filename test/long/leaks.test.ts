import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { filesUnder, readText } from '../../system/disk/files.ts';
import { fakeKeys, randomText } from '../support/keys.ts';
import { plan, until, world } from '../support/world.ts';

const { repo, cli } = world();
const { shortOpenai, aws, stripe, githubFineGrained, npm } = fakeKeys();
const [TOKEN, PASSWORD, MAIL, LATE] = ['token', 'password', 'mail', 'late'].map((seed) => randomText(20, seed));
const ALL = [shortOpenai, aws, stripe, githubFineGrained, npm, TOKEN, PASSWORD, MAIL, LATE];
const DATABASE_URL = `postgres://shop:${PASSWORD}@localhost/shop`;
const ORDINARY = 'PORT=3000\nNODE_ENV=development\nAPI_URL=http://localhost:3000/api\n';

/** A project with two ignored .env files, in a shell that has a token. */
function project(files = {}) {
  const r = repo({ 'PLAN.md': plan(1), '.gitignore': '.env\n.env.local\n', 'web/app.js': 'start();\n', ...files });
  r.write({ '.env': `${ORDINARY}DATABASE_URL=${DATABASE_URL}\n`, 'web/.env.local': `MAIL=${MAIL}\n` });
  r.env.DEPLOY_TOKEN = TOKEN;
  return r;
}

/** The secrets in the refs, the prompts, the logs, the report and `more`. */
async function leaksOf(r, ...more) {
  await r.ralph('report');
  const written = [
    r.git('log', '--all', '-p'),
    ...r.calls().map(({ prompt }) => prompt),
    ...filesUnder(join(r.dir, 'iterations')).map(readText),
    ...more,
  ].join('\n');
  return ALL.filter((secret) => written.includes(secret));
}

describe.concurrent('a secret', () => {
  test('in a new or a tracked file is in no commit or prompt, and the agent is told where it is', async () => {
    const r = project({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
    const first = `echo ${shortOpenai} >> web/app.js; echo ${aws} >> a.txt; echo ${npm} >> a.txt; echo "$DEPLOY_TOKEN" >> b.txt; echo 1 > later.js
      echo ${stripe} > pay.js; cp -p .env .env.example; cp web/.env.local mail.txt`;
    const second = `echo ${githubFineGrained} >> later.js; rm pay.js mail.txt; sed 's/shop:.*@/shop:changeme@/' .env > .env.example`;
    const { state, log, attention } = await r.run(`work; case $nth in 1) ${first};; 2) ${second};; esac`);
    const told = r
      .prompts()
      .map((prompt) => [...new Set(prompt.match(/(a key|the value of \w+)( \(\w+\))? in \S+:\d/g))].sort());
    expect({ state, leaks: await leaksOf(r, log), dirt: r.dirt() }).toEqual({ state: 'done', leaks: [], dirt: '' });
    expect(told[1]).toEqual([
      'a key (stripe) in pay.js:1',
      'a key in a.txt:2',
      'a key in web/app.js:2',
      'the value of DATABASE_URL in .env.example:4',
      'the value of DEPLOY_TOKEN in b.txt:2',
      'the value of MAIL in mail.txt:1',
    ]);
    expect(r.prompts()[1]).toContain('a.txt:2 (and more on line 3)');
    expect(JSON.stringify(attention)).not.toContain('.env.example is not committed');
    expect(told[2]).toContain('a key (github) in later.js:2');
    expect(['.env.example', 'later.js', 'a.txt'].map((path) => r.git('show', `HEAD:${path}`))).toEqual([
      expect.stringContaining(ORDINARY),
      '1',
      'a',
    ]);
  });

  test('that the repository already tracks costs no call, nor does a file that the user allows', async () => {
    const sample = `${ORDINARY}SESSION_SECRET=keyboard-cat-on-a-mat\n`;
    const r = project({ 'test/key.txt': aws, '.env.sample': sample });
    r.write({ '.env': sample, 'notes.txt': stripe });
    const script = `work; cat .env test/key.txt >> web/app.js; mv test/key.txt test/moved.txt; echo ${npm} > test/allowed.txt
      echo "Lesson: the sessions use keyboard-cat-on-a-mat"`;
    const { state } = await r.run(script, '--allow-file', 'test/allowed.txt');
    expect({ state, calls: r.prompts().length, dirt: r.dirt() }).toEqual({
      state: 'done',
      calls: 1,
      dirt: '?? notes.txt',
    });
    expect(r.read('MEMORIES.md')).toContain('keyboard-cat-on-a-mat');
    expect(r.calls('review')[0].prompt).toMatch(/\+\[redacted\][\s\S]*The engine has put `\[redacted\]`/);
  });

  test('keeps a new file from the checks too, until it is removed', async () => {
    const r = project({ 'PLAN.md': plan(1).replace('test -f work/T1', 'test -f pay.js') });
    const { state } = await r.run(`if [ $nth -lt 3 ]; then echo ${stripe}; else echo mended; fi > pay.js`);
    expect([state, r.prompts()[2], r.git('show', 'HEAD:pay.js')]).toEqual([
      'done',
      expect.stringContaining('pay.js is not committed, since it holds'),
      'mended',
    ]);
  });

  test("in an agent's own commits, their messages or its branches is left under no ref", async () => {
    const r = project();
    const script = `case $nth in
      1) echo ${aws} > key; git add key; git commit -qm add; git rm -q key; git commit -qm remove;;
      2) git commit -q --allow-empty -m "use $DEPLOY_TOKEN";;
      3) git checkout -qb side; echo ${stripe} >> web/app.js; git commit -qam pay; git tag -am v1 v1; git checkout -q main
         git checkout -qb harmless; git commit -q --allow-empty -m nothing; git checkout -q main; work;;
      esac`;
    const { state, log } = await r.run(script, '--max-failures', '9', '--max-no-progress', '9');
    expect({ state, leaks: await leaksOf(r, log), branches: r.git('branch', '--format=%(refname:short)') }).toEqual({
      state: 'done',
      leaks: [],
      branches: 'main',
    });
  });

  test('that is repeated in words is redacted in lessons, commits, pull requests, notifications and pages', async () => {
    const r = project({
      'PLAN.md': plan(1).replace('test -f', 'cat "$OUT/repo/.env"; test -f'),
      '../bin/gh': '#!/bin/sh\necho "$@" >> "$OUT/gh"; [ $2 = list ] && echo [] || echo url\n',
    });
    r.git('init', '-q', '--bare', '../remote');
    r.git('remote', 'add', 'origin', join(r.out, 'remote'));
    r.env.PATH = `${join(r.out, 'bin')}:${process.env.PATH}`;
    // The agent writes a .env file of its own.
    const words = `${DATABASE_URL} ${MAIL} ${LATE} $DEPLOY_TOKEN`;
    const script = {
      implement: `work; echo SEED=${LATE} > .env; echo "Lesson: use ${words}"; echo "Commit: feat: use ${MAIL}"`,
      review: `echo "seen ${words}"; hold review; verdict RUGGED "${words}"`,
    };
    const { workflowId } = await r.run(script, '--worktree', '--pr', '--notify', 'cat > "$OUT/notice"', '--detach');
    await r.reached('review');
    const dashboard = cli(['dashboard', '--port', '0']);
    onTestFinished(() => void dashboard.kill());
    const { origin, search } = new URL(String((await once(dashboard.stdout, 'data'))[0]).trim());
    const page = await (await fetch(`${origin}/runs/${workflowId}/live${search}`)).text();
    await r.ralph('steer', `log in with ${MAIL}`);
    r.release('review');
    await until(() => r.noted('notice').includes('done'));
    const { state, ...status } = await r.json('status', workflowId);
    const log = JSON.stringify(status);
    const redacted = 'postgres://shop:[redacted]@localhost/shop [redacted] [redacted] [redacted]';
    expect({ state, leaks: await leaksOf(r, log, page, r.noted('gh'), r.noted('notice')) }).toEqual({
      state: 'done',
      leaks: [],
    });
    expect([r.read('MEMORIES.md'), page, r.noted('gh')]).toEqual([
      expect.stringContaining(`use ${redacted}`),
      expect.stringContaining(`seen ${redacted}`),
      expect.stringContaining('pr create'),
    ]);
  });

  test('in a plan that was never committed, or in a test command, stays out of the commits', async () => {
    const r = repo({ 'a.txt': '' });
    r.write({ 'PLAN.md': plan(1, () => `- Pay with ${stripe}\n`) });
    r.env.DEPLOY_TOKEN = TOKEN;
    const check = `T=${TOKEN}; test ! -f broken`;
    const { state, log } = await r.run(
      'work; [ $nth = 1 ] && touch broken || rm broken',
      '--test-cmd',
      check,
      '--records',
      'commit',
    );
    expect({ state, leaks: await leaksOf(r, log), dirt: r.dirt() }).toEqual({
      state: 'done',
      leaks: [],
      dirt: '?? PLAN.md',
    });
    expect([log, r.read('MEMORIES.md')]).toEqual([
      expect.stringContaining('PLAN.md is not committed'),
      expect.stringContaining('T=[redacted]'),
    ]);
  });

  test("in a person's own change to a file of the work is under no ref, and stays", async () => {
    const r = project({ 'PLAN.md': plan(2) });
    await r.run('work; echo "// $RALPH_TASK_ID" >> web/app.js', '--max-iterations', '1');
    r.write({ 'web/app.js': `${r.read('web/app.js')}${aws}\n` });
    const { state, reason, log } = await r.json('resume', '--max-iterations', '3');
    expect({ state, reason, leaks: await leaksOf(r, log), file: r.read('web/app.js') }).toEqual({
      state: 'escalated',
      reason: expect.stringContaining('web/app.js are in the way'),
      leaks: [],
      file: expect.stringContaining(aws),
    });
  });
});
