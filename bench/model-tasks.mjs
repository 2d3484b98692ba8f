// The tasks of `bench:model`. They were written by a model. Each is one function, with cases that the agent can see
// and cases that it cannot. The text says everything that the hidden cases ask for.

const task = (name, parameters, text, visible, hidden) => ({ name, parameters, text, visible, hidden });

export const TASKS = [
  task(
    'clamp',
    'value, low, high',
    'Return value, but at least low and at most high.',
    [
      [[5, 1, 3], 3],
      [[2, 1, 3], 2],
    ],
    [
      [[-4, 1, 3], 1],
      [[0, -1, 1], 0],
    ],
  ),
  task(
    'countVowels',
    'text',
    'Return how many of the letters a, e, i, o and u the text has, in either case.',
    [
      [['banana'], 3],
      [['sky'], 0],
    ],
    [
      [['AEIOU'], 5],
      [[''], 0],
    ],
  ),
  task(
    'unique',
    'items',
    'Return the items without repeats, in the order in which they first appear.',
    [[[[3, 1, 3, 2]], [3, 1, 2]]],
    [
      [[[]], []],
      [[[1, '1', 1]], [1, '1']],
    ],
  ),
  task(
    'chunk',
    'items, size',
    'Split the items into arrays of the given size. The last one may be shorter.',
    [
      [
        [[1, 2, 3, 4], 2],
        [
          [1, 2],
          [3, 4],
        ],
      ],
    ],
    [
      [
        [[1, 2, 3], 2],
        [[1, 2], [3]],
      ],
      [[[], 3], []],
    ],
  ),
  task(
    'median',
    'numbers',
    'Return the median of unsorted numbers. For an even count it is the mean of the middle two.',
    [
      [[[3, 1, 2]], 2],
      [[[4, 1, 2, 3]], 2.5],
    ],
    [
      [[[10, 9, 100]], 10],
      [[[7]], 7],
    ],
  ),
  task(
    'titleCase',
    'text',
    'Give each word an upper-case first letter, and make its other letters lower-case.',
    [[['hello world'], 'Hello World']],
    [
      [['mIXED cASE'], 'Mixed Case'],
      [[''], ''],
    ],
  ),
  task(
    'isLeapYear',
    'year',
    'Return whether the year is a leap year in the Gregorian calendar.',
    [
      [[2024], true],
      [[2023], false],
    ],
    [
      [[1900], false],
      [[2000], true],
    ],
  ),
  task(
    'slugify',
    'text',
    'Return the text in lower case, with one dash for each run of characters that are not letters or digits, and no dash at either end.',
    [[['Hello, World'], 'hello-world']],
    [
      [['  A -- b!'], 'a-b'],
      [['v1.2'], 'v1-2'],
    ],
  ),
  task(
    'formatTime',
    'seconds',
    'Return the seconds as minutes, a colon and two digits of seconds. There are no hours.',
    [
      [[75], '1:15'],
      [[5], '0:05'],
    ],
    [
      [[3600], '60:00'],
      [[0], '0:00'],
    ],
  ),
  task(
    'runLengths',
    'text',
    'Replace each run of one character by its length and that character, also where the length is 1.',
    [[['aaabb'], '3a2b']],
    [
      [['abb'], '1a2b'],
      [[''], ''],
    ],
  ),
];

/** A test file for the cases, each of which is the arguments and the right result. */
export function testsOf({ name }, cases) {
  const lines = cases.map(
    ([args, result]) =>
      `  assert.deepStrictEqual(${name}(${JSON.stringify(args).slice(1, -1)}), ${JSON.stringify(result)});`,
  );
  return `const assert = require('node:assert');\nconst test = require('node:test');\nconst { ${name} } = require('./${name}.js');\n\ntest('${name}', () => {\n${lines.join('\n')}\n});\n`;
}

export function filesOf(one) {
  return {
    [`${one.name}.js`]: `function ${one.name}(${one.parameters}) {\n  throw new Error('not written yet');\n}\n\nmodule.exports = { ${one.name} };\n`,
    [`${one.name}.test.js`]: testsOf(one, one.visible),
  };
}
