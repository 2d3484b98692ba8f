import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { describe, expect, test } from 'vitest';
import { CLI, isAlive, plan, until, world } from '../support/world.ts';

const { repo, cli, env } = world();
const FILES = { 'PLAN.md': plan(1), 'mine.txt': 'mine\n' };

describe.concurrent('repositories', () => {
  test.for([
    ['no commits', (r) => r.git('update-ref', '-d', 'HEAD'), /no commits yet/],
    [
      'no identity',
      (r) => r.git('config', '--unset', 'user.email') + r.git('config', 'user.useConfigOnly', 'true'),
      /git config --global user\.email/,
    ],
    ['a stale index.lock', (r) => r.write({ '.git/index.lock': '' }), /index\.lock.*delete/],
    ['a merge under way', (r) => r.write({ '.git/MERGE_HEAD': r.git('rev-parse', 'HEAD') }), /merge is under way/],
  ])('%s: refused, with the files untouched', async ([, spoil, message]) => {
    const r = repo(FILES);
    spoil(r);
    const before = r.dirt();
    expect(await r.run('work')).toMatchObject({ code: 2, log: expect.stringMatching(message) });
    expect([r.dirt(), r.calls()]).toEqual([before, []]);
  });

  test('--worktree works beside uncommitted changes, and leaves its result on a branch', async () => {
    const r = repo({ ...FILES, '.gitignore': 'local\n' });
    r.write({ 'mine.txt': 'edited\n', local: 'x' });
    const result = await r.run(
      'test -f local && test -f "$OUT/set-up" && work',
      '--worktree',
      '--copy',
      'local',
      '--setup',
      'touch "$OUT/set-up"',
    );
    expect([result.state, r.dirt(), r.subjects()]).toEqual(['done', ' M mine.txt', []]);
    expect(r.git('show', `ralph/${result.workflowId}:work/T1`)).toBe('done');
    expect(r.git('worktree', 'list').split('\n')).toHaveLength(1);
  });

  test('a set-up command that failed runs again on resume', async () => {
    const r = repo(FILES);
    const failed = await r.run('work', '--worktree', '--setup', 'test -f "$OUT/mended"');
    expect(failed).toMatchObject({ state: 'failed', reason: expect.stringContaining('The setup command failed') });
    r.write({ '../mended': '' });
    expect(await r.json('resume')).toMatchObject({
      state: 'done',
      log: expect.stringMatching(/green: test -f .*mended/),
    });
  });

  test('a detached HEAD, odd names, odd git settings and an ignored plan all work', async () => {
    const r = repo({ ...FILES, '.gitignore': 'PLAN.md\n' }, { name: "my répo's 日本 $dir" });
    r.git('checkout', '-q', '--detach');
    for (const setting of [
      'status.showUntrackedFiles=no',
      'diff.noprefix=true',
      'color.ui=always',
      'commit.cleanup=strip',
      'diff.external=false',
      'core.autocrlf=true',
    ])
      r.git('config', ...setting.split('='));
    expect(
      (
        await r.run(
          `work; echo x > 'ü b*.txt'; echo y > ./-n; git clean -fdXq; git checkout -q HEAD -- mine.txt; printf '%s' '${plan(1)}' > PLAN.md`,
        )
      ).state,
    ).toBe('done');
    expect(r.git('-c', 'core.quotePath=false', 'ls-files').split('\n')).toEqual(
      expect.arrayContaining(['ü b*.txt', '-n', 'work/T1']),
    );
    expect([r.dirt(), r.git('ls-files', 'PLAN.md'), r.read('PLAN.md')]).toEqual([
      '',
      '',
      plan(1).replace('pending', 'done'),
    ]);
  });

  test('a pruning gc, a pipe or a looping link for the plan, a folder named STOP and a name that is no UTF-8 break nothing', async () => {
    const r = repo({ 'PLAN.md': plan(2), 'STOP/signs.txt': 'x' });
    const script = `git gc -q --prune=now; case $nth in
      1) rm PLAN.md; mkfifo PLAN.md;;
      2) work;;
      3) rm PLAN.md; ln -s PLAN.md PLAN.md;;
      *) work; touch "$(printf 'caf\\351')" || true;;
      esac`;
    const result = await r.run(script, '--review', 'off');
    expect(result).toMatchObject({ state: 'done', iterations: 4 });
    expect([r.read('PLAN.md'), r.read('STOP/signs.txt')]).toEqual([plan(2).replaceAll('pending', 'done'), 'x']);
    if (process.platform === 'linux') expect(result.handoff.join()).toContain('its name is not valid UTF-8');
  });

  test('a run whose checkout was removed goes on with its unfinished work', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    await r.run('[ $nth = 1 ] && echo x > half || { test -f half && work; }', '--max-iterations', '1');
    rmSync((await r.ralph('open')).stdout, { recursive: true });
    expect([(await r.json('resume', '--max-iterations', '2')).state, r.read('half')]).toEqual(['done', 'x\n']);
  });

  test("in a monorepo, the user's changes to another package are left alone", async () => {
    const r = repo({ 'packages/a/PLAN.md': plan(1), 'packages/b/x': '1' });
    r.write({ 'packages/b/x': '2' });
    expect((await r.run('work; echo {} > ../../package-lock.json', '--workdir', 'packages/a')).state).toBe('done');
    expect([r.dirt(), r.git('ls-files', 'package-lock.json', 'packages/a/work')]).toEqual([
      ' M packages/b/x',
      'package-lock.json\npackages/a/work/T1',
    ]);
  });

  test('a folder that the repository above it ignores is a folder without git', async () => {
    const r = repo({ '.gitignore': 'scratch/\n', 'scratch/a/todo.md': plan(1) });
    expect([
      (await r.run('work', '--workdir', 'scratch/a', '--plan', 'scratch/a/todo.md')).state,
      r.subjects(),
    ]).toEqual(['done', []]);
  });

  test('a submodule is left as it is, and work inside it is refused', async () => {
    const r = repo(FILES);
    r.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', repo({ f: '1' }).dir, 'sub');
    r.commit();
    expect(await r.run('work; [ $nth = 1 ] && echo 2 > sub/f || git -C sub checkout -q f')).toMatchObject({
      state: 'done',
      iterations: 2,
    });
    expect([r.prompts()[1], r.dirt()]).toEqual([expect.stringContaining('in the submodule sub'), '']);
  });

  test("a failing hook's output goes to the agent, and what a hook reformats is checked and committed", async () => {
    const r = repo(FILES);
    r.write({
      '.git/hooks/pre-commit': '#!/bin/sh\ntest -f licence || { echo "add a licence"; exit 1; }\necho DONE > work/T1\n',
    });
    expect(await r.run('work; told "add a licence" && touch licence; true')).toMatchObject({
      state: 'done',
      iterations: 2,
    });
    expect([r.subjects().length, r.git('show', 'HEAD:work/T1'), r.dirt()]).toEqual([1, 'DONE', '']);
    expect(r.read('PROGRESS.md').match(/Result: \w+/g)).toEqual(['Result: not', 'Result: done']);
  });

  test('a hook that breaks the work leaves no commit', async () => {
    const r = repo(FILES);
    r.write({ '.git/hooks/pre-commit': '#!/bin/sh\ngit rm -qf work/T1\n' });
    expect((await r.run('work', '--max-iterations', '1')).state).toBe('exhausted');
    expect([r.subjects(), r.read('PLAN.md')]).toEqual([[], plan(1)]);
  });

  test('a later run takes over the unfinished work of an ended one', async () => {
    const r = repo(FILES);
    await r.run('echo half > half', '--max-iterations', '1');
    expect((await r.run('test -f half && work')).state).toBe('done');
    expect(r.dirt()).toBe('');
  });

  test('of two runs at once only one starts, and --force replaces it', async () => {
    const r = repo(FILES);
    const results = await Promise.all([1, 2].map(() => r.run('hold first', '--detach')));
    expect(results.map(({ code }) => code).sort()).toEqual([0, 2]);
    await r.reached('first');
    expect((await r.run('work', '--force')).state).toBe('done');
    expect([r.calls('implement').length, isAlive(r.calls()[0].pid)]).toEqual([2, false]);
  });
});

describe.concurrent('processes', () => {
  test('an agent that hangs times out, with a child that ignores SIGTERM, and the run goes on', async () => {
    const r = repo(FILES);
    const script = `[ $nth = 1 ] || { work; exit; }; echo "usage limit reached, 429"; sh -c 'trap "" TERM; echo $$ > "$OUT/child"; while :; do sleep 1; done'`;
    const result = await r.run(script, '--agent-timeout', '3s');
    expect(result).toMatchObject({ state: 'done', iterations: 2, log: expect.stringContaining('timed out after 3s') });
    expect([isAlive(r.noted('child')), result.log.includes('waiting')]).toEqual([false, false]);
  });

  test('a check that reads stdin gets end of file, one that hangs times out, and servers left running are ended', async () => {
    const daemon = `node -e 'const c = require("child_process").spawn("sleep", ["300"], { detached: process.platform === "linux", stdio: "ignore" }); c.unref(); console.log(c.pid)' >> "$OUT/pids"`;
    const r = repo({
      'PLAN.md': '- [ ] Serve\n  - validation: `cat; sleep 300 & echo $! >> "$OUT/pids"; test -f ready || wait`\n',
    });
    const result = await r.run(
      `${daemon}; [ $nth = 2 ] && touch ready; true`,
      '--check-timeout',
      '2s',
      '--prove',
      'off',
    );
    expect([result.state, r.prompts()[1]]).toEqual(['done', expect.stringContaining('timed out after 2s')]);
    // Two agents, their two checks, and the check in the fresh checkout.
    expect(r.noted('pids').trim().split('\n').map(isAlive)).toEqual([false, false, false, false, false]);
  });

  test('a flood of output is cut to its ends, and a prompt of 1 MB arrives whole', async () => {
    const flood = 'head -c 60000000 /dev/zero | tr "\\0" x; echo';
    const r = repo({
      'PLAN.md': `- [ ] Loud\n  - validation: \`${flood} the end; test -f work/T1\`\n`,
      'PROMPT.md': `${'a long line\n'.repeat(90_000)}the last line`,
    });
    expect((await r.run(`${flood}; [ $nth = 2 ] && work; true`, '--review', 'off')).state).toBe('done');
    expect(r.prompts()[1]).toMatch(/the last line[\s\S]*xxx ?the end/);
    expect(r.prompts()[1].length).toBeLessThan(1_100_000);
  });

  test('shell syntax and escapes in a title stay text, and the agent is not told that it is inside Claude Code', async () => {
    const title = `Add $(touch ../pwned) \`touch ../pwned\`; "it's" \u001b[31mred\u001b]0;x\u0007 ${'and more '.repeat(12)}`;
    const r = repo({ 'PLAN.md': `- [ ] ${title}\n` });
    Object.assign(r.env, { CLAUDECODE: '1', CLAUDE_CODE_ENTRYPOINT: 'cli' });
    const result = await r.run('work; env > "$OUT/env"', '--test-cmd', 'true');
    expect([result.state, r.has('../pwned')]).toEqual(['done', false]);
    expect(result.log + r.git('log') + r.read('PROGRESS.md')).not.toContain('\u001b');
    expect(r.subjects()[0]).toMatch(/^feat: add \$\(touch \.\.\/pwned\) `touch \.\.\/pwned`; "it's" red.{0,16}$/);
    expect(r.noted('env')).not.toMatch(/^CLAUDE(?!_CODE_DISABLE_AUTO_MEMORY=)/m);
  });

  test('a busy port is passed over, and an idle server ends by itself', async () => {
    const own = { env: { RALPH_HOME: join(repo({}).out, 'home'), RALPH_SERVER_IDLE: '1s' } };
    const status = async (verb) => JSON.parse((await cli(['server', verb, '--json'], own)).stdout);
    const first = await status('start');
    expect(await status('stop')).toEqual({ running: false, address: null, namespace: 'default', ui: null });
    const squatter = createServer().listen(Number(first.address.split(':')[1]), '127.0.0.1');
    const r = repo(FILES);
    Object.assign(r.env, own.env);
    expect((await r.run('work').finally(() => squatter.close())).state).toBe('done');
    await until(async () => !(await status('status')).running);
    expect((await r.json('status', (await r.json('status'))[0].name)).state).toBe('done');
  });

  const canMount = process.platform === 'linux' && !execaSync('unshare', ['-rm', 'true'], { reject: false }).failed;
  test.skipIf(!canMount)('a full disk fails the run with the reason, and resume pays for nothing twice', async () => {
    const r = repo(FILES);
    const disk = join(r.out, 'disk');
    mkdirSync(disk);
    const agent = r.agent('work; cat /dev/zero > "$OUT/disk/filler"; true');
    const script = `mount -t tmpfs -o size=4m none "$0" && cp -a . "$0/repo" && cd "$0/repo"
      node "$1" run --agent-cmd "$2"; echo "exit $?"; rm ../filler
      node "$1" resume; echo "exit $?"; git status --porcelain > "$OUT/dirt"; node "$1" server stop`;
    const own = { ...env, ...r.env, RALPH_HOME: join(r.out, 'home') };
    const { all } = await execa('unshare', ['-rm', 'sh', '-c', script, disk, CLI, agent], {
      cwd: r.dir,
      env: own,
      extendEnv: false,
      all: true,
    });
    expect(all).toMatch(/failed: The disk is full[\s\S]*exit 1[\s\S]*exit 0/);
    expect([r.calls('implement').length, readFileSync(join(r.out, 'dirt'), 'utf8')]).toEqual([1, '']);
    rmSync(disk, { recursive: true });
  });

  test.skipIf(!canMount)('so does the disk of RALPH_HOME, when it fills during a call', async () => {
    const r = repo(FILES);
    const disk = join(r.out, 'disk');
    mkdirSync(disk);
    const agent = r.agent('work; cat /dev/zero > "$OUT/disk/filler"; echo It is done.');
    const script = `mount -t tmpfs -o size=48m none "$0"
      node "$1" run --json --agent-cmd "$2" > "$OUT/first"; rm "$0/filler"
      node "$1" resume --json > "$OUT/second"; node "$1" server stop`;
    const own = { ...env, ...r.env, RALPH_HOME: join(disk, 'home') };
    await execa('unshare', ['-rm', 'sh', '-c', script, disk, CLI, agent], { cwd: r.dir, env: own, extendEnv: false });
    expect([JSON.parse(r.noted('first')), JSON.parse(r.noted('second')), r.calls('implement').length]).toMatchObject([
      { state: 'failed', reason: expect.stringContaining('The disk is full') },
      { state: 'done' },
      1,
    ]);
  });
});
