import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Shares } from '../../activities/calls/shares.ts';
import { shareOfCap, usefulBudget } from '../../core/policy/cost.ts';
import { Journal } from '../../store/journal.ts';
import { isStillRunning, runDurably } from '../../system/process/durable.ts';
import { until, world, writeFiles } from '../support/world.ts';

const { root } = world();

const usd = fc.integer({ min: 1, max: 10_000 }).map((cents) => cents / 100);

test('shares never add up to more than is left, none is a sliver, and the first call never waits', () => {
  fc.assert(
    fc.property(usd, fc.integer({ min: 1, max: 8 }), usd, fc.option(usd), (left, width, useful, ownCap) => {
      const most = ownCap ?? Number.POSITIVE_INFINITY;
      const shares = [];
      const reserved = () => shares.reduce((sum, share) => sum + share, 0);
      for (let call = 0; call < width; call++) {
        const share = shareOfCap({ left, reserved: reserved(), width, useful, most });
        if (share !== null) shares.push(share);
      }
      expect(reserved()).toBeLessThanOrEqual(left + 1e-9);
      expect(Math.min(...shares)).toBeGreaterThanOrEqual(Math.min(useful, most, left));
      expect(Math.max(...shares)).toBeLessThanOrEqual(most);
      expect(shares.length).toBeGreaterThanOrEqual(left > width * useful + 0.001 ? width : 1);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('only an answered call of the same agent shows what a call needs', () => {
  const call = (role, outcome, costUsd, agent = 'claude') => ({ role, outcome, costUsd, agent });
  const needs = (role, ...earlier) => usefulBudget({ role, agent: 'claude' }, earlier);
  expect([
    needs('implement'),
    needs('implement', call('implement', 'limited', 0), call('plan', 'answered', 0.1)),
    needs('implement', call('implement', 'answered', 0.1, 'codex')),
    needs('implement', call('implement', 'capped', 6)),
    needs('review', call('implement', 'answered', 0.5), call('implement', 'answered', 0.2)),
  ]).toEqual([5, 5, 5, 12, 1]);
});

test('a new worker waits for a call that it has not adopted, and then counts what that cost', async () => {
  const journal = new Journal(root, join(root, 'logs'));
  const run = { home: root, journal, definition: {}, options: { agentCmd: 'agent', maxTotalCostUsd: 3 } };
  const order = { strong: false, model: null, fallback: false };
  const call = (id) => ({ id, directory: join(root, id), role: 'implement', order });
  let waits = 0;
  const take = (id) =>
    new Shares(journal, join(root, 'shares.json')).take(run, call(id), { givesUp: () => false, onWait: () => waits++ });
  expect((await take('first')).usd).toBe(3);
  const script = `until [ -e go ]; do sleep 0.05; done; echo '{"result": "", "total_cost_usd": 1}'`;
  const launch = () => ({ argv: ['sh', '-c', script], cwd: root, env: process.env });
  const ended = runDurably(join(root, 'first'), launch, { timeoutMs: 60_000, poll: () => null });
  await until(() => isStillRunning(join(root, 'first')));
  const second = take('second');
  await until(() => waits > 0);
  writeFiles(root, { go: '' });
  await ended;
  expect((await second).usd).toBe(2);
});
