import assert from 'node:assert/strict';
import { test } from 'node:test';
import { receipt } from '../src/receipt.js';

test('a receipt lists the items and the total', () => {
  assert.equal(receipt(['tea', 'cake']), 'tea $3.00\ncake $4.50\ntotal $7.50');
});
