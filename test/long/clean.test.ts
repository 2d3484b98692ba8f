import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git, sh } from '../support/clones.ts';
import { plan, world, writeFiles } from '../support/world.ts';

const { repo, home } = world();
// `clean --all` would reach the other tests' runs.
const apart = world();

const stop = async (r, script = 'echo half > half') => {
  const run = await r.run(script, '--max-iterations', '1');
  expect(run.state, run.log).not.toBe('done');
  return { ...run, folder: (await r.ralph('open', run.name)).stdout };
};
const restoreAll = async (r) => {
  for (const { id } of (await r.json('saved')).saved) await r.ralph('restore', id);
};

describe.concurrent('clean', () => {
  test('gives the disk back, and keeps what only the checkout had', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'a.txt': 'a', '.gitignore': '*.sqlite\n.env\ndist\n' });
    r.write({ '.env': 'A=1', 'dev.sqlite': 'rows' });
    const { name, folder } = await stop(r);
    sh(folder, 'echo mine > committed; git add committed; git commit -qm "By hand" committed; git init -q app');
    const own = { 'a.txt': 'edited', 'app/main': 'code', 'results.sqlite': 'results', 'dev.sqlite': 'more rows' };
    writeFiles(folder, { ...own, 'dist/app.js': '' });
    const sha = git(folder, 'rev-parse', 'HEAD');

    expect((await r.ralph('clean')).stdout).toContain(`ralph clean ${name}`);
    await r.ralph('clean', name, '--dry-run');
    expect(existsSync(folder)).toBe(true);
    expect((await r.ralph('clean', name)).all).toMatch(/ralph restore[\s\S]*Deleted 1 checkout \(1 MiB\)/);
    expect(existsSync(folder)).toBe(false);
    const [{ paths }] = (await r.json('saved')).saved;
    expect(paths.filter((path) => !path.startsWith('app/.git/')).sort()).toEqual(
      [...Object.keys(own), 'committed'].sort(),
    );
    await restoreAll(r);
    expect([...Object.keys(own).map(r.read), r.has('app/.git/HEAD')]).toEqual([...Object.values(own), true]);
    const [made, parked] = r.git('for-each-ref', '--format=%(refname)', 'refs/ralph').split('\n');
    expect([r.git('rev-parse', made), r.git('show', `${parked}:half`)]).toEqual([sha, 'half']);
  });

  test('names only this folder’s runs, and saves unfinished work where there is no git, or no folder any more', async () => {
    const [here, gone] = [1, 2].map(() => apart.repo({ 'PLAN.md': plan(1), 'a.txt': 'a' }));
    const plain = apart.repo({ 'PLAN.md': plan(1) }, { git: false });
    const runs = await Promise.all([here, gone, plain].map((r) => stop(r)));
    expect((await here.ralph('clean')).stdout.match(/ralph clean \S+/g)).toEqual([`ralph clean ${runs[0].name}`]);
    rmSync(gone.dir, { recursive: true });
    await here.ralph('clean', '--all');
    await restoreAll(plain);
    expect([plain.read('half'), readdirSync(join(apart.env.HOME, 'ralph-checkouts'))]).toEqual(['half\n', []]);
    expect((await here.json('saved', runs[1].name)).saved[0].paths).toEqual(['a.txt', 'half']);
  });

  test('takes the checkout of a run that stopped long ago, unless a person has changed it, and the run resumes', async () => {
    const [r, edited] = [1, 2].map(() => repo({ 'PLAN.md': plan(1) }));
    const script = 'if [ -f half ]; then work; else echo half > half; fi';
    const runs = await Promise.all([r, edited].map((one) => stop(one, script)));
    writeFiles(runs[1].folder, { note: 'mine' });
    for (const { folder } of runs) {
      const file = join(home, 'clones', /checkouts\/(\w+)/.exec(folder)[1], 'slot.json');
      writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), usedAt: 0 }));
    }
    await r.ralph('clean');
    expect(runs.map(({ folder }) => existsSync(folder))).toEqual([false, true]);
    expect((await r.ralph('open', runs[0].name)).stderr).toContain('Its work in hand is the commit');
    const resumed = await r.json('resume', runs[0].name, '--max-iterations', '2');
    expect([resumed.state, r.git('show', 'HEAD:half')], resumed.log).toEqual(['done', 'half']);
  });
});
