import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slug } from '../src/slug.js';

test('an accented letter keeps its base', () => {
  assert.equal(slug('Crème brûlée'), 'creme-brulee');
});
