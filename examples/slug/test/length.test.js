import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slug } from '../src/slug.js';

test('no word is cut in half', () => {
  assert.equal(slug('one two three', 10), 'one-two');
});
