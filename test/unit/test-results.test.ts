import fc from 'fast-check';
import { expect, test } from 'vitest';
import { narrowingIn, shortenedVariable } from '../../activities/guards/narrowing.ts';
import { compareRuns } from '../../core/tasks/test-results.ts';

const OUTCOMES = ['passed', 'failed', 'absent'];
const runOf = (tests, side) =>
  Object.fromEntries(
    ['passed', 'failed'].map((outcome) => [
      outcome,
      tests.filter((one) => one[side] === outcome).map(({ name }) => name),
    ]),
  );

test('each test is put where its two outcomes say, also when its file has moved', () => {
  const one = fc.record({
    name: fc.stringMatching(/^[g-z ]{1,8}$/),
    before: fc.constantFrom(...OUTCOMES),
    now: fc.constantFrom(...OUTCOMES),
  });
  const property = fc.property(
    fc.uniqueArray(one, { selector: ({ name }) => name }),
    fc.constantFrom('a.js', 'moved.js'),
    (tests, file) => {
      const inFile = (path) => tests.map((each) => ({ ...each, name: `${path} > ${each.name}` }));
      const having = (list, before, now) =>
        list.filter((each) => each.before === before && each.now === now).map(({ name }) => name);
      const [old, current] = [inFile('a.js'), inFile(file)];
      expect(compareRuns(runOf(old, 'before'), runOf(current, 'now'))).toMatchObject({
        broken: having(old, 'passed', 'failed'),
        vanished: having(old, 'passed', 'absent'),
        unmended: having(old, 'failed', 'absent'),
        mended: having(old, 'failed', 'passed'),
        newlyFailing: having(current, 'absent', 'failed'),
      });
    },
  );
  fc.assert(property, { seed: 12, numRuns: 300 });
});

test('a name that holds a port or a time is the same test in the next run', () => {
  const run = (port) => ({ passed: [`listens on ${port}`], failed: [] });
  expect(compareRuns(run(4021), run(39_112)).vanished).toEqual([]);
});

const tsconfig = (compilerOptions, more) => `// settings\r\n${JSON.stringify({ compilerOptions, ...more })}`;

test.for([
  ['tsconfig.json', tsconfig({ strict: true }), tsconfig({ strict: false }), true],
  ['tsconfig.json', tsconfig({ strict: true }), tsconfig({}), true],
  ['tsconfig.build.json', tsconfig({ strict: true }), tsconfig({ strict: true, strictNullChecks: false }), true],
  ['tsconfig.json', tsconfig({}), tsconfig({}, { exclude: ['src/broken.ts'] }), true],
  ['tsconfig.json', tsconfig({}, { include: ['src', 'test'] }), tsconfig({}, { include: ['src'] }), true],
  [
    'tsconfig.json',
    tsconfig({}, { include: ['src'] }),
    tsconfig({ strict: true, paths: { a: ['b'] } }, { include: ['src', 'test'] }),
    false,
  ],
  ['package.json', '{"workspaces": ["a", "b"]}', '{"workspaces": ["a"]}', true],
  ['package.json', '{"workspaces": {"packages": ["p/*"]}}', '{"workspaces": {"packages": ["p/*", "!p/b"]}}', true],
  ['package.json', '{"workspaces": ["p/a", "p/b"]}', '{"workspaces": ["p/*", "tools"]}', false],
  ['pnpm-workspace.yaml', 'packages:\n  - a\n  - "b"\n', 'packages:\n  - a\n  # - "b"\n', true],
  ['pnpm-workspace.yaml', 'packages:\n  - a\ncatalog:\n  x: 1\n', "packages:\n  - 'a'\ncatalog:\n  y: 2\n", false],
  ['Cargo.toml', '[workspace]\nmembers = [\n "a",\n "b",\n]', '[workspace]\nmembers = ["a"]', true],
  [
    'pom.xml',
    '<modules><module>a</module><module>b</module></modules>',
    '<modules><module>a</module><!-- <module>b</module> --></modules>',
    true,
  ],
])('%s from %j to %j narrows the checks: %s', ([path, before, after, narrows]) => {
  expect(narrowingIn(path, before, after) !== null).toBe(narrows);
});

test("a test that is dropped from a Makefile's list is found, and one that is added is fine", () => {
  const makefile = (names) => `UNIT := ${names}\nTESTS = $(UNIT) \\\n  e2e\nOTHER = x\n`;
  const changed = (names) =>
    shortenedVariable(makefile('a b'), makefile(names).replace('x\n', 'y\n'), 'test: $(TESTS)');
  expect([changed('a'), changed('a b c')]).toEqual(['UNIT', undefined]);
});
