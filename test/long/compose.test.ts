import { describe, expect, test } from 'vitest';
import { isAlive, plan, until, world } from '../support/world.ts';

const { repo, temporal, workerPid } = world();

/** Each component is done when `work/<name>` exists. */
function composeFile(graph, more = '') {
  const component = ([name, needs]) =>
    `  - name: ${name}\n    task: Build ${name}.\n    interface: ${name}Api()\n    depends_on: [${needs}]\n    validation: test -f work/${name}\n`;
  return `components:\n${Object.entries(graph).map(component).join('')}${more}`;
}
const compose = (r, script, ...flags) =>
  r.json('compose', 'c.yml', '--agent-cmd', r.agent(script), '--review', 'off', ...flags);
const states = ({ components }) => Object.fromEntries(components.map(({ name, state }) => [name, state]));
const DIAMOND = { base: [], left: ['base'], right: ['base'], top: ['left', 'right'] };

describe.concurrent('before any agent runs', () => {
  test.for([
    [composeFile({ a: ['c'], b: ['a'], c: ['b'] }), /c\.yml:5: .*a → c → b → a/],
    [composeFile({ a: ['z'] }), /c\.yml:5: .*"z", which is unknown/],
    [composeFile({ a: [] }, '  - { name: a, task: Again., validation: "true" }\n'), /c\.yml:7: .*duplicate/],
    ['components:\n  - name: a\n    task: Build.\n', /c\.yml:2: nothing can check a/],
    [composeFile({ a: [] }, 'integration:\n  validation:\n'), /c\.yml:7: integration: its validation is empty/],
    [`components:\n  - { name: a, ${'word '.repeat(100_000)}: b }\n`, /c\.yml:2: "word .* is not a key/],
    [`components:\n  ${'- '.repeat(50_000)}a\nsetup: b\n`, /c\.yml:1: .*nested too deeply/],
    ['components:\n  - name: a\n    depend_on: [b]\n', /c\.yml:3: .*Did you mean "depends_on"/],
  ])('a bad file is refused: %#', async ([file, message]) => {
    const r = repo({ 'c.yml': file });
    expect([await compose(r, 'work'), r.calls()]).toMatchObject([{ code: 2, log: expect.stringMatching(message) }, []]);
  });

  test('a dry run prints the order, the critical path and Mermaid', async () => {
    const { stdout } = await repo({ 'c.yml': composeFile({ ...DIAMOND, lone: [] }) }).ralph(
      'compose',
      'c.yml',
      '--dry-run',
    );
    expect(stdout).toMatch(
      /1\. base, lone\n {2}2\. left, right\n {2}3\. top\nCritical path: base → left → top[\s\S]*flowchart LR/,
    );
  });

  test.for([
    [
      {
        'package.json': '{"workspaces": ["p/*"]}',
        'p/a/package.json': '{"name": "@x/a"}',
        'p/b/package.json': '{"name": "@x/b", "dependencies": {"@x/a": "*", "zod": "4"}}',
      },
    ],
    [
      {
        'pnpm-workspace.yaml': 'packages: ["p/**", "!p/c"]',
        'p/a/package.json': '{"name": "a"}',
        'p/b/package.json': '{"name": "b", "devDependencies": {"a": "*"}}',
        'p/c/package.json': '{}',
      },
    ],
    [
      {
        'Cargo.toml': '[workspace]\nmembers = ["p/*"]',
        'p/a/Cargo.toml': '[package]\nname = "a"',
        'p/b/Cargo.toml': '[package]\nname = "b"\n[dependencies]\na = { path = "../a" }',
      },
    ],
  ])('a file is drafted from workspaces: %#', async ([files]) => {
    const r = repo(files);
    await r.ralph('compose', 'c.yml', '--from-workspaces');
    expect((await r.json('compose', 'c.yml', '--dry-run')).waves).toEqual([['a'], ['b']]);
  });
});

describe.concurrent('building', () => {
  test('a component starts when its own dependencies have merged, and the branch moves only at the end', async () => {
    const r = repo({
      'c.yml': composeFile(
        { ...DIAMOND, slow: [] },
        'setup: cp .env ready\ncopy: [.env]\nintegration:\n  validation: test -f work/top -a -f work/slow\n',
      ),
      '.gitignore': '.env\nready\n',
    });
    r.write({ '.env': 'A=1' });
    const script =
      'test -f ready || exit 1; case $RALPH_COMPONENT in slow) hold slow;; top) told "leftApi()" && test -f work/right || exit 1; touch "$OUT/at-top";; esac; work; echo "Lesson: $RALPH_COMPONENT"';
    const running = compose(r, script);
    await r.reached('top');
    expect(r.subjects()).toEqual([]);
    r.release('slow');
    const result = await running;
    expect(result).toMatchObject({ code: 0, state: 'done', verified: true, iterations: 5 });
    expect([
      r.git('ls-files', 'work').split('\n').length,
      r.dirt(),
      r.git('branch'),
      r.git('worktree', 'list').split('\n').length,
    ]).toEqual([5, '', '* main', 1]);
    expect([r.read('ralph/PROGRESS.md').match(/^## Iteration/gm).length, r.ledger('ralph/COSTS.jsonl').length]).toEqual(
      [5, 5],
    );
    expect(await temporal('workflow', 'list', '-q', `WorkflowId STARTS_WITH '${result.workflowId}/'`)).toMatch(
      /\/top\s+ralphLoop/,
    );
    expect((await r.ralph('report')).exitCode).toBe(0);
  });

  test("a conflict goes to an agent, and the result must pass both sides' checks", async () => {
    const r = repo({
      'c.yml': composeFile({ a: [], b: [] }).replace(/test -f work\/(\w)/g, 'grep -q $1 shared'),
      shared: '\n',
    });
    const script = `if ! grep -q '<<<<<<<' shared && [ $RALPH_TASK_ID = T1 ]; then touch "$OUT/at-$RALPH_COMPONENT"; until [ -e "$OUT/at-a" -a -e "$OUT/at-b" ]; do sleep 0.05; done; echo $RALPH_COMPONENT > shared
      elif [ $RALPH_TASK_ID = MERGE-1 ]; then echo $RALPH_COMPONENT > shared; else printf 'a\\nb\\n' > shared; fi`;
    expect((await compose(r, script)).state).toBe('done');
    expect([r.read('shared'), r.calls().map(({ task }) => task)]).toEqual([
      'a\nb\n',
      ['T1', 'T1', 'MERGE-1', 'REPAIR-1'],
    ]);
    expect(r.git('log', '-p', '-m')).not.toMatch(/^\+<{7}/m);
  });

  test("a component may change neither the compose file nor another's plan", async () => {
    const file = composeFile({ a: [] }, '  - { name: b, plan: b.md, depends_on: [a] }\n');
    const r = repo({ 'c.yml': file, 'b.md': '- [ ] B\n  - validation: `test -f work/b`\n' });
    const script = 'work; [ $RALPH_COMPONENT$RALPH_ITERATION = a1 ] && echo "components: []" | tee c.yml > b.md; true';
    expect(await compose(r, script)).toMatchObject({ state: 'done', iterations: 3 });
    expect(r.prompts()[1]).toMatch(/it changed c\.yml.*it changed b\.md/);
    expect([r.read('c.yml'), r.read('b.md'), r.dirt()]).toEqual([
      file,
      '- [x] B\n  - validation: `test -f work/b`\n',
      '',
    ]);
  });

  test('kept worktrees that a person removes are made again from their branches', async () => {
    const r = repo({ 'c.yml': composeFile({ a: [], b: [], c: [] }, 'setup: echo ran >> "$OUT/setups"\n') });
    const script = '[ $RALPH_COMPONENT != c ] || told unlock && work; true';
    expect((await compose(r, script, '--max-failures', '1', '--prove', 'off')).state).toBe('escalated');
    const setups = r.noted('setups');
    for (const row of r.git('worktree', 'list').split('\n').slice(1))
      r.git('worktree', 'remove', '--force', row.split(' ')[0]);
    expect(await r.json('resume', '--note', 'unlock')).toMatchObject({ state: 'done', iterations: 4 });
    // The last set-up is that of the fresh checkout.
    expect([r.git('ls-files', 'work'), r.noted('setups')]).toEqual([
      'work/a\nwork/b\nwork/c',
      `${setups}ran\nran\nran\n`,
    ]);
  });

  test('a failed component blocks only its dependents, and resume redoes only what is unfinished', async () => {
    const r = repo({ 'c.yml': composeFile(DIAMOND) });
    const result = await compose(r, '[ $RALPH_COMPONENT != left ] || told unlock && work; true', '--max-failures', '1');
    expect([result.code, states(result), r.subjects()]).toEqual([
      3,
      { base: 'done', left: 'escalated', right: 'done', top: 'blocked' },
      [],
    ]);
    expect(result.log).toContain(`ralph/${result.workflowId}--left`);
    expect(await r.json('resume', '--note', 'unlock')).toMatchObject({ state: 'done', iterations: 5 });
    expect(
      r
        .calls()
        .map(({ component }) => component)
        .sort(),
    ).toEqual(['base', 'left', 'left', 'right', 'top']);
  });

  test('no conflict marker reaches the history, even where a hook refuses the trailers', async () => {
    const r = repo({ 'c.yml': composeFile({ a: [], b: [] }), shared: 'start\n' });
    r.write({ '.git/hooks/commit-msg': '#!/bin/sh\n! grep -q "^Ralph-" "$1"\n' });
    const both = 'touch "$OUT/at-$RALPH_COMPONENT"; until [ -e "$OUT/at-a" -a -e "$OUT/at-b" ]; do sleep 0.05; done';
    const script = `if [ $RALPH_TASK_ID = MERGE-1 ]; then echo both > shared; else ${both}; work; echo $RALPH_COMPONENT > shared; fi`;
    const result = await compose(r, script);
    expect([result.state, r.read('shared')], result.log).toEqual(['done', 'both\n']);
    expect(r.git('log', '-p', '-m', '--branches')).not.toMatch(/<{7}|Ralph-/);
  });

  test("a build that the person's edits are in the way of waits on its branch, and lands on resume", async () => {
    const r = repo({ 'c.yml': composeFile({ a: [] }) });
    r.write({ 'work/more': 'mine\n' });
    const result = await compose(r, 'work; echo done > work/more');
    expect(
      [result.state, r.read('work/more'), r.git('show', `ralph/${result.workflowId}--integration:work/more`)],
      result.log,
    ).toEqual(['escalated', 'mine\n', 'done']);
    expect(result.attention).toContainEqual({ kind: 'not-landed', text: expect.stringContaining('work/more') });
    r.git('clean', '-fdq', 'work');
    const calls = r.calls().length;
    expect([(await r.json('resume')).state, r.read('work/more'), r.calls().length]).toEqual(['done', 'done\n', calls]);
    expect(r.git('branch', '--list', 'ralph/*')).toBe('');
  });

  test("a red integration is repaired, scenarios go to their owners, and the user's new commit is kept", async () => {
    const scenario = (more) => `name: s\n${more}steps: [{ action: a, expect: b }]\n`;
    const r = repo({
      'c.yml': composeFile({ a: [] }, 'integration:\n  validation: test -f work/integration\n'),
      'scenarios/1.yml': scenario('component: a\n'),
      'scenarios/2.yml': scenario(''),
    });
    const running = compose(r, { implement: 'hold start; work', judge: `echo '{"score": 100}'` });
    await r.reached('start');
    r.write({ mine: 'x' });
    r.commit('docs: mine');
    r.release('start');
    expect((await running).state).toBe('done');
    expect([r.has('mine'), r.has('work/integration'), r.dirt()]).toEqual([true, true, '']);
    expect(r.calls('judge').map(({ component }) => component)).toEqual(['a', 'integration', 'integration']);
  });

  test('one budget holds for the whole build', async () => {
    const r = repo({ 'c.yml': composeFile({ a: [], b: ['a'], c: ['b'] }) });
    const result = await compose(r, `work; echo '{"result": "", "total_cost_usd": 1}'`, '--max-total-cost-usd', '1.5');
    expect([result.code, result.costUsd, r.calls().length, r.subjects()]).toEqual([4, 2, 2, []]);
  });

  test('signals reach all children or one, and a killed worker loses nothing', async () => {
    const r = repo({ 'c.yml': composeFile({ a: [], b: [], c: ['a'] }) });
    const { workflowId, name } = await compose(r, 'hold $RALPH_COMPONENT; work', '--detach');
    await Promise.all(['a', 'b'].map(r.reached));
    await r.ralph('steer', 'for all');
    await r.ralph('steer', 'for c alone', '--component', 'c');
    await r.ralph('stop', '--now', '--component', 'b');
    await until(async () => states(await r.json('status', name)).b === 'stopped');
    expect(
      r
        .calls()
        .map(({ component, pid }) => [component, isAlive(pid)])
        .sort(),
    ).toEqual([
      ['a', true],
      ['b', false],
    ]);
    process.kill(workerPid(workflowId), 'SIGKILL');
    for (const point of ['a', 'b', 'c']) r.release(point);
    expect(states(await r.json('resume'))).toEqual({ a: 'done', b: 'stopped', c: 'done' });
    expect(r.calls().at(-1).prompt).toMatch(/for all[\s\S]*for c alone/);
    expect([(await r.json('resume')).state, r.calls().length]).toEqual(['done', 4]);
  });

  test('run --parallel builds a plan side by side, although git ignores the plan', async () => {
    const r = repo({
      '.gitignore': 'PLAN.md\n',
      'PLAN.md': plan(3, (n) => (n === 3 ? '- **depends on:** T1, T2\n' : '')),
    });
    const result = await r.run(
      'touch "$OUT/at-$RALPH_TASK_ID"; until [ -e "$OUT/at-T1" -a -e "$OUT/at-T2" ]; do sleep 0.05; done; work',
      '--parallel',
      '2',
    );
    expect(result.tasks.map(({ status }) => status)).toEqual(['done', 'done', 'done']);
    expect([
      r.read('PLAN.md').includes('pending'),
      r.read('PROGRESS.md').match(/^## Iteration/gm).length,
      r.git('branch'),
      r.dirt(),
    ]).toEqual([false, 3, '* main', '']);
  });

  test('a component may have a plan, and gates that are red already are put right first', async () => {
    const r = repo({
      'c.yml': 'components:\n  - name: a\n    plan: plans/a.md\n',
      'plans/a.md': plan(2),
      'ralph.yml': 'gates: [test -f work/GATES-1]\n',
    });
    const result = await compose(r, 'mkdir -p work; touch work/$RALPH_TASK_ID');
    expect([
      result.state,
      r.calls().map(({ task }) => task),
      r.read('plans/a.md').includes('pending'),
      r.dirt(),
    ]).toEqual(['done', ['GATES-1', 'T1', 'T2'], false, '']);
  });
});
