import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../src/cart.js';

test('prices add up', () => {
  assert.equal(total([300, 450]), '$7.50');
});
