import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { plan, world } from '../support/world.ts';

// Whole runs, with no flag, on projects whose environment real tools have made.

const { repo, env } = world();
Object.assign(env, TOOLCHAIN_ENV);
const shell = (r, script) => execa('sh', ['-ec', script], { cwd: r.dir, env, extendEnv: false });

describe.concurrent('a run', () => {
  test('with `pip install -e .`, work that needs an ignored file is red in the fresh checkout', async () => {
    const r = repo({
      '.gitignore': '.venv\n*.egg-info\n__pycache__\n*.local.json\n',
      'PLAN.md': plan(1),
      'pyproject.toml': '[project]\nname = "shop"\nversion = "1"\n',
      'src/shop/__init__.py': '',
      'tests/test_it.py': 'import unittest, shop\nclass It(unittest.TestCase):\n    def test_it(self): pass\n',
    });
    await shell(r, 'python3 -m venv .venv; .venv/bin/pip install -q -e .');
    const needing = `echo {} > src/shop/prices.local.json; echo 'open(__path__[0] + "/prices.local.json")' > src/shop/__init__.py`;
    const mending = `mv src/shop/prices.local.json src/shop/prices.json; echo 'open(__path__[0] + "/prices.json")' > src/shop/__init__.py`;
    const result = await r.run(`if [ $nth = 1 ]; then work; ${needing}; else ${mending}; fi`, '--review', 'off');
    expect([result.state, r.calls().length], result.log).toEqual(['done', 2]);
    expect(r.prompts()[1]).toMatch(/fail in a fresh checkout[\s\S]*prices\.local\.json/);
  });

  test('with an app that has its own lockfile, and `replace ../lib`, a task takes one call', async () => {
    const r = repo({
      '.gitignore': 'node_modules\n',
      'PLAN.md': plan(1),
      'go.mod': 'module app\n\ngo 1.21\n\nrequire lib v0.0.0\n\nreplace lib => ../lib\n',
      'app_test.go': 'package app\n\nimport (\n\t"lib"\n\t"testing"\n)\n\nfunc TestIt(t *testing.T) { _ = lib.Six }\n',
      'web/package.json': '{"scripts": {"test": "semver 1.0.0"}}',
      '../lib/go.mod': 'module lib\n',
      '../lib/lib.go': 'package lib\n\nconst Six = 6\n',
    });
    await shell(r, 'cd web; npm install semver@7');
    r.commit();
    const result = await r.run('work', '--review', 'off');
    expect([result.state, r.calls().length], result.log).toEqual(['done', 1]);
    expect(result.log).toContain('go test ./... && (cd web && npm test)');
    expect(result.log).not.toMatch(/red before any work|could not be checked/);
  });
});
