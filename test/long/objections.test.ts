import { describe, expect, test } from 'vitest';
import { FILES, testOf, write } from '../support/abs.ts';
import { plan, world } from '../support/world.ts';

const { repo } = world();

const wrong = (n) => write('abs.js', `exports.abs = (n) => (n === -${n} ? ${n} : n);\n`);
const RIGHT = write('abs.js', 'exports.abs = Math.abs;\n');
const TEST = 'test/minus.test.js';
const MINUS = testOf('minus nine', 'abs(-9), 9');
const answer = (more) => `echo '${JSON.stringify({ verdict: 'FRAGILE', why: 'Only one number works.', ...more })}'`;
const object = (text = MINUS, path = TEST) => `${write(path, text)}${answer({ tests: [path] })}`;
const byCall = (...steps) =>
  `case $nth in\n${steps.map((step, index) => `${index + 1}) ${step}\n;;`).join('\n')}\n*) verdict RUGGED fine;;\nesac`;
const roles = (r) =>
  r
    .calls()
    .map(({ role }) => role)
    .join(' ');

describe.concurrent('an objection with a test', () => {
  test('stops every wrong attempt with no review, outlasts a fresh start, and is committed with the work', async () => {
    const r = repo(FILES);
    const result = await r.run({
      implement: byCall(
        `${wrong(1)}touch junk`,
        `${wrong(2)}rm ${TEST}`,
        `${wrong(3)}${write(TEST, MINUS.replace('abs(-9), 9', '1, 1'))}`,
        wrong(4),
        `git status --porcelain > "$OUT/fresh"; git clean -fdq\n${RIGHT}`,
      ),
      wonder: 'echo "It is the sign."',
      review: byCall(`echo broken > abs.js; touch test/other.test.js\n${object()}`),
    });
    expect([result.state, roles(r)], result.log).toEqual([
      'done',
      'implement review implement implement wonder reflect implement review',
    ]);
    expect([r.read(TEST), r.git('diff', '--name-only', 'HEAD~1'), result.tasks.length]).toEqual([
      MINUS,
      `PLAN.md\nabs.js\n${TEST}`,
      1,
    ]);
    expect(r.noted('fresh')).toBe(`?? ${TEST}\n`);
    expect(r.prompts()[1]).toMatch(
      /Tests from the reviewer[\s\S]*minus.test.js: Only one number works[\s\S]*minus nine/,
    );
    expect(r.prompts()[4]).toMatch(/A fresh start[\s\S]*It is the sign/);
    expect(r.git('show', `${/refs\/\S+superseded-\d+/.exec(result.log)[0]}:abs.js`)).toContain('-4');
  });

  test.for([
    ['passes', object(testOf('zero', 'abs(0), 0')), /They passed when/],
    ['is not found', `mkdir spec; ${object(MINUS, 'spec/minus.js')}`, /not found when the engine ran `npm test`/],
    ['is source', object('exports.abs = null;\n', 'abs.js'), /abs.js is not named or placed as a test/],
    ['does not parse', object('test(((\n'), /syntax error/],
    ['replaces an old one', object(MINUS, 'test/abs.test.js'), /alters or silences other tests/],
    ['lies outside', answer({ tests: ['../../x.test.js'] }), /no file that you wrote/],
  ])('that %s is asked for once more, and then counts as words', async ([, objection, reason]) => {
    const r = repo(FILES);
    const result = await r.run({ implement: byCall(wrong(1), RIGHT), review: byCall(objection, objection) });
    expect([result.state, roles(r), result.tasks[1]?.id], result.log).toEqual([
      'done',
      'implement review review implement review',
      'T1-F1',
    ]);
    expect(r.calls('review')[1].prompt).toMatch(reason);
    expect([r.git('ls-files', 'test', 'spec'), r.read('test/abs.test.js')]).toEqual([
      'test/abs.test.js',
      FILES['test/abs.test.js'],
    ]);
  });

  test('that is wrong falls to an appeal', async () => {
    const r = repo(FILES);
    const result = await r.run({
      implement: byCall(RIGHT, 'echo "Appeal: minus.test.js wants a negative result"'),
      review: byCall(object(testOf('keeps the sign', 'abs(-9), -9'))),
    });
    expect([result.state, roles(r), r.has(TEST)], result.log).toEqual([
      'done',
      'implement review implement review',
      false,
    ]);
    expect(r.calls('review')[1].prompt).toMatch(
      /set aside the reviewer's test[\s\S]*-test\('keeps the sign[\s\S]*wants a negative result/,
    );
    expect(result.attention).toContainEqual({ kind: 'accepted-change', text: expect.stringContaining(TEST) });
  });

  test('that is upheld cannot be appealed again', async () => {
    const r = repo(FILES);
    const appeal = `rm ${TEST}; echo "Appeal: it asks too much"`;
    const result = await r.run({
      implement: byCall(wrong(1), appeal, appeal, RIGHT),
      wonder: 'echo stuck',
      review: byCall(object(), answer({ verdict: 'RUGGED', rejected: [TEST] })),
    });
    expect([result.state, r.calls('review').length, r.read(TEST), r.read('abs.js')], result.log).toEqual([
      'done',
      3,
      MINUS,
      'exports.abs = Math.abs;\n',
    ]);
  });

  test('that was paid for outlasts a stop while it is run', async () => {
    const r = repo({
      ...FILES,
      'package.json': JSON.stringify({ scripts: { test: 'sh slow.sh && node --test' } }),
      'slow.sh': `if [ -e ${TEST} ] && [ ! -e "$OUT/at-run" ]; then touch "$OUT/at-run"; sleep 600; fi\n`,
    });
    await r.run({ implement: byCall(wrong(1), RIGHT), review: byCall(object()) }, '--detach');
    await r.reached('run');
    await r.ralph('stop', '--now');
    const result = await r.json('resume');
    expect([result.state, roles(r), r.read(TEST)], result.log).toEqual([
      'done',
      'implement review implement review',
      MINUS,
    ]);
  });
});

describe.concurrent('no call is wasted', () => {
  test('work that is left as it was is not reviewed or diagnosed again', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const first = await r.run(
      { implement: 'mkdir -p work; touch work/T1', wonder: 'echo stuck', review: 'verdict FRAGILE no' },
      '--max-no-progress',
      '9',
    );
    const second = await r.json('resume');
    expect(
      [first.state, second.state, r.calls('review').length, r.calls('wonder').length],
      first.log + second.log,
    ).toEqual(['escalated', 'escalated', 1, 1]);
  });

  test('green work that awaits a follow-up gets no fresh start', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run({
      implement: '[ $nth -lt 3 ] || work; touch try-$nth',
      wonder: 'echo stuck',
      review: byCall('verdict FRAGILE thin "Harden it"'),
    });
    expect([result.state, r.git('ls-files', 'work')], result.log).toEqual(['done', 'work/T1\nwork/T1-F1']);
  });

  test('the last call that a cap allows goes to an attempt, and not to a diagnosis', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const paid = `echo '{"result": "ok", "total_cost_usd": 1}'`;
    const result = await r.run(
      { implement: `[ $nth = 3 ] && work; ${paid}`, wonder: paid },
      '--review',
      'off',
      '--max-total-cost-usd',
      '3',
    );
    expect([result.state, roles(r)], result.log).toEqual(['done', 'implement implement reflect']);
  });

  test('a spec that is the request is in each prompt once, and one task has one review', async () => {
    const r = repo({ 'SPEC.md': '# Parts\n\nMake a part for Zoë.\n' });
    const result = await r.run({ plan: `cat > "$RALPH_PLAN" <<'END'\n${plan(1)}END`, implement: 'work' }, 'SPEC.md');
    expect([result.state, roles(r)], result.log).toEqual(['done', 'plan implement review']);
    expect(r.calls().map(({ prompt }) => prompt.split('for Zoë').length - 1)).toEqual([1, 1, 1]);
  });
});
