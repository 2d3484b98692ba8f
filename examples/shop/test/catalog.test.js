import assert from 'node:assert/strict';
import { test } from 'node:test';
import { label } from '../src/catalog.js';

test('a label has the price', () => {
  assert.equal(label('tea'), 'tea $3.00');
});
