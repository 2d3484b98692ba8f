import { expect, test } from 'vitest';
import { asksFor, speaksOfIgnoredFiles } from '../../activities/produce/outputs.ts';
import { newTask } from '../../core/tasks/task.ts';

test.for([
  ['Hide ignored users', false],
  ['Blank lines are ignored.', false],
  ['Write the cache to an ignored folder', true],
  ['Generate the ignored `out/a.js`', true],
  ['Add it to .gitignore', true],
])('whether %j allows work that git ignores', ([title, allows]) =>
  expect(speaksOfIgnoredFiles(newTask({ id: 'T1', title }))).toBe(allows),
);

test.for([
  ['Leave the totals in results.sqlite.', 'data/results.sqlite', true],
  ['Build the bundle into dist/', 'dist/app.js', true],
  ['Leave the totals in results.sqlite', 'results.sql', false],
  ['Log the user out', 'out', false],
  ['Add a report', 'tmp/a', false],
])('whether %j asks for the ignored file %s', ([title, path, asks]) =>
  expect(asksFor(newTask({ id: 'T1', title }), path)).toBe(asks),
);
