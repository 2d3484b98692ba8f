import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

const { repo, home } = world();

test('names that are random or follow the day refuse no work, and a test that stops running beside them does', async () => {
  const tests = `const test = require('node:test');
const { existsSync } = require('node:fs');
const word = Array.from({ length: 9 }, () => 'ghijklmnopqrstuvwxyz'[Math.floor(Math.random() * 20)]).join('');
test('greets ' + word, () => {});
test('opens on ' + (existsSync(process.env.OUT + '/midnight') ? 'Tuesday' : 'Monday'), () => {});
test('greets ' + require('../guest.js'), () => {});
`;
  const r = repo({ 'test/a.test.js': tests, 'guest.js': "module.exports = 'Ann';\n", 'PLAN.md': plan(2) });
  const script = `work; touch "$OUT/midnight"
case $nth in 2) echo "module.exports = 'Bob';" > guest.js;; 3) git checkout -q guest.js;; esac`;
  const result = await r.run(script, '--test-cmd', 'node --test', '--review', 'off', '--prove', 'off');
  expect(result, result.log).toMatchObject({ state: 'done', iterations: 3 });
  expect(r.prompts().map((prompt) => /no longer run:\n\n((?:- .*\n)+)/.exec(prompt)?.[1])).toEqual([
    undefined,
    undefined,
    '- test/a.test.js > greets Ann\n',
  ]);
});

test('a run whose stored names have no file, as those of 0.2.0, goes on and keeps its known failures', async () => {
  const works = (body) => `require('node:test')('works', () => { ${body} });\n`;
  const r = repo({ 'test/a.test.js': works('throw 1'), 'test/b.test.js': works(''), 'PLAN.md': plan(2) });
  const flags = ['--test-cmd', 'node --test', '--review', 'off', '--prove', 'off', '--accept-known-failures'];
  // A list's id is its digest, so later lists must differ from the one that is rewritten.
  const script = `work; [ $nth = 1 ] || echo "require('node:test')('is new', () => {})" > test/c.test.js`;
  const first = await r.run(script, ...flags, '--max-iterations', '1');
  const [file] = readdirSync(home, { recursive: true })
    .map((path) => join(home, path))
    .filter((path) => /\/tests\/\w+\.json$/.test(path) && readFileSync(path, 'utf8').includes('b.test.js > works'));
  expect(file, first.log).toBeDefined();
  const names = readFileSync(file, 'utf8');
  writeFileSync(file, names.replace('test/a.test.js > works', 'works').replace('test/b.test.js > works', 'works (2)'));
  const result = await r.json('resume', '--max-iterations', '5');
  expect(result, result.log).toMatchObject({ state: 'done', iterations: 2, knownFailures: ['test/a.test.js > works'] });
});
