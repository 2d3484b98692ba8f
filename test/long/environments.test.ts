import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

// A run's checkouts behave as the person's folder does, or the run stops before any call.

const { repo } = world();
const NO_REVIEW = ['--review', 'off'];

describe.concurrent('a checkout', () => {
  test.for([[], ['--in-place']].map((flags) => ({ flags })))(
    'uses a .venv that is not activated, with $flags',
    async ({ flags }) => {
      const r = repo({
        '.gitignore': '.venv\n__pycache__\n',
        'PLAN.md': plan(1),
        'tests/test_it.py': 'import unittest, only_here\nclass It(unittest.TestCase):\n    def test_it(self): pass\n',
      });
      const install = 'python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; touch only_here.py';
      await execa('sh', ['-ec', install], { cwd: r.dir });
      r.write({ '.venv/bin/only-here': '#!/bin/sh\n', 'ralph.yml': 'gates: [only-here]\n' });
      const result = await r.run('work', ...NO_REVIEW, ...flags);
      expect({ state: result.state, calls: r.calls().length }, result.log).toEqual({ state: 'done', calls: 1 });
      expect(result.log).toContain('1 test passed');
    },
  );

  test('is not taken on trust where the test command runs in the original folder', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'test.js': "require('./lib.js');\n", 'lib.js': '' });
    const command = ['--test-cmd', `cd '${r.dir}' && node test.js`];
    const reason = expect.stringMatching(/tests your own folder.*--in-place/);
    const result = await r.run('work; echo "broken(" > lib.js', ...command, ...NO_REVIEW);
    expect({ ...result, calls: r.calls() }).toMatchObject({ state: 'escalated', reason, calls: [] });
    expect({ ...(await r.json('resume')), calls: r.calls() }).toMatchObject({ state: 'escalated', reason, calls: [] });
    const { checks } = await r.json('doctor', '--agent-cmd', 'true', ...command);
    expect(checks).toContainEqual({ part: 'checkout', ok: false, detail: reason });
  });

  test('that lacks large data names --share, which is the way on', async () => {
    const r = repo({ '.gitignore': 'data/\n', 'PLAN.md': plan(1) });
    r.write({ 'data/model': '' });
    truncateSync(join(r.dir, 'data/model'), 2 ** 30);
    const asked = await r.run('work', '--test-cmd', 'ls data/*', ...NO_REVIEW);
    expect({ ...asked, calls: r.calls() }).toMatchObject({
      state: 'escalated',
      reason: expect.stringMatching(/goes without data.*--share/),
      calls: [],
    });
    const result = await r.json('resume', '--share', 'data');
    expect({ state: result.state, calls: r.calls().length }, result.log).toEqual({ state: 'done', calls: 1 });
    expect([r.git('ls-files', 'data'), r.has('data/model')]).toEqual(['', true]);
  });

  test('that lacks uncommitted changes names them, and the run goes on once they are committed', async () => {
    const r = repo({ 'PLAN.md': plan(1), state: 'red' });
    r.write({ state: 'green' });
    const asked = await r.run('work', '--test-cmd', 'grep -q green state', ...NO_REVIEW);
    expect({ ...asked, calls: r.calls() }).toMatchObject({
      reason: expect.stringContaining('not committed: state'),
      calls: [],
    });
    r.git('commit', '-qm', 'fix: mend it', 'state');
    const result = await r.json('resume');
    expect({ state: result.state, calls: r.calls().length }, result.log).toEqual({ state: 'done', calls: 1 });
  });

  test("keeps what a task makes in an ignored folder that was copied from the person's", async () => {
    const r = repo({ '.gitignore': 'data/\n', 'PLAN.md': '- [ ] Write data/results.csv\n' });
    r.write({ 'data/input.csv': 'in' });
    const result = await r.run('work; cp data/input.csv data/results.csv', '--test-cmd', 'true', ...NO_REVIEW);
    expect([result.state, r.read('data/results.csv')], result.log).toEqual(['done', 'in']);
  });
});
