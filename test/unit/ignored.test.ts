import { expect, test } from 'vitest';
import { speaksOfIgnoredFiles } from '../../activities/produce/outputs.ts';
import { newTask } from '../../core/task.ts';

test.for([
  ['Hide ignored users', false],
  ['Blank lines are ignored.', false],
  ['Write the cache to an ignored folder', true],
  ['Generate the ignored `out/a.js`', true],
  ['Add it to .gitignore', true],
])('whether %j allows work that git ignores', ([title, allows]) =>
  expect(speaksOfIgnoredFiles(newTask({ id: 'T1', title }))).toBe(allows),
);
