import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { judgeSuite } from '../../activities/checks/regressions.ts';
import { storeTests } from '../../store/tests.ts';

test('a failing new test is named before the tests that it kept from running', () => {
  const home = mkdtempSync(join(tmpdir(), 'ralph-test-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const run = { home, definition: { key: 'one', options: {}, learned: {} } };
  const before = storeTests(run, { passed: ['adds', 'a later example'], failed: [] });
  const now = storeTests(run, { passed: ['adds'], failed: ['halves'] });

  const { breaks } = judgeSuite(run, { green: false, tests: now }, { baseline: { suite: before }, addedText: '' });

  expect(breaks).toMatch(/^These are new, and fail:\s+- halves\s+.* no longer run:\s+- a later example$/);
});
