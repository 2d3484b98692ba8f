import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { until, world, writeFiles } from '../support/world.ts';

// What may be called proven, and what may not. The runner is the real node:test.

const { repo } = world();
const testOf = (name, body, top = '') =>
  `const assert = require('node:assert');\nconst fs = require('node:fs');\n${top}\nrequire('node:test')('${name}', () => { ${body} });\n`;
const LIB = 'exports.half = (n) => n;\n';
const FIXED = 'exports.half = (n) => n / 2;\n';
const HALVES = testOf('halves', "assert.equal(require('../lib.js').half(4), 2);");
const OLD = { 'lib.js': LIB, 'test/old.test.js': testOf('holds', ''), 'PLAN.md': '- [ ] Do it\n' };
const FLAGS = ['--test-cmd', 'node --test', '--fresh-checkout', 'off'];
const OBJECTS_ONCE = '[ $nth = 1 ] && verdict FRAGILE thin "Add more" || verdict RUGGED ok';
/** A flake is played by a test that fails at chosen times. */
const flaky = (failsIf) => testOf('wobbles', `assert(!(${failsIf}));`);
const BEFORE_WORK = "!fs.existsSync(process.env.OUT + '/worked')";
const ON_OLD_SOURCE = `fs.readFileSync('lib.js', 'utf8') === ${JSON.stringify(LIB)}`;

/** Each call of the implementer writes the next set of files. */
async function run(old, works, { review = 'verdict RUGGED ok', flags = [] } = {}) {
  const r = repo({ ...OLD, ...old });
  for (const [index, work] of works.entries()) writeFiles(join(r.out, `work-${index + 1}`), work);
  const result = await r.run(
    { implement: 'touch "$OUT/worked"; cp -R "$OUT/work-$nth/." .', review },
    ...FLAGS,
    ...flags,
  );
  expect(result.state, result.log).toBe('done');
  const body = r.git('log', '-1', '--format=%b', result.tasks[0].commit);
  return { ...result, r, task: result.tasks[0], body, told: r.calls('review')[0].prompt };
}

describe.concurrent('is not proven:', () => {
  const STUB = { 'stub.js': "exports.send = () => { throw new Error('todo'); };\n" };
  test.for([
    ['at its top', testOf('sends', '', "require('../stub.js');")],
    ['in its body', testOf('sends', "require('../stub.js');")],
  ])('a stub, and an empty test that imports it %s', async ([, text]) => {
    const { task, attention, told, body, log } = await run({}, [{ ...STUB, 'test/stub.test.js': text }]);
    expect(task, log).toMatchObject({ evidence: 'checked', proof: { tests: [], untested: ['send'] } });
    expect(attention).toContainEqual({ kind: 'weak-evidence', text: expect.stringMatching(/is checked.*: send$/) });
    expect(told).toMatch(/was emptied:\s+- send/);
    expect(body).toContain('Untested: send');
  });

  test('a new module without functions, and an empty test that imports it in its body', async () => {
    const work = { 'stub.js': 'exports.limit = 0;\n', 'test/stub.test.js': testOf('limits', "require('../stub.js');") };
    const { task, log } = await run({}, [work]);
    expect(task, log).toMatchObject({ evidence: 'checked', proof: null });
  });

  test('a follow-up that changes no test', async () => {
    const works = [{ 'lib.js': FIXED, 'test/half.test.js': HALVES }, { 'lib.js': `${FIXED}exports.limit = 9;\n` }];
    const { tasks, log } = await run({}, works, { review: OBJECTS_ONCE });
    expect(tasks, log).toMatchObject([{ evidence: 'proven' }, { id: 'T1-F1', evidence: 'checked', proof: null }]);
  });

  test.for([
    ['flaked in the baseline', flaky(BEFORE_WORK), []],
    ['flaked in the baseline, in the one checkout', flaky(BEFORE_WORK), ['--in-place']],
    ['flakes in the baseline and without the change', flaky(ON_OLD_SOURCE), []],
  ])('a comment, where a test %s', async ([, text, flags]) => {
    const { task, log } = await run({ 'test/flaky.test.js': text }, [{ 'lib.js': `// Halves.\n${LIB}` }], { flags });
    expect(task, log).toMatchObject({ evidence: 'checked', proof: null });
  });

  test('an untouched test that flakes without the change', async () => {
    const work = { 'lib.js': FIXED, 'test/data.json': '{}' };
    const { task, log } = await run({ 'test/flaky.test.js': flaky(`!${BEFORE_WORK} && ${ON_OLD_SOURCE}`) }, [work]);
    expect(log).toContain('without the change: node --test fails');
    expect(task, log).toMatchObject({ evidence: 'checked', proof: null });
  });

  test("a new test that needs an earlier file's state", async () => {
    const old = { 'test/a.test.js': testOf('prepares', "fs.writeFileSync('state', '');") };
    const work = {
      'lib.js': FIXED,
      'test/z.test.js': `${testOf('reads', "fs.readFileSync('state');")}require('node:test')('idles', () => {});\n`,
    };
    const { task, log } = await run(old, [work], { flags: ['--test-cmd', 'node --test --test-concurrency=1'] });
    expect(task, log).toMatchObject({ evidence: 'checked', proof: null });
  });

  test('a check that passes anyway, and the reviewer is told', async () => {
    const { task, told } = await run({ 'PLAN.md': '- [ ] Tidy\n  - validation: `test -s lib.js`\n' }, [
      { 'lib.js': FIXED },
    ]);
    expect(task).toMatchObject({ evidence: 'checked', proof: null });
    expect(told).toContain('would pass without its change');
  });
});

describe.concurrent('is proven:', () => {
  test('by a test whose name and failure are told, and a follow-up only by a test of its own', async () => {
    const third = `${FIXED}exports.third = (n) => n / 3;\n`;
    const works = [
      { 'lib.js': FIXED, 'test/half.test.js': HALVES.replace('halves', 'halves, fixes #1') },
      { 'lib.js': third, 'test/third.test.js': HALVES.replace('halves', 'thirds').replace('half(4)', 'third(6)') },
    ];
    const { tasks, told, body, log } = await run({}, works, { review: OBJECTS_ONCE });
    expect(
      tasks.map(({ proof }) => proof),
      log,
    ).toEqual([
      expect.objectContaining({ tests: expect.arrayContaining([expect.stringMatching(/halves, fixes #1$/)]) }),
      { how: 'mutant', tests: [expect.stringMatching(/thirds$/)], untested: [] },
    ]);
    expect(told).toMatch(/fail without the change:\s+- .*halves[\s\S]*4 == 2/);
    expect(body.replaceAll('\n  ', ' ')).toMatch(/^Proof: .*halves, fixes issue #1/m);
    expect(log).toMatch(/proven: .*halves, fixes #1 fails without the change/);
  });

  test('by a test that has a time in its name', async () => {
    const timed = HALVES.replace("'halves'", "'halves at ' + Date.now()");
    const { task, log } = await run({}, [{ 'lib.js': FIXED, 'test/half.test.js': timed }]);
    expect(task.proof, log).toEqual({ how: 'test', tests: [expect.stringMatching(/halves at \d+$/)], untested: [] });
  });

  test('with --prove off, by a test that was red before', async () => {
    const { task, log } = await run({ 'test/half.test.js': HALVES }, [{ 'lib.js': FIXED }], {
      flags: ['--prove', 'off'],
    });
    expect(task.proof, log).toEqual({ how: 'test', tests: [expect.stringMatching(/halves$/)], untested: [] });
    expect(log).not.toContain('without the change:');
  });
});

describe.concurrent('after a task that was proven', () => {
  const PLAN = '- [ ] Halve\n- [ ] Send\n- [ ] Mend\n';
  const WORKS = [
    { 'lib.js': FIXED, 'test/half.test.js': HALVES },
    {
      'stub.js': "exports.send = () => { throw new Error('todo'); };\n",
      // It ends only once the second review has begun.
      'test/stub.test.js': testOf(
        'sends',
        '',
        "while (!fs.existsSync('stub.js') && !fs.existsSync(process.env.OUT + '/reviewing'));\nrequire('../stub.js');",
      ),
    },
    {
      'one.js': 'exports.one = () => 1;\n',
      'test/one.test.js': testOf('is one', "assert(require('../one.js').one());"),
    },
  ];
  const READS = 'touch "$OUT/reviewing"; while grep -q "not ended" .ralph-scratch/proof; do sleep 0.1; done';

  test('the proof runs beside the review, whose agent reads its result, and after a weak proof it comes first again', async () => {
    const review = `if [ $nth = 2 ]; then ${READS}; cp .ralph-scratch/proof "$OUT"; fi; verdict RUGGED ok`;
    const { r, tasks, log } = await run({ 'PLAN.md': PLAN }, WORKS, { review });
    expect(tasks, log).toMatchObject([
      { evidence: 'proven' },
      { proof: { untested: ['send'] } },
      { evidence: 'proven' },
    ]);
    expect(r.noted('proof')).toMatch(/was emptied:\s+- send/);
    expect(r.calls('review').map(({ prompt }) => /These pass now|scratch\/proof/.exec(prompt)?.[0])).toEqual([
      'These pass now',
      'scratch/proof',
      'These pass now',
    ]);
  });

  test('a stop during such a proof keeps the verdict, and the proof is made after resume', async () => {
    const r = repo({ ...OLD, 'PLAN.md': '- [ ] Halve\n- [ ] Mend\n' });
    const waits = "while (!fs.existsSync('one.js') && !fs.existsSync(process.env.OUT + '/resumed'));";
    writeFiles(join(r.out, 'work-1'), WORKS[0]);
    writeFiles(join(r.out, 'work-2'), {
      ...WORKS[2],
      'test/one.test.js': testOf('is one', "assert(require('../one.js').one());", waits),
    });
    await r.run('cp -R "$OUT/work-$nth/." .', ...FLAGS, '--detach');
    await until(() => r.log().match(/review answered/g)?.length === 2);
    await r.ralph('stop', '--now');
    writeFiles(r.out, { resumed: '' });
    const { tasks, log } = await r.json('resume');
    expect([tasks.map(({ evidence }) => evidence), r.calls().length], log).toEqual([['proven', 'proven'], 4]);
  });
});
