import { describe, expect, test } from 'vitest';
import { FILES, testOf, write } from '../support/abs.ts';
import { plan, runProcesses, until, world } from '../support/world.ts';

const { repo, killWorker, home } = world();

const code = (body) => write('abs.js', `exports.abs = ${body};\n`);
const byCandidate = (...steps) =>
  `case $RALPH_CANDIDATE in\n${steps.map((step, index) => `${index + 1}) ${step}\n;;`).join('\n')}\nesac`;
const costs = (usd, result = 'ok') => `echo '${JSON.stringify({ result, total_cost_usd: usd })}'`;
const counts = (r) => [r.calls('implement').length, r.calls('review').length];
const OWN_WORK = 'work; echo $RALPH_CANDIDATE > work/by';

describe.concurrent('--candidates', () => {
  test("the checks and each other's tests leave one to review, and the report says why", async () => {
    const r = repo(FILES);
    const work = byCandidate(
      code('() => 0'),
      `${code('(n) => (n === -1 ? 1 : n)')}${write('test/one.test.js', testOf('minus one', 'abs(-1), 1'))}`,
      `${code('(n) => {\n  return Math.abs(n);\n}')}${write('test/nine.test.js', testOf('minus nine', 'abs(-9), 9'))}`,
    );
    const running = r.run(`hold $RALPH_CANDIDATE\n${work}\n${costs(0.25)}`, '--candidates', '3');
    for (const number of [1, 2, 3]) await r.reached(number);
    for (const number of [1, 2, 3]) r.release(number);
    const result = await running;
    expect([result.state, result.iterations, result.costUsd, ...counts(r)], result.log).toEqual([
      'done',
      1,
      0.75,
      3,
      1,
    ]);
    expect([r.git('diff', '--name-only', 'HEAD~1'), r.dirt()]).toEqual(['PLAN.md\nabs.js\ntest/nine.test.js', '']);
    expect(
      r
        .ledger()
        .map(({ candidate }) => candidate)
        .sort(),
    ).toEqual([1, 2, 3, undefined]);
    await r.ralph('report', '--out', '../report.html');
    expect(r.noted('report.html')).toMatch(
      /<td>3<.*won.*no other is left.*\$0\.25.*<td>2<.*fails a test of candidate 3.*minus nine.*<td>1<.*npm test/,
    );
  });

  test("a reviewer's test puts the next one out for nothing, and lands with the third", async () => {
    const r = repo(FILES);
    const objection = JSON.stringify({ verdict: 'FRAGILE', why: 'no', tests: ['test/nine.test.js'] });
    const result = await r.run(
      {
        implement: byCandidate(code('(n) => +n'), code('(n) =>\n  n * 1'), code('(n) => {\n  return Math.abs(n);\n}')),
        review: `if [ $nth = 1 ]; then ${write('test/nine.test.js', testOf('minus nine', 'abs(-9), 9'))}echo '${objection}'; else verdict RUGGED fine; fi`,
      },
      ...['--candidates', '3'],
    );
    expect([result.state, result.iterations, ...counts(r)], result.log).toEqual(['done', 1, 3, 2]);
    expect([r.read('abs.js'), r.has('test/nine.test.js')]).toEqual([expect.stringContaining('Math.abs'), true]);
  });

  test("only the winner's ignored files, notes and STOP file count, and the next task has its files", async () => {
    const r = repo({ 'PLAN.md': plan(2, () => 'It writes data.db.\n'), '.gitignore': '*.db\n' });
    const loser = 'echo loser > data.db; echo "ESCALATE: lost" > STOP; echo "loser was here" >> PROGRESS.md';
    const result = await r.run(byCandidate(loser, 'work; echo $RALPH_TASK_ID >> data.db'), '--candidates', '2');
    expect([result.state, r.read('data.db'), r.read('PROGRESS.md').includes('loser was here')], result.log).toEqual([
      'done',
      'T1\nT2\n',
      false,
    ]);
  });

  test('after a kill and a stop, only the agent that had not finished is called again, on its own work', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const script = byCandidate('touch wrong', `if [ -e half ]; then ${OWN_WORK}; else touch half; hold call; fi`);
    const { workflowId } = await r.run(script, '--candidates', '2', '--detach');
    await r.reached('call');
    await until(() => r.log().includes('[1] implement answered'));
    await killWorker(workflowId);
    await r.json('resume', '--detach');
    await r.ralph('stop', '--now');
    await until(async () => (await r.json('status', workflowId)).state === 'stopped');
    expect([runProcesses(home, workflowId), ...counts(r)]).toEqual([[], 2, 0]);
    r.write({ 'mine.txt': 'x' });
    r.commit('Add mine');
    const result = await r.json('resume');
    expect([result.state, r.git('ls-files'), ...counts(r)], result.log).toEqual([
      'done',
      'PLAN.md\nhalf\nmine.txt\nwork/T1\nwork/by',
      3,
      1,
    ]);
  });

  test('an agent that meets a limit or a bad key holds up no other, and each has its model', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const fails = (status) =>
      `echo '${JSON.stringify({ type: 'result', is_error: true, api_error_status: status, result: 'no' })}'`;
    const result = await r.run(
      byCandidate(fails(429), fails(401), OWN_WORK),
      '--candidates',
      ':a,:b,:c',
      '--retry-delay',
      '1h',
    );
    expect([result.state, r.read('work/by')], result.log).toEqual(['done', '3\n']);
    expect(
      r
        .calls('implement')
        .map(({ model }) => model)
        .sort(),
    ).toEqual(['a', 'b', 'c']);
  });

  test('the cap holds, and work that was paid for is not made again', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const first = await r.run(`${OWN_WORK}; ${costs(1)}`, '--candidates', '4', '--max-total-cost-usd', '2');
    expect([first.state, first.costUsd, ...counts(r)], first.log).toEqual(['exhausted', 2, 2, 0]);
    const second = await r.json('resume', '--max-total-cost-usd', '3');
    expect([second.state, ...counts(r)], second.log).toEqual(['done', 2, 1]);
  });

  test.for([
    [['--candidates', 'claude,nobody'], /--candidates.*expected a number up to 8, or a list/],
    [['--candidates', '0'], /expected a number/],
    [['--candidates', '2', '--in-place'], /--in-place has only one/],
  ])('%o is refused before any call', async ([flags, message]) => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect({ ...(await r.run('work', ...flags)), calls: r.calls() }).toMatchObject({
      code: 2,
      log: expect.stringMatching(message),
      calls: [],
    });
  });
});
