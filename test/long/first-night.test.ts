import { describe, expect, test } from 'vitest';
import { plan, world } from '../support/world.ts';

// An honest agent in a repository that has checks, hooks and habits of its own.

const { repo } = world();
const scripts = (all) => JSON.stringify({ scripts: all });
const roles = (r) => r.calls().map(({ role }) => role);
const hook = (r, name, code) => r.write({ [`.git/hooks/${name}`]: `#!/bin/sh\n${code}\n` });

describe.concurrent('the rehearsal', () => {
  test("the project's green checks become gates, its red ones do not, and checks are told that they run in CI", async () => {
    const r = repo({
      'PLAN.md': plan(1),
      'package.json': scripts({
        lint: 'test ! -e bad && test "$CI" = true',
        typecheck: 'false',
        format: 'touch rewritten',
      }),
    });
    const result = await r.run('work; if [ $nth = 1 ]; then touch bad; else rm bad; fi', '--review', 'off');
    expect(result).toMatchObject({
      state: 'done',
      iterations: 2,
      log: expect.stringContaining('are the gates: npm run lint.'),
    });
    expect(result.handoff.join('\n')).toContain(
      '`npm run typecheck` is red before any work (exit 1), so it is no gate',
    );
    expect((await r.json('run', '--dry-run', '--gates', 'none')).gates).toEqual([]);
  });

  test('a green suite runs once before the first call', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'package.json': scripts({ test: 'echo run >> "$OUT/runs"' }) });
    await r.run('cp "$OUT/runs" "$OUT/before"; work', '--review', 'off');
    expect(r.noted('before')).toBe('run\n');
  });

  test('a program that is not installed is not red: its check is no gate, and tests that lack it cost no call', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'package.json': scripts({ lint: 'no-such-linter .', test: 'ava' }) });
    const result = await r.run('work');
    expect({ ...result, calls: roles(r) }).toMatchObject({
      state: 'escalated',
      reason: expect.stringContaining('`npm test` needs ava, which is not installed'),
      log: expect.stringContaining('`npm run lint` needs no-such-linter, which is not installed, so it is no gate'),
      attention: [{ kind: 'ending' }],
      calls: [],
    });
    await r.ralph('stop');
    const { checks } = await r.json('doctor');
    expect(checks.filter(({ part }) => /gate|tests/.test(part)).map(({ ok, warning }) => warning ?? ok)).toEqual([
      true,
      false,
    ]);
  });

  test("a watcher is named before any call, even the planner's, and doctor says the same", async () => {
    const r = repo({ 'package.json': scripts({ test: 'sh runner.sh --watch' }), 'runner.sh': 'sleep 600' });
    const result = await r.run('work', 'Make parts', '--check-timeout', '2s');
    expect({ ...result, calls: roles(r) }).toMatchObject({
      state: 'escalated',
      reason: expect.stringContaining('watch mode, by --watch'),
      calls: [],
    });
    await r.ralph('stop');
    expect((await r.json('doctor')).checks).toContainEqual({
      part: 'tests',
      ok: false,
      detail: expect.stringContaining('watch mode'),
    });
  });

  test('a message that no hook takes asks at once, and a template is the way on, also for a build', async () => {
    for (const flags of [[], ['--parallel', '2']]) {
      const r = repo({ 'PLAN.md': plan(2) });
      hook(r, 'commit-msg', 'grep -q "^SHOP-[0-9]" "$1" || { echo "name a ticket"; exit 1; }');
      const asked = await r.run('work', '--review', 'off', ...flags);
      expect({ ...asked, calls: roles(r) }).toMatchObject({
        state: 'escalated',
        reason: expect.stringMatching(/name a ticket.*--commit-template/),
        calls: [],
      });
      const result = await r.json('resume', '--commit-template', 'SHOP-7 {{title}} ({{id}})');
      expect({ state: result.state, calls: roles(r).length }, result.log).toEqual({ state: 'done', calls: 2 });
      expect(r.subjects()).toContain('SHOP-7 Make part 1 (T1)');
    }
  });

  test('doctor runs the checks without touching a file, and finds what a night would', async () => {
    const r = repo({
      'PLAN.md': plan(3),
      'ralph.yml':
        'maxIterations: 2\ntestCmd: touch litter; echo not ok 1 - adds; seq 200; false\ngates: ["! ls *.md | grep COSTS"]\n',
    });
    hook(r, 'commit-msg', 'false');
    const { code, checks } = await r.json('doctor', '--agent-cmd', 'true');
    const said = Object.fromEntries(checks.map(({ part, detail }) => [part, detail]));
    expect({ code, ...said, dirt: r.git('status', '--porcelain', '--ignored') }).toMatchObject({
      code: 1,
      tests: expect.stringMatching(/is red before any work.*\nnot ok 1 - adds$/),
      gate: expect.stringContaining('is green'),
      message: expect.stringContaining('--commit-template'),
      cap: expect.stringContaining('3 open tasks'),
      dirt: '',
    });
  });
});

describe.concurrent("the engine's own doing costs no call", () => {
  test('a message that a hook refuses only now is worded anew, and approved work is not reviewed again', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    hook(
      r,
      'commit-msg',
      '! grep -q "^feat: API" "$1" && { ! grep -q "part 2" "$1" || grep -q ^OK "$1"; } && ! grep -q "finish t2" "$1"',
    );
    const asked = await r.run('work; [ $nth = 2 ] || echo "Commit: feat: API for part one"');
    expect(asked).toMatchObject({ state: 'escalated', reason: expect.stringContaining('--commit-template') });
    expect((await r.json('resume', '--commit-template', 'OK {{subject}}')).state).toBe('done');
    expect({ subjects: r.subjects(), calls: roles(r) }).toEqual({
      subjects: ['feat: make part 1', 'OK feat: make part 2'],
      calls: ['implement', 'review', 'implement', 'review'],
    });
  });

  test.for([
    ['a gate that names the file', { gates: `! git grep -n "FIX[M]E"` }],
    ['a silent gate', { gates: `! git grep -q "FIX[M]E"` }],
    ['a hook', { preCommit: '! git diff --cached --name-only | grep COSTS.jsonl' }],
  ])('records that fail %s stay out of commits', async ([, { gates = 'true', preCommit }]) => {
    const r = repo({
      'PLAN.md': plan(2),
      'MEMORIES.md': '- mine\n',
      'ralph.yml': `gates: [${JSON.stringify(gates)}]\n`,
    });
    if (preCommit) hook(r, 'pre-commit', preCommit);
    const result = await r.run('work; echo "Lesson: FIXME later"', '--review', 'off');
    expect({ state: result.state, calls: roles(r).length }, result.log).toEqual({ state: 'done', calls: 2 });
    const start = r.git('rev-list', '--max-parents=0', 'HEAD');
    const committed = preCommit ? ['MEMORIES.md', 'PLAN.md'] : ['PLAN.md'];
    expect(r.git('diff', '--name-only', start, 'HEAD').split('\n')).toEqual([...committed, 'work/T1', 'work/T2']);
    expect(r.prompts()[1]).toContain('FIXME later');
  });

  test('with --records local, only the work and the ticks are in the tree, and the next run has the lessons', async () => {
    const r = repo({ 'PLAN.md': `${plan(1)}\n## Working Memory\n\n- an old lesson\n` });
    const review = '[ $nth = 1 ] && verdict FRAGILE brittle Harden || verdict RUGGED fine';
    const result = await r.run({ implement: 'work; echo "Lesson: mind the gap"', review }, '--records', 'local');
    expect({
      state: result.state,
      dirt: r.git('status', '--porcelain', '--ignored'),
      diff: r.git('diff', '--numstat', 'HEAD~1'),
    }).toEqual({
      state: 'done',
      dirt: '',
      diff: '1\t1\tPLAN.md\n1\t0\twork/T1\n1\t0\twork/T1-F1',
    });
    r.write({
      'PLAN.md': `${r.read('PLAN.md')}\n## More\n\n### T2 — Make part 2\n- **validation:** \`test -f work/T2\`\n`,
    });
    await r.run('work', '--records', 'local', '--review', 'off');
    expect(r.prompts().at(-1)).toMatch(/an old lesson[\s\S]*mind the gap/);
  });

  test('a denied install asks at once with its flag, and the agent is called again once it is given', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'package.json': '{}' });
    const denial = JSON.stringify({
      result: 'Denied.',
      permission_denials: [{ tool_input: { command: 'cd . && npm install x' } }],
    });
    const asked = await r.run(`if told "to add a dependency"; then work; else echo '${denial}'; fi`, '--review', 'off');
    expect(asked).toMatchObject({
      state: 'escalated',
      iterations: 1,
      reason: expect.stringMatching(/ralph resume \S+ --allow-install$/),
    });
    expect(await r.json('resume', '--allow-install')).toMatchObject({ state: 'done', iterations: 2 });
  });

  test('a repair follows a new test command', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect(await r.run('work', '--test-cmd', 'false', '--review', 'off', '--max-iterations', '2')).toMatchObject({
      state: 'exhausted',
    });
    const result = await r.json('resume', '--test-cmd', 'true', '--max-iterations', '9');
    expect({ state: result.state, calls: roles(r).length }).toEqual({ state: 'done', calls: 2 });
  });

  test('a task that only verifies, and one that archives the plan, each take one call', async () => {
    const r = repo({ 'docs/plan.md': '- [ ] Verify that it is fine\n- [ ] Archive this plan\n' });
    const move =
      'mkdir docs/done; git mv docs/plan.md docs/done/; sed -i.bak "s/\\[ \\]/[x]/" docs/done/plan.md; rm docs/done/*.bak';
    const result = await r.run(
      `[ $RALPH_TASK_ID = T1 ] || { ${move}; }`,
      '--plan',
      'docs/plan.md',
      '--test-cmd',
      'true',
    );
    expect(
      { state: result.state, calls: roles(r).length, dirt: r.dirt(), old: r.has('docs/plan.md') },
      result.log,
    ).toEqual({ state: 'done', calls: 4, dirt: '', old: false });
    expect(r.git('show', 'HEAD:docs/done/plan.md')).not.toContain('[ ]');
  });
});
