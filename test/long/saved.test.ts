import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { announced, heldIn } from '../support/beside.ts';
import { plan, world } from '../support/world.ts';

const { repo } = world();
// `clean --all` would reach the other tests' runs.
const apart = world();
const everyRef = (r) => r.git('log', '--all', '-p');

describe.concurrent('saved copies', () => {
  test('text added to protected files during a call is announced, outlasts clean, and can be restored', async () => {
    const { files, script } = heldIn('call');
    const r = repo({ ...files, 'PROMPT.md': 'Be brief.\n', 'ralph.yml': 'review: off\n' });
    const running = r.run(script);
    await r.reached('held');
    const edits = {
      'SPEC.md': 'The spec.\r\nAnd more.',
      'PROMPT.md': 'Be kind.\n',
      'ralph.yml': 'review: off\nsleep: 0\n',
    };
    r.write(edits);
    r.release('held');
    const { log, handoff, name } = await running;
    await r.ralph('clean');
    const ids = Object.keys(edits).map((path) => announced(log, path));
    expect((await r.json('saved', name)).saved.map(({ id, run }) => `${run} ${id}`).sort()).toEqual(
      ids.map((id) => `${name} ${id}`).sort(),
    );
    for (const id of ids) expect(handoff.join('\n')).toContain(`ralph restore ${id}`);
    const outputs = [];
    for (const id of ids) outputs.push((await r.ralph('restore', id)).stdout);
    expect(Object.keys(edits).map(r.read)).toEqual(Object.values(edits));
    await r.ralph('restore', /ralph restore (\w+)/.exec(outputs[0])[1], 'SPEC.md');
    expect(r.read('SPEC.md')).toBe('The spec.\n');

    expect(await r.ralph('restore', ids[0], 'other')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('It has SPEC.md'),
    });
    expect(await r.ralph('clean', '--saved', ids[0])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--yes'),
    });
    await r.ralph('clean', '--saved', ids[0], '--yes');
    expect(await r.ralph('restore', ids[0])).toMatchObject({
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

  test('what git clean, stash pop and reset --hard destroy is saved first, and no ref holds a secret', async () => {
    const r = repo({ 'pkg/a/PLAN.md': plan(1), 'pkg/a/idea': 'old', 'pkg/b/x': '1', '.gitignore': '.env\n' });
    r.write({ 'pkg/a/idea': 'stashed idea' });
    r.git('stash', '-q');
    r.write({ 'pkg/b/x': 'unstaged', 'pkg/a/.env': 'PASSWORD=hunter2' });
    const { state, log } = await r.run(
      '[ $nth = 1 ] && { git reset -q --hard; git clean -fdxq; git stash pop -q; }; work',
      '--workdir',
      'pkg/a',
    );
    await r.ralph('restore', announced(log, 'pkg/b/x'));
    expect({
      state,
      env: r.read('pkg/a/.env'),
      x: r.read('pkg/b/x'),
      stash: r.git('show', 'stash:pkg/a/idea'),
      idea: r.git('show', 'HEAD:pkg/a/idea'),
    }).toEqual({
      state: 'done',
      env: 'PASSWORD=hunter2',
      x: 'unstaged',
      stash: 'stashed idea',
      idea: 'old',
    });
    expect(log).toMatch(/off your stash/);
    expect(everyRef(r)).not.toContain('hunter2');
  });
});

test('an agent may stash and pop its own work, and add to a folder that it takes out of .gitignore', async () => {
  const r = repo({ 'PLAN.md': plan(1), app: 'old', '.gitignore': 'lib/\n' });
  r.write({ app: 'my idea', 'lib/mine': 'x' });
  r.git('stash', '-q');
  const result = await r.run('echo new > app; git stash -q; git stash pop -q; : > .gitignore; touch lib/new; work');
  expect({ ...result, app: r.git('show', 'HEAD:app'), lib: r.git('ls-files', 'lib') }).toMatchObject({
    state: 'done',
    iterations: 1,
    app: 'new',
    lib: 'lib/new',
  });
});

describe.concurrent('worktrees', () => {
  test('one with a nested repository or a huge file is kept, and clean saves them', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { state, handoff } = await r.run(
      'work; git init -q app; echo code > app/main; head -c 11000000 /dev/zero > big.bin',
      '--worktree',
    );
    expect({ state, handoff: handoff.join('\n') }).toEqual({
      state: 'done',
      handoff: expect.stringMatching(/Kept the worktree .* app\/, big\.bin/),
    });
    await r.ralph('restore', announced((await r.ralph('clean')).stdout, ''));
    expect({
      main: r.read('app/main'),
      nested: r.has('app/.git/HEAD'),
      size: statSync(join(r.dir, 'big.bin')).size,
    }).toEqual({ main: 'code\n', nested: true, size: 11_000_000 });
  });

  test("clean names only this folder's runs, and saves unfinished work wherever it cleans", async () => {
    const [here, there] = [1, 2].map(() => apart.repo({ 'PLAN.md': plan(1) }));
    const [mine] = await Promise.all(
      [here, there].map((r) => r.run('echo half > half', '--worktree', '--max-iterations', '1')),
    );
    const { stdout } = await here.ralph('clean');
    expect({ hint: stdout.includes(`ralph clean ${mine.name}`), all: stdout.includes('--all') }).toEqual({
      hint: true,
      all: false,
    });
    await here.ralph('clean', '--all');
    await there.ralph('restore', (await there.json('saved')).saved[0].id, 'half');
    expect(there.read('half')).toBe('half\n');
  });

  test('the install command comes from the lockfile, and ignored files that the checks use are named first', async () => {
    const manifest = { name: 'app', dependencies: { helper: 'file:helper' } };
    const lock = {
      lockfileVersion: 3,
      packages: {
        '': manifest,
        helper: { version: '1.0.0' },
        'node_modules/helper': { resolved: 'helper', link: true },
      },
    };
    const r = repo({
      'PLAN.md': plan(1).replace('test -f', 'test -e node_modules/helper -a -f'),
      'package.json': JSON.stringify(manifest),
      'package-lock.json': JSON.stringify(lock),
      'helper/package.json': '{"version": "1.0.0"}',
      'app.js': "read('settings.json')",
      '.gitignore': 'node_modules\n.env\nsettings.json\nunused.txt\n',
    });
    r.write({ '.env': '', 'settings.json': '', 'unused.txt': '' });
    Object.assign(r.env, { npm_config_offline: 'true', npm_config_audit: 'false' });
    expect(await r.run('work', '--worktree')).toMatchObject({
      state: 'done',
      iterations: 1,
      log: expect.stringMatching(
        /may need: \.env, settings\.json\. .*--copy \.env[\s\S]*green: npm ci[\s\S]*Iteration 1/,
      ),
    });
  });
});
