import { describe, expect, test } from 'vitest';
import { plan, until, world } from '../support/world.ts';

// --max-total-cost-usd, with calls that run at once.

const { repo, killWorker, workerPid } = world();

const NOTE = 'echo "$RALPH_TASK_ID $RALPH_MAX_BUDGET_USD" >> "$OUT/budgets"';
const costs = (usd, answer = '') => `echo '{"result": "${answer}", "total_cost_usd": ${usd}}'`;
const budgets = (r) =>
  r
    .noted('budgets')
    .split('\n')
    .filter(Boolean)
    .map((row) => Number(row.split(' ')[1]));
const tasks = (n) => repo({ 'PLAN.md': plan(n, () => '- **depends on:** none\n') });
const flags = (parallel, cap) => ['--parallel', `${parallel}`, '--max-total-cost-usd', `${cap}`];
const together = (n) => `until [ $(wc -l < "$OUT/budgets") -ge ${n} ]; do sleep 0.05; done`;

describe.concurrent('a cap across calls', () => {
  test('under a tight one they take turns, and each is given only what is left', async () => {
    const r = tasks(6);
    const result = await r.run(`${NOTE}; sleep 1; work; ${costs(1)}`, ...flags(6, 1.5), '--review', 'off');
    expect({ ...result, budgets: budgets(r) }, result.log).toMatchObject({
      state: 'exhausted',
      costUsd: 2,
      budgets: [1.5, 0.5],
    });
  });

  test('under a generous one they run at once, reviewers too', async () => {
    const r = tasks(3);
    const script = {
      implement: `${NOTE}; ${together(3)}; work; ${costs(1)}`,
      review: `${NOTE}; ${together(6)}; ${costs(0.5, '{\\\\"verdict\\\\": \\\\"RUGGED\\\\"}')}`,
    };
    const result = await r.run(script, ...flags(3, 30));
    expect(result, result.log).toMatchObject({ state: 'done', costUsd: 4.5 });
    const sum = (some) => some.reduce((a, b) => a + b);
    expect([sum(budgets(r).slice(0, 3)), sum(budgets(r).slice(3)) <= 29]).toEqual([30, true]);
  });

  test('a call that uses up its share goes on with what the others did not need', async () => {
    const r = tasks(2);
    const capped = `echo '{"type": "result", "subtype": "error_max_budget_usd", "total_cost_usd": 6}'`;
    const script = `${NOTE}; ${together(2)}; if [ $RALPH_TASK_ID = T1 ] && [ ! -e half ]; then touch half; ${capped}; else work; ${costs(1)}; fi`;
    const result = await r.run(script, ...flags(2, 12), '--review', 'off');
    expect({ ...result, budgets: budgets(r) }, result.log).toMatchObject({
      state: 'done',
      costUsd: 8,
      budgets: [6, 6, 5],
    });
  });

  test.for(['is still running', 'has ended'])('a killed worker keeps the share of a call that %s', async (when) => {
    const r = tasks(3);
    const script = `${NOTE}; hold all; work; ${costs(1)}; touch "$OUT/at-end"`;
    const first = r.run(script, ...flags(3, 1.5), '--review', 'off', '--detach');
    const { workflowId } = await first;
    await r.reached('all');
    await until(() => r.log().match(/waiting for other calls/g)?.length === 2);
    await killWorker(workflowId);
    if (when === 'has ended') r.release('all');
    if (when === 'has ended') await r.reached('end');
    const resumed = r.json('resume');
    await until(() => r.noted('budgets') && workerPid(workflowId));
    r.release('all');
    const result = await resumed;
    expect({ ...result, budgets: budgets(r) }, result.log).toMatchObject({
      state: 'exhausted',
      costUsd: 2,
      budgets: [1.5, 0.5],
    });
  });
});
