import { describe, expect, test } from 'vitest';
import { announced } from '../support/beside.ts';
import { plan, world } from '../support/world.ts';

const { repo } = world();
const everyRef = (r) => r.git('log', '--all', '-p');

describe.concurrent('saved copies', () => {
  test('an ignored file that an agent leaves is announced, outlasts clean, and can be restored', async () => {
    const r = repo({ 'PLAN.md': plan(1), '.gitignore': '*.sqlite\n' });
    const { log, handoff, name } = await r.run("work; printf 'rows\\r\\n' > results.sqlite");
    await r.ralph('clean');
    const id = announced(log, 'results.sqlite');
    expect((await r.json('saved', name)).saved, log).toMatchObject([{ id, run: name }]);
    expect(handoff.join('\n')).toContain(`ralph restore ${id}`);
    r.write({ 'results.sqlite': 'mine' });
    const { stdout } = await r.ralph('restore', id);
    expect(r.read('results.sqlite')).toBe('rows\r\n');
    await r.ralph('restore', /ralph restore (\w+)/.exec(stdout)[1], 'results.sqlite');
    expect(r.read('results.sqlite')).toBe('mine');

    expect(await r.ralph('restore', id, 'other')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('It has results.sqlite'),
    });
    expect(await r.ralph('clean', '--saved', id)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--yes'),
    });
    await r.ralph('clean', '--saved', id, '--yes');
    expect(await r.ralph('restore', id)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no saved copy'),
    });
  });

  test.for([
    ['done', 'work'],
    ['escalated', 'true'],
  ])('a file that a rewritten .gitignore uncovers is left alone when the run is %s', async ([state, work]) => {
    const r = repo({ 'PLAN.md': plan(1), '.gitignore': 'dev.sqlite\ndata/\n' });
    r.write({ 'dev.sqlite': 'my rows', 'data/more': 'my rows' });
    const result = await r.run(`echo dist > .gitignore; ${work}`, '--max-failures', '1');
    expect({ state: result.state, files: [r.read('dev.sqlite'), r.read('data/more')] }).toEqual({
      state,
      files: ['my rows', 'my rows'],
    });
    expect(everyRef(r)).not.toContain('my rows');
  });

  test('an agent’s git clean, stash pop and reset --hard destroy nothing, and no ref holds a secret', async () => {
    const r = repo({ 'pkg/a/PLAN.md': plan(1), 'pkg/a/idea': 'old', 'pkg/b/x': '1', '.gitignore': '.env\n' });
    r.write({ 'pkg/a/idea': 'stashed idea' });
    r.git('stash', '-q');
    r.write({ 'pkg/b/x': 'unstaged', 'pkg/a/.env': 'PASSWORD=hunter2' });
    const { state, log } = await r.run(
      'git reset -q --hard; git clean -fdxq; git stash pop -q; work',
      '--workdir',
      'pkg/a',
    );
    expect([state, r.read('pkg/a/.env'), r.read('pkg/b/x'), r.git('show', 'stash:pkg/a/idea')], log).toEqual([
      'done',
      'PASSWORD=hunter2',
      'unstaged',
      'stashed idea',
    ]);
    expect(everyRef(r)).not.toContain('hunter2');
  });

  test('an agent may stash and pop its own work, and add to a folder that it takes out of .gitignore', async () => {
    const r = repo({ 'PLAN.md': plan(1), app: 'old', '.gitignore': 'lib/\n' });
    r.write({ app: 'my idea', 'lib/mine': 'x' });
    r.git('stash', '-q');
    const result = await r.run('echo new > app; git stash -q; git stash pop -q; : > .gitignore; touch lib/new; work');
    expect({ ...result, app: r.git('show', 'HEAD:app'), lib: r.git('ls-files', 'lib') }, result.log).toMatchObject({
      state: 'done',
      iterations: 1,
      app: 'new',
      lib: 'lib/new',
    });
  });

  test('a nested repository and a huge file, which no commit can hold, are saved', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const script = 'work; git init -q app; echo code > app/main; head -c 11000000 /dev/zero > big.bin';
    const { state, log } = await r.run(script, '--worktree');
    await r.ralph('clean');
    for (const { id } of (await r.json('saved')).saved) await r.ralph('restore', id);
    expect([state, r.read('app/main'), r.has('app/.git/HEAD'), r.read('big.bin').length], log).toEqual([
      'done',
      'code\n',
      true,
      11_000_000,
    ]);
  });
});

test('a checkout gets the ignored files, and installs what the lockfile names', async () => {
  const manifest = { name: 'app', dependencies: { helper: 'file:helper' } };
  const packages = {
    '': manifest,
    helper: { version: '1.0.0' },
    'node_modules/helper': { resolved: 'helper', link: true },
  };
  const r = repo({
    'PLAN.md': plan(1).replace('test -f', 'test -e node_modules/helper -a -e .env -a -f'),
    'package.json': JSON.stringify(manifest),
    'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages }),
    'helper/package.json': '{"version": "1.0.0"}',
    '.gitignore': 'node_modules\n.env\n',
  });
  r.write({ '.env': '' });
  Object.assign(r.env, { npm_config_offline: 'true', npm_config_audit: 'false' });
  const result = await r.run('work', '--worktree');
  expect(result, result.log).toMatchObject({ state: 'done', iterations: 1 });
});
