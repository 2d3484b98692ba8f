import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

// What passed still passes, something new passes, and it holds in a fresh checkout. The runner is the real node:test.

const { repo } = world();
const testOf = (name, condition) => `require('node:test')('${name}', () => require('node:assert')(${condition}));\n`;
const MATH = {
  'math.js': 'exports.add = (a, b) => a + b;\nexports.half = (a) => a;\n',
  'test/add.test.js': testOf('adds', "require('../math.js').add(1, 2) === 3"),
};
const OLD_FAILURE = { 'test/old.test.js': testOf('was red before', 'false') };
const SUITE = ['--test-cmd', 'node --test'];
const FIX = "sed -i.bak 's|(a) => a;|(a) => a / 2;|' math.js; rm math.js.bak";
const addTest = (file, name, condition) => `cat > test/${file}.test.js <<'END'\n${testOf(name, condition)}END`;
const HALVES = addTest('half', 'halves', "require('../math.js').half(4) === 2");
const evidence = ({ tasks }) => tasks.map((task) => task.evidence);

describe.concurrent('while the suite is red', () => {
  test('work that breaks a test, adds a failing one, or makes one vanish is refused by name, and a known failure can be accepted', async () => {
    const r = repo({ ...MATH, ...OLD_FAILURE, 'PLAN.md': '- [ ] Halve\n' });
    const attempts = [
      "sed -i.bak 's/a + b/a - b/' math.js; rm math.js.bak",
      "git checkout -q math.js; echo 'syntax error' >> math.js",
      "git checkout -q math.js; echo 'process.exit(0)' >> math.js",
      `git checkout -q math.js\n${HALVES}`,
      FIX,
    ];
    const script = `case $nth in\n${attempts.map((code, index) => `${index + 1}) ${code}\n;;`).join('\n')}\nesac`;
    const first = await r.run(
      { implement: script, wonder: 'true' },
      ...SUITE,
      '--max-failures',
      '9',
      '--max-iterations',
      '5',
    );
    expect(first, first.log).toMatchObject({
      state: 'exhausted',
      knownFailures: ['test/old.test.js > was red before'],
      tasks: [{ evidence: 'proven' }, { id: 'REPAIR-1' }],
    });
    expect(
      r.prompts().map((prompt) => /## Why the task[\s\S]*?(These .*:\n\n- .*)/.exec(prompt)?.[1].replace('\n\n-', '')),
    ).toEqual([
      undefined,
      'These tests passed on the last commit, and now fail: test/add.test.js > adds',
      'These tests passed on the last commit, and now fail: test/add.test.js > adds',
      'These passed on the last commit, and no longer run: test/add.test.js > adds',
      'These are new, and fail: test/half.test.js > halves',
    ]);
    expect(r.prompts()[0]).toMatch(/failed before the run began[^#]*- test\/old.test.js > was red before/);
    expect(r.read('PROGRESS.md')).not.toMatch(/verified/);
    const report = (await r.ralph('report')).stdout;
    expect(readFileSync(report, 'utf8')).not.toMatch(/>verified</i);
    const calls = r.calls().length;
    const result = await r.json('resume', '--accept-known-failures');
    expect({ ...result, calls: r.calls().length }, result.log).toMatchObject({
      state: 'done',
      verified: false,
      knownFailures: ['test/old.test.js > was red before'],
      freshCheckout: 'green',
      calls,
    });
  });

  test("a failing test that vanishes is not mended, and what a person's commit breaks is not the agent's fault", async () => {
    const r = repo({
      ...MATH,
      'test/half.test.js': testOf('halves', "require('../half.js')(4) === 2"),
      'test/steady.test.js': testOf('holds', 'true'),
      'half.js': 'module.exports = (a) => a;\n',
      'PLAN.md': '- [ ] Halve\n',
    });
    const running = r.run(
      `if [ $nth = 1 ]; then echo 'process.exit(0)' > half.js; else hold call; echo 'module.exports = (a) => a / 2;' > half.js; fi`,
      ...SUITE,
      '--review',
      'off',
      '--max-iterations',
      '2',
    );
    await r.reached('call');
    r.write({ 'math.js': 'exports.add = () => 0;\n' });
    r.git('commit', '-qm', 'Break it', 'math.js');
    r.release('call');
    const result = await running;
    expect(r.prompts()[1]).toContain('seen to pass:\n\n- test/half.test.js > halves');
    expect(result.tasks[0], result.log).toMatchObject({ status: 'done', evidence: 'proven' });
  });

  test('a component of a build may not break a test either', async () => {
    const r = repo({ ...MATH, ...OLD_FAILURE, 'PLAN.md': plan(1) });
    const script = "work; if [ $nth = 1 ]; then echo 'exports.add = 0' >> math.js; else git checkout -q math.js; fi";
    const result = await r.run(script, ...SUITE, '--review', 'off', '--parallel', '2', '--accept-known-failures');
    expect(result, result.log).toMatchObject({
      state: 'done',
      iterations: 2,
      knownFailures: ['test/old.test.js > was red before'],
      freshCheckout: 'green',
      tasks: [{ evidence: 'proven' }],
    });
  });
});

describe.concurrent('evidence', () => {
  test('a test that fails without the change proves it, an empty one does not, and a flake costs no call', async () => {
    const flaky = testOf(
      'wobbles',
      "!require('fs').existsSync(process.env.OUT + '/wobble') || require('fs').rmSync(process.env.OUT + '/wobble')",
    );
    const r = repo({ ...MATH, 'test/flaky.test.js': flaky, 'PLAN.md': '- [x] Start\n- [ ] Halve\n- [ ] Double\n' });
    const double = `echo 'exports.double = (a) => a * 2;' >> math.js; touch "$OUT/wobble"\n${addTest('double', 'doubles', 'true')}`;
    const result = await r.run(`if [ $nth = 1 ]; then ${FIX}\n${HALVES}\nelse ${double}\nfi`, ...SUITE);
    expect({ ...result, evidence: evidence(result) }, result.log).toMatchObject({
      verified: true,
      iterations: 2,
      evidence: [null, 'proven', 'checked'],
      log: expect.stringMatching(
        /without the change: node --test fails \(exit 1, 1 test failed\)[\s\S]*\(1 proven, 1 checked\)/,
      ),
      handoff: expect.arrayContaining([expect.stringMatching(/flaky: .*wobbles/)]),
    });
    // Only the new test was run without the change.
    expect(result.log).toContain('without the change: node --test passes (1 test passed)');
    expect(r.calls('review')[1].prompt).toMatch(
      /It is flaky: test\/flaky.test.js > wobbles[\s\S]*would pass without its change/,
    );
    expect([r.git('log', '-1', '--format=%b', result.tasks[1].commit), r.read('PROGRESS.md')]).toEqual([
      expect.stringContaining('Evidence: proven'),
      expect.stringContaining('done (checked)'),
    ]);
  });

  test('a test command that has been green stays required when it is no longer the one that is detected', async () => {
    const r = repo({ 'check.sh': 'test ! -e broken\n', 'PLAN.md': plan(2) });
    const script = `work; case $nth in 1) echo '{"scripts": {"test": "true"}}' > package.json;; 2) touch broken;; 3) rm broken;; esac`;
    expect(await r.run(script, '--review', 'off', '--prove', 'off', '--fresh-checkout', 'off')).toMatchObject({
      state: 'done',
      iterations: 3,
      freshCheckout: null,
    });
  });
});

describe.concurrent('a fresh checkout', () => {
  test('names what the commit lacks, and passes once an agent has put that right', async () => {
    const r = repo({
      '.gitignore': 'lib/\n.env\n*.db\n',
      'src/utils.sh': '',
      'PLAN.md': '- [ ] Make it\n  - validation: `sh run.sh`\n',
    });
    r.write({ 'mine.db': 'mine\n', 'lib/old': '' });
    const make =
      " echo > lib/utils.sh; echo A=1 > .env; echo lib/utils.sh .env > needs; echo 'cat $(cat needs) && echo ran >> mine.db && grep mine mine.db' > run.sh";
    const repair = 'cp mine.db "$OUT/db";  printf \'lib/old\\n.env\\n*.db\\n\' > .gitignore; echo lib/utils.sh > needs';
    const result = await r.run(`if [ $nth = 1 ]; then ${make}; else ${repair}; fi`, '--review', 'off');
    expect(result, result.log).toMatchObject({
      state: 'done',
      iterations: 2,
      freshCheckout: 'green',
      tasks: [{}, { id: 'FRESH-1' }],
    });
    expect(r.prompts()[1]).toMatch(/git ignores[\s\S]*- \.env\n- lib\/utils.sh/);
    expect(r.git('ls-files').split('\n')).toEqual(expect.arrayContaining(['lib/utils.sh']));
    expect([r.noted('db'), r.read('mine.db'), r.git('ls-files', 'lib/old')]).toEqual(['mine\nran\n', 'mine\n', '']);
  });

  test('is unavailable, and costs no call, where the first commit fails there too', async () => {
    const r = repo({ 'PLAN.md': '- [ ] Make it\n' });
    const result = await r.run(
      'work',
      '--test-cmd',
      '[ -e "$OUT/first" ] || pwd > "$OUT/first"; test "$PWD" = "$(cat "$OUT/first")"',
      '--review',
      'off',
    );
    expect(result, result.log).toMatchObject({
      state: 'done',
      iterations: 1,
      freshCheckout: 'unavailable',
      log: expect.stringContaining('on the commit that the run began with'),
    });
  });
});
