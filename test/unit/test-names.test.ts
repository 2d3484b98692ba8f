import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareRuns, withUnstableNames } from '../../core/tasks/test-results.ts';
import { byTask } from '../../project/runners/task-runners.ts';

/** A name that begins with `!` has failed. */
const runOf = (names) => ({
  passed: names.filter((name) => !name.startsWith('!')),
  failed: names.filter((name) => name.startsWith('!')).map((name) => name.slice(1)),
});
function changes(before, now, naming?) {
  const { added: _, stillFailing: _still, ...lists } = compareRuns(runOf(before), runOf(now), naming);
  return Object.fromEntries(Object.entries(lists).filter(([, names]) => names.length > 0));
}

test.for([
  [['works', '!works (2)'], ['a.js > works', '!b.js > works'], {}],
  [['!works', 'works (2)'], ['!a.js > works', 'b.js > works'], {}],
  [['!sums (as a whole)'], ['!a.js > sums (as a whole)'], {}],
  [['!a1.js (as a whole)'], ['!a2.js (as a whole)'], { newlyFailing: ['a2.js (as a whole)'] }],
  [['works', 'works (2)'], ['a.js > works'], { vanished: ['works (2)'] }],
  [
    ['x > works', '!y > works'],
    ['!a.js > x > works', 'a.js > y > works'],
    { broken: ['x > works'], mended: ['y > works'] },
  ],
  [['works', '!works (2)'], ['works', 'works (2)', '!works (3)'], {}],
  [['works', '!works (2)'], ['!works', 'works (2)'], { broken: ['works'], mended: ['works (2)'] }],
  [['a.js > works', 'b.js > works'], ['b.js > works'], { vanished: ['a.js > works'] }],
])('tests of one name, from %j to %j', ([before, now, expected]) => {
  expect(changes(before, now)).toEqual(expected);
});

test.for([
  ['m > TestA', ['m > TestA/x', 'm > TestA/y']],
  ['m > TestA/x', ['m > TestA/x/deep']],
  ['a.py::test_a', ['a.py::test_a[x]', 'a.py::test_a[y::z]']],
  ['a.py::test_a[x]', ['a.py::test_a[x-on]', 'a.py::test_a[off-x]']],
  ['a.js > adds', ['a.js > adds > small', 'a.js > adds > large']],
  ['adds', ['a.js > adds > small']],
  ['m > tests::adds', ['m > tests::adds::case_1']],
  ['SumsTest > adds', ['SumsTest > adds(int)[1]', 'SumsTest > adds(int)[2]']],
])('%s is still there as %j, and fails if one of those does', ([old, [first, ...rest]]) => {
  expect(changes([old], [first, ...rest])).toEqual({});
  expect(changes([old], [`!${first}`, ...rest])).toEqual({ broken: [old] });
  expect(changes([`!${old}`], [first, ...rest])).toEqual({ mended: [old] });
});

test.for([
  ['m > TestOld/x', 'm > TestOld/y'],
  ['m > TestA/Old/x', 'm > TestA/Old/y'],
  ['a.py::test_Old[x]', 'a.py::test_Old[y]'],
  ['a.js > Old > x', 'a.js > Old > y'],
])('%s and %s may be renamed, but not lose a case', ([x, y]) => {
  const [newX, newY] = [x, y].map((name) => name.replace('Old', 'New'));
  const edited = { changesTests: true };
  expect(changes([x, `!${y}`], [newX, `!${newY}`], edited)).toEqual({});
  expect(changes([x, y], [`!${newX}`, newY], edited)).toEqual({ broken: [x] });
  expect(changes([x, y], [newX], edited)).toEqual({ vanished: [y] });
});

test.for([
  [['m > TestA/x'], ['m > TestB/x'], false],
  [['m > TestA/x', 'm > TestA/y'], ['m > TestA/y', 'm > TestB/x'], true],
  [['a.py::test_a[x]', 'a.py::test_b[y]'], ['a.py::test_b[x]', 'a.py::test_b[y]'], true],
  [['a.py::test_a[x]'], ['b.py::test_b[x]'], true],
  [['a.js > GET /a'], ['a.js > GET /a/b'], true],
  [['a.js > adds'], ['a.js > adds zero'], false],
  [['m > TestA/x'], ['m > TestA'], true],
])('the first of %j is gone from %j', ([before, now, changesTests]) => {
  expect(changes(before, now, { changesTests })).toEqual({ vanished: [before[0]] });
});

test('two runs teach which names are random, and a test that is gone is still missed', () => {
  const forms = ['a.js > greets * kindly', 'a.js > *', 'a.js > * meets *', 'm > TestA/*', 'a.py::test_a[*]'];
  const words = fc.uniqueArray(fc.stringMatching(/^[g-z][a-z0-9]{4,8}[g-z]$/), { minLength: 24, maxLength: 24 });
  const property = fc.property(
    fc.constantFrom(...forms),
    fc.integer({ min: 1, max: 3 }),
    words,
    (form, amount, pool) => {
      const left = [...pool];
      const random = () => Array.from({ length: amount }, () => form.replaceAll('*', () => left.pop()));
      const [stable, added] = ['old', 'new'].map((word) => form.replaceAll('*', word));
      const [before, first, second, later] = [0, 1, 2, 3].map(() => [stable, ...random()]);
      const unstableNames = withUnstableNames([], runOf(before), runOf(first), runOf(second));
      expect(changes(before, first, { unstableNames })).toEqual({});
      expect(changes(first, later, { unstableNames })).toEqual({});
      expect(changes(first, later.slice(0, -1), { unstableNames }).vanished).toHaveLength(1);
      expect(changes(first, [added, ...later.slice(1)], { unstableNames }).vanished).toEqual([stable]);
    },
  );
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test('a test that ran only once of twice has no unstable name', () => {
  const [all, some] = [runOf(['a.js > x', 'a.js > y']), (name) => runOf([`a.js > ${name}`])];
  expect(withUnstableNames([], all, some('x'), some('y'))).toEqual([]);
});

test.for([
  [
    'Turbo',
    'b:test: cache bypass, force executing 3c\na:test: cache bypass, force executing 16\nb:test: ok 1 - y\na:test: ok 1 - x: z\nend',
  ],
  ['Nx', '> nx run b:test\nok 1 - y\n> nx run a:test\nok 1 - x: z\n NX   Done\nend'],
])("each package's lines are taken from the output of %s, in one order", ([, output]) => {
  expect(byTask(output).map((lines) => lines.at(-1))).toEqual(['ok 1 - x: z', 'ok 1 - y', 'end']);
});
