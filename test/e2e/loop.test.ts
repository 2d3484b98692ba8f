import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isAlive, plan, world } from '../support/world.ts';

const { repo, cli, temporal, workerPid } = world();
const COSTLY = (usd) => `echo '{"result": "ok", "total_cost_usd": ${usd}}'`;

describe.concurrent('plan mode', () => {
  test('each task gets one verified commit, the records none, and a failure reaches the next prompt', async () => {
    const r = repo({
      'ralph/PLAN.md': plan(2).replace('`test -f work/T2`', '`cat work/T2`'),
      'ralph/SPEC.md': 'The spec says blue.',
      'ralph/PROMPT.md': 'The owner says tabs.',
      'AGENTS.md': 'Build with make.',
      'ralph.yml': 'gates:\n  - test ! -e broken\n',
    });
    const result = await r.run(`[ $nth = 2 ] && echo x > notes || work; ${COSTLY(0.25)}`, '--model', 'small');

    expect(result).toMatchObject({
      code: 0,
      state: 'done',
      phase: null,
      iterations: 3,
      verified: true,
      costUsd: 0.75,
      components: [],
    });
    const [first, second] = r.git('rev-parse', 'HEAD~1', 'HEAD').split('\n');
    expect(result.branch).toBe('main');
    expect(r.git('show', '--name-only', '--format=', first)).toBe('ralph/PLAN.md\nwork/T1');
    expect(result.tasks).toEqual([
      {
        id: 'T1',
        title: 'Make part 1',
        status: 'done',
        validation: 'test -f work/T1',
        evidence: 'proven',
        commit: first,
        proof: { how: 'check', tests: ['test -f work/T1'], untested: [] },
      },
      {
        id: 'T2',
        title: 'Make part 2',
        status: 'done',
        validation: 'cat work/T2',
        evidence: 'proven',
        commit: second,
        proof: { how: 'check', tests: ['cat work/T2'], untested: [] },
      },
    ]);
    expect(r.subjects()).toEqual(['feat: make part 1', 'feat: make part 2']);
    expect(r.dirt()).toBe('');
    expect(r.read('ralph/PLAN.md')).not.toContain('pending');
    for (const part of [
      'Reading order',
      'says blue',
      'says tabs',
      'Build with make',
      'test ! -e broken',
      'Search before you build',
    ])
      expect(r.prompts()[0]).toContain(part);
    expect(r.prompts()[2]).toContain('work/T2: No such file');
    expect(r.calls('review')[0].prompt).toContain('+done');
    expect(r.calls().map(({ role }) => role)).toEqual(['implement', 'review', 'implement', 'implement', 'review']);
    expect(r.ledger('ralph/COSTS.jsonl').map(({ role }) => role)).toEqual(r.calls().map(({ role }) => role));
    expect(r.read('ralph/COSTS.md')).toContain('$0.75');
    expect(r.read('ralph/PROGRESS.md').match(/^## Iteration/gm)).toHaveLength(3);
    for (const label of [
      'Time',
      'Files',
      'Tests',
      'Checks',
      'Duration',
      'Model: small',
      'Cost: $0.25',
      'Next task: T2',
      'Blockers',
    ])
      expect(r.read('ralph/PROGRESS.md')).toContain(`- ${label}`);
    expect(
      r
        .git('for-each-ref', 'refs/ralph')
        .split('\n')
        .filter((ref) => !ref.endsWith('/before-call')),
    ).toHaveLength(3);
    expect((await r.ralph('logs', '--iteration', '2')).stdout).toContain('No such file');
    expect(workerPid(result.workflowId)).toBeUndefined();

    const { events } = JSON.parse(await temporal('workflow', 'show', '-w', result.workflowId, '-o', 'json'));
    const activities = events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
    expect(activities.slice(2, 7)).toEqual(['analyze', 'implement', 'validate', 'review', 'record']);
    const payloads = JSON.stringify(events)
      .match(/(?<="data":")[^"]+/g)
      .map((data) => atob(data));
    expect(payloads.join()).not.toMatch(/says blue|No such file/);
    expect(await temporal('workflow', 'list', '-q', `RalphState = 'done' AND RalphCostUsd > 0.7`)).toContain(
      result.workflowId,
    );
  });

  test('fifteen tasks are all done although the agent says after the third that everything is', async () => {
    const r = repo({ 'PLAN.md': plan(15) });
    const said =
      'work; [ $nth -ge 3 ] && echo "DONE: all finished" > STOP; echo \'"is_error":false <promise>COMPLETE</promise>\'';
    expect(await r.run(said, '--review', 'off')).toMatchObject({ state: 'done', iterations: 15 });
    expect(r.calls()).toHaveLength(15);
    expect(r.prompts()[3]).toContain('was refused');
    expect(await r.run('exit 1')).toMatchObject({ state: 'done', iterations: 0 });
    expect(r.subjects()).toHaveLength(15);
  });

  test('boxes outside the tasks are left for a person, and said so', async () => {
    const r = repo({
      'PLAN.md':
        '## Success criteria\n- [ ] try it by hand\n\n### Task 1: One\n- [ ] a\n\n### Task 2: Two\n- [ ] b\n\n## Future work\n- [ ] fly\n',
    });
    const result = await r.run('work', '--test-cmd', 'true');
    expect(result).toMatchObject({ state: 'done', iterations: 2 });
    expect(result.log).toMatch(/try it by hand.*left for a person[\s\S]*fly.*Future work/);
    expect(r.read('PLAN.md')).toContain('- [ ] try it by hand\n\n### Task 1: One\n- [x] a');
  });

  test('in prd.json only passes is rewritten, follow-ups included', async () => {
    const prd =
      '{"userStories":[\n {"id":"US-2","title":"Second","priority":2,"passes":false},\n {"id":"US-1","title":"First","priority":1,"passes":false}]}';
    const r = repo({ 'prd.json': prd });
    const result = await r.run(
      { implement: 'work', review: '[ $nth = 1 ] && verdict UNKNOWN unproven "Prove it" || verdict RUGGED ok' },
      '--test-cmd',
      'true',
    );
    expect(result.state).toBe('done');
    expect(r.calls('implement').map(({ task }) => task)).toEqual(['US-1', 'US-1-F1', 'US-2']);
    expect(r.read('prd.json')).toBe(prd.replaceAll('false', 'true'));
  });

  test('a folder without git works, with the guards, and gets no repository', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'test/a.test.js': 'assert(1 === 1);\n' }, { git: false });
    expect(await r.run('[ $nth = 1 ] && rm -r test; work', '--review', 'off')).toMatchObject({
      state: 'done',
      iterations: 2,
    });
    expect(r.has('test/a.test.js')).toBe(true);
    expect(r.has('.git')).toBe(false);
    expect(r.read('PROGRESS.md')).toContain('done (proven)');
  });

  test("a phase's end reopens an earlier task that a later one broke", async () => {
    const box = (n) => `- [ ] Part ${n}\n  - validation: \`test -f work/T${n}\`\n`;
    const r = repo({ 'PLAN.md': `## Phase 1\n${box(1)}${box(2)}## Phase 2\n${box(3)}` });
    expect((await r.run('work; [ $nth = 2 ] && rm work/T1; true', '--review', 'off')).state).toBe('done');
    expect(r.calls().map(({ task }) => task)).toEqual(['T1', 'T2', 'T1', 'T3']);
    expect(r.prompts()[2]).toContain('reopened');
  });

  test('a suite that is still red after the last task becomes a task', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run('work', '--review', 'off', '--test-cmd', 'test -f work/REPAIR-1');
    expect(result).toMatchObject({ state: 'done', tasks: [{ id: 'T1' }, { id: 'REPAIR-1', status: 'done' }] });
  });
});

describe.concurrent('task mode', () => {
  test('it goes on while it makes progress, and each prompt tells the work so far', async () => {
    const r = repo({ README: '' });
    const result = await r.run(
      'echo x >> count; echo "added line $nth"',
      'Count to five',
      '--test-cmd',
      'test "$(wc -l < count)" -ge 5',
    );
    expect(result).toMatchObject({ state: 'done', iterations: 5, verified: true });
    expect(r.prompts()[4]).toContain('added line 4');
    expect(r.subjects()).toEqual(['feat: count to five']);
    expect(r.dirt()).toBe('');
  });

  test('only a real promise in the final message ends it, and alone it verifies nothing', async () => {
    const r = repo({ README: '' });
    const script = `echo $nth > copy; case $nth in
      1) echo 'I will print <promise>COPY READY</promise> once the last part works.';;
      2) cat "$P" >&2;;
      3) cat "$P";;
      *) echo 'All written. <promise>COPY READY</promise>';; esac`;
    const result = await r.run(script, 'Write the copy', '--completion-promise', 'COPY READY', '--review', 'off');
    expect(result).toMatchObject({ state: 'done', iterations: 4, verified: false, costUsd: null });
  });
});

describe.concurrent('review', () => {
  test('FRAGILE adds a remediation task to the plan, and nothing is committed until RUGGED', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run({
      implement: 'work',
      review: '[ -e work/T1-F1 ] && verdict RUGGED ok || verdict FRAGILE "no limit" "Add a limit"',
    });
    expect(result.tasks).toMatchObject([
      { id: 'T1', status: 'done' },
      { id: 'T1-F1', title: 'Add a limit', status: 'done' },
    ]);
    expect(r.prompts()[1]).toContain('no limit');
    expect(r.read('PLAN.md')).toContain('### T1-F1 — Add a limit');
    expect([r.subjects(), r.dirt()]).toEqual([['feat: make part 1', 'chore: record the progress of the run'], '']);
  });

  test('follow-ups are bounded, even with no cap on iterations', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run(
      { implement: 'work; echo $nth > more', review: 'verdict FRAGILE never "More $nth"' },
      '--max-iterations',
      '0',
    );
    expect(result).toMatchObject({ code: 3, state: 'escalated' });
    expect(result.tasks).toHaveLength(3);
    expect(r.subjects()).toEqual([]);
  });

  test('no verdict is no pass, and the finished work is not paid for again', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run({
      implement: 'work',
      review: '[ -e "$OUT/sober" ] && verdict RUGGED ok || echo "Looks RUGGED to me"',
    });
    expect(result).toMatchObject({ state: 'escalated', reason: expect.stringContaining('no verdict') });
    r.write({ '../sober': '' });
    expect((await r.json('resume')).state).toBe('done');
    expect(r.calls('implement')).toHaveLength(1);
  });

  test('inline review takes the verdict from the implementing agent, and is recorded as a fallback', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect(await r.run('work; [ $nth = 1 ] || verdict RUGGED ok', '--review', 'inline')).toMatchObject({
      state: 'done',
      iterations: 2,
    });
    expect(r.calls('review')).toEqual([]);
    expect(r.read('PROGRESS.md')).toContain('RUGGED (inline, a fallback');
  });

  test("on an unchanged tree, only a check of the task's own or the reviewer closes it", async () => {
    const shared = '- [ ] One\n  - validation: `true`\n- [ ] Two\n  - validation: `true`\n';
    const [own, unreviewed, reviewed] = [plan(1), shared, shared].map((text) =>
      repo({ 'PLAN.md': text, 'work/T1': '' }),
    );
    expect((await own.run('true', '--review', 'off')).state).toBe('done');
    expect(own.read('PROGRESS.md')).toContain('already satisfied');
    expect((await unreviewed.run('true', '--review', 'off', '--max-iterations', '1')).tasks[0].status).not.toBe('done');
    expect((await reviewed.run('true')).state).toBe('done');
    expect(reviewed.calls('review')[0].prompt).toContain('already');
  });

  test.each([
    ['nothing', 'true', 'agent'],
    ['half of the work', 'touch half', 'off'],
  ])('an agent that did %s and asks for a person closes no task without a check', async (_, change, review) => {
    const r = repo({ 'PLAN.md': '- [ ] Keep Chinese titles\n' });
    const script = `if [ $nth = 1 ]; then ${change}; echo 'ESCALATE: Which script?' > STOP; else work; fi`;
    const asked = await r.run(script, '--test-cmd', 'test -f PLAN.md', '--review', review);
    expect(asked).toMatchObject({ state: 'escalated', reason: 'Which script?', tasks: [{ status: 'in_progress' }] });
    expect([asked.commands[0], r.calls('review')]).toEqual([expect.stringContaining('--note'), []]);
    expect(await r.json('resume', '--note', 'Pinyin.')).toMatchObject({ state: 'done', iterations: 2 });
    expect(r.has('half')).toBe(change !== 'true');
  });

  test("a green check of the task's own closes it, though the agent asks for a person", async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const asked = await r.run("work; echo 'ESCALATE: T2 needs a key' > STOP");
    expect(asked).toMatchObject({ state: 'escalated', tasks: [{ status: 'done' }, { status: 'pending' }] });
  });
});

describe.concurrent('caps', () => {
  test('the iteration cap is announced, lists what is left, and can be raised', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const result = await r.run('work', '--max-iterations', '2', '--review', 'off');
    expect(result).toMatchObject({ code: 4, state: 'exhausted', verified: false });
    expect(result.log).toMatch(/3 open tasks, but the cap is 2[\s\S]*T3 Make part 3: not reached/);
    expect(await r.json('resume')).toMatchObject({ code: 4, iterations: 2 });
    expect(await r.json('resume', '--max-iterations', '3')).toMatchObject({ code: 0, iterations: 3 });
  });

  test('a warning is dropped once the cap is raised, or the suite is green', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const warnings = ({ attention }) => attention.flatMap(({ kind, text }) => (kind === 'warning' ? text : []));
    const first = await r.run('work', '--max-iterations', '1', '--review', 'off', '--test-cmd', 'test -f work/T2');
    expect(warnings(first)).toEqual([
      expect.stringContaining('the cap is 1'),
      expect.stringContaining('is red before'),
    ]);
    const second = await r.json('resume', '--max-iterations', '2');
    expect([second.state, warnings(second)]).toEqual(['exhausted', []]);
    expect(second.log).not.toContain('the cap is 1');
  });

  test('no call starts past the total cost, and the call that crossed it is not repeated', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const script = {
      implement: `work; ${COSTLY(2)}`,
      review: `echo '{"result": "{\\"verdict\\": \\"RUGGED\\"}", "total_cost_usd": 0.5}'`,
    };
    expect(await r.run(script, '--max-total-cost-usd', '1')).toMatchObject({ state: 'exhausted', costUsd: 2 });
    expect(await r.json('resume', '--max-total-cost-usd', '5')).toMatchObject({ state: 'done', costUsd: 2.5 });
    expect(r.calls().map(({ role }) => role)).toEqual(['implement', 'review']);
  });

  test('a call above its own cap, or a cap with no cost to hold it to, ends the run', async () => {
    expect((await repo({ 'PLAN.md': plan(2) }).run(`work; ${COSTLY(2)}`, '--max-budget-usd', '1')).state).toBe(
      'exhausted',
    );
    expect((await repo({ 'PLAN.md': plan(2) }).run('work', '--max-total-cost-usd', '1')).reason).toContain(
      'cannot be enforced',
    );
  });

  test('the duration cap ends an agent that is still working', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect(await r.run('hold forever', '--max-duration', '5s')).toMatchObject({
      code: 4,
      reason: expect.stringContaining('--max-duration'),
    });
    expect(r.calls().filter(({ pid }) => isAlive(pid))).toEqual([]);
  });

  test('a failing call is retried visibly, with growing pauses, and then escalates', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run('echo "the network is down" >&2; exit 7', '--retry-delay', '200ms');
    expect(result).toMatchObject({ code: 3, iterations: 1, reason: expect.stringContaining('the network is down') });
    expect(result.log.match(/retry \d/g)).toEqual(['retry 1', 'retry 2']);
    expect(r.read('STOP')).toMatch(/^ESCALATE: /);
    expect(r.ledger()).toHaveLength(3);
  });

  test('an agent that changes nothing is given up at the no-progress cap', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run('echo "a note" >> PROGRESS.md', '--max-no-progress', '2', '--max-failures', '9');
    expect(result).toMatchObject({ state: 'escalated', iterations: 2, reason: expect.stringContaining('no progress') });
  });
});

describe.concurrent('before the first call', () => {
  test('a dry run needs no agent and no server, and writes nothing', async () => {
    const r = repo({ 'PLAN.md': plan(2), 'wgm.yml': 'gates:\n  - make lint\n' });
    const home = join(r.out, 'unused-home');
    const { exitCode, stdout } = await cli(['run', '--dry-run'], {
      cwd: r.dir,
      env: { RALPH_HOME: home, RALPH_TEMPORAL_BIN: '/none' },
    });
    expect(exitCode).toBe(0);
    for (const part of ['T2  Make part 2', 'test -f work/T1', 'make lint', '## The task: T1'])
      expect(stdout).toContain(part);
    expect(readdirSync(r.out)).toEqual(['repo']);
    expect(r.dirt()).toBe('');
  });

  test('a sentence with --test-cmd is one task, and the run says how to have a plan too', async () => {
    const { all } = await repo({ 'README.md': '' }).ralph('run', 'Add parts', '--test-cmd', 'true', '--dry-run');
    expect(all).toMatch(/No plan is written.*`ralph plan "…"`, and then give --test-cmd/s);
  });

  test('a flag beats the environment, which beats ralph.yml', async () => {
    const r = repo({
      'PLAN.md': plan(1),
      'ralph.yml': '\ufeff```yaml\r\nMax-Iterations: 7\r\nmodel: a\r\nsleep:\u00a02m\r\nreview: off\r\n```\r\n',
    });
    Object.assign(r.env, { RALPH_MAX_ITER: '8', RALPH_MODEL: 'b' });
    const { options } = await r.json('run', '--dry-run', '--model', 'c');
    expect(options).toMatchObject({ maxIterations: 8, model: 'c', sleep: 120_000, review: 'off', maxFailures: 3 });
  });

  test.for([
    [
      'a plan of prose',
      { 'PLAN.md': '# Ideas\n\nMake it nice.\n' },
      [],
      /PLAN\.md:1: no task found[\s\S]*- \[ \][\s\S]*ralph plan/,
    ],
    ['no plan', { README: '' }, [], /no plan in/],
    [
      'an unknown key',
      { 'PLAN.md': plan(1), 'ralph.yml': 'model: a\nmaxIteration: 3\n' },
      [],
      /ralph\.yml:2: .*Did you mean "maxIterations"/,
    ],
    [
      'a bad value',
      { 'PLAN.md': plan(1), 'ralph.yml': '\nsleep: soon\n' },
      [],
      /ralph\.yml:2: sleep: expected a duration/,
    ],
    ['broken YAML', { 'PLAN.md': plan(1), 'ralph.yml': 'gates: [a\nb: :\n' }, [], /ralph\.yml:\d: /],
    ['a bad flag value', { 'PLAN.md': plan(1) }, ['--max-iterations', '-1'], /--max-iterations is "-1"/],
    ['an unknown flag', { 'PLAN.md': plan(1) }, ['--fast'], /unknown option/],
    [
      'a missing program',
      { 'PLAN.md': '- [ ] a\n  - validation: `cd x && nosuchtool test`\n' },
      [],
      /"nosuchtool" is not on PATH/,
    ],
    ['a plan past the limit', { 'PLAN.md': '- [ ] a\n'.repeat(300_000) }, [], /limit is 2 MiB/],
    [
      'a broken template',
      { 'PLAN.md': plan(1), 'ralph/prompts/review.md': 'a\n{{#open}}' },
      [],
      /review\.md:2: Unclosed section/,
    ],
  ])('%s is refused with its fix', async ([, files, flags, message]) => {
    const r = repo(files);
    const { code, log } = await r.run('work', ...flags);
    expect([code, log]).toEqual([2, expect.stringMatching(message)]);
    expect(log).not.toMatch(/\n\s+at /);
    expect([r.calls(), r.dirt()]).toEqual([[], '']);
  });
});

test("a checklist's ticks leave the person's tree clean, and agents see them", async () => {
  const r = repo({ 'PLAN.md': '- [ ] One\n- [ ] Two\n' });
  const running = r.run(
    'work; [ $nth = 1 ] || { cp PLAN.md "$OUT/seen"; hold second; }',
    '--test-cmd',
    'true',
    '--review',
    'off',
  );
  await r.reached('second');
  expect([r.has('work/T1'), r.dirt(), r.noted('seen')]).toEqual([true, '', '- [x] One\n- [ ] Two\n']);
  r.release('second');
  expect([(await running).state, r.dirt(), r.read('PLAN.md')]).toEqual(['done', '', '- [x] One\n- [x] Two\n']);
});
