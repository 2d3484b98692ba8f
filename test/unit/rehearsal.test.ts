import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { findMismatch } from '../../checkouts/rehearsal/index.ts';
import { commit, git, read, useMachine, write } from '../support/clones.ts';
import { contentsOf, equipped, runIn } from '../support/equipped.ts';

const machine = useMachine();

async function rehearse(root, command, more = {}) {
  const clone = await machine.clone(root, { commands: [command], ...more });
  await equipped(clone);
  const result = { command, isSuite: true, ...(await runIn(clone, command)) };
  const [runs, warnings] = [[], []];
  const run = (place, _name, one) => {
    runs.push(place.workdir === root ? 'folder' : 'checkout');
    return runIn(place, one);
  };
  const mismatch = await findMismatch(clone, clone.commit, [result], run, (text) => warnings.push(text));
  return { mismatch, runs, warnings, clone };
}

const PROJECT = {
  '.gitignore': '*.log\n__pycache__\n',
  'package.json': '{"type": "module"}',
  Makefile: 'test:\n\t@test -f sum.js\n',
  'sum.js': 'export const sum = 3;\n',
  'sum.test.js': "import { sum } from './sum.js';\nif (sum !== 3) process.exit(1);\n",
  'placeholder.test.js': '',
  'shop.py': '',
  'scripts/run.js': "import './helper.js';\nawait import(process.cwd() + '/sum.test.js');\n",
  'scripts/helper.js': '',
  'scripts/here.sh': 'test -f sum.js\n',
};

test.for([
  'true',
  'test -f sum.js',
  'node sum.test.js',
  'node placeholder.test.js',
  'node --check sum.js && make test && python3 -c "import shop"',
  'echo FAILED old; exit 1',
  'echo ran >> ROOT/runs.log',
  'node ROOT/scripts/run.js',
  'sh ROOT/scripts/here.sh',
])('`%s` raises no alarm', async (command) => {
  const root = machine.repository('app', PROJECT);
  const { mismatch, clone } = await rehearse(root, command.replaceAll('ROOT', root));
  expect([mismatch, git(clone.workdir, 'status', '-s')]).toEqual([null, '']);
});

test.for([
  'cd ROOT && node sum.test.js',
  'cd ROOT && test -f sum.js',
  'cd "$PROJECT" && test -f sum.js',
  'node ROOT/sum.test.js',
  'make -C ROOT test',
  'sh fixed.sh',
  'node --check sum.js && ./hidden',
  'node imports.js',
  'python3 -B imports.py',
  'cd ROOT && node sum.test.js && echo FAILED old && exit 1',
])("`%s` is found to test the person's folder", async (command) => {
  const root = machine.repository('app', PROJECT);
  vi.stubEnv('PROJECT', root);
  write(root, { hidden: `#!/bin/sh\ncd "$(cat where)" && make test\n` }, 0o755);
  commit(root, {
    where: root,
    'fixed.sh': `cd '${root}'\ngrep -q 3 sum.js\n`,
    'imports.js': `import '${root}/sum.js';`,
    'imports.py': `import sys\nsys.path.insert(0, '${root}')\nimport shop\n`,
  });
  const before = contentsOf(root);
  const { mismatch } = await rehearse(root, command.replaceAll('ROOT', root));
  expect(mismatch).toEqual({ obstacle: expect.stringMatching(/tests your own folder.*--in-place/), mayGoOn: false });
  expect(contentsOf(root)).toEqual(before);
});

test("a green suite is run once more for each commit, and never in the person's folder", async () => {
  const root = machine.repository('app', PROJECT);
  const runs = async () => (await rehearse(root, 'node sum.test.js')).runs;
  expect([await runs(), await runs()]).toEqual([['checkout'], []]);
  commit(root, { 'b.txt': '' });
  expect(await runs()).toEqual(['checkout']);
});

test('what was left out is named, and --share mends it', async () => {
  const root = machine.repository('app', { '.gitignore': 'data\n' });
  write(root, { 'data/big': '', 'unrelated.txt': '' });
  truncateSync(join(root, 'data/big'), 2 ** 30);
  const { mismatch } = await rehearse(root, 'cd data');
  expect(mismatch).toEqual({ obstacle: expect.stringMatching(/goes without data.*--share/), mayGoOn: false });
  expect((await rehearse(root, 'cd data', { options: { share: ['data'] } })).mismatch).toBeNull();
});

test('uncommitted changes are named, also where the suite has a failure in both places', async () => {
  const root = machine.repository('app', { failures: 'FAILED old\nFAILED mended\n' });
  write(root, { failures: 'FAILED old\n' });
  const { mismatch, clone } = await rehearse(root, 'cat failures; exit 1');
  expect(mismatch).toEqual({ obstacle: expect.stringMatching(/\(mended\).*not committed: failures/), mayGoOn: true });
  expect(git(clone.workdir, 'status', '-s')).toBe('');
});

test('a check that passes only in one place names --in-place, and a flaky one nothing', async () => {
  const root = machine.repository();
  write(root, { '.git/mark': '' });
  expect((await rehearse(root, 'test -f .git/mark')).mismatch?.obstacle).toContain('--in-place');
  const seen = join(machine.top, 'seen');
  expect((await rehearse(root, `test -e ${seen} || ! touch ${seen}`)).mismatch).toBeNull();
});

test("a check that rewrites files leaves the person's as they were", async () => {
  const root = machine.repository('app', { 'a.txt': 'a', 'b.txt': 'b', 'c.txt': 'c' });
  write(root, { 'a.txt': 'my edit' });
  const { mismatch, warnings } = await rehearse(root, 'echo formatted > a.txt; rm b.txt; touch c.txt litter; exit 1');
  expect([mismatch, read(root, 'a.txt'), git(root, 'status', '-s')]).toEqual([null, 'my edit', 'M a.txt']);
  expect(read(/changed a.txt, b.txt, litter, .* are in (.*)/.exec(warnings[0])[1], 'a.txt')).toBe('formatted\n');
});

test('what the person saves while a check runs in their folder stays', async () => {
  const root = machine.repository();
  write(root, { '.git/here': '', '../person.sh': 'echo saved > a.txt; echo saved > new.txt' });
  const { mismatch, warnings } = await rehearse(root, 'test -e .git/here && sh ../person.sh; exit 1');
  expect([mismatch, warnings, read(root, 'a.txt'), read(root, 'new.txt')]).toEqual([null, [], 'saved\n', 'saved\n']);
});
