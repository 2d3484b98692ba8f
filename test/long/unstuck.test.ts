import { describe, expect, test } from 'vitest';
import { plan, until, world } from '../support/world.ts';

// Each agent here succeeds only if the mechanism really gave it what it needed.
const { repo } = world();
const roles = (r) =>
  r
    .calls()
    .map(({ role, model }) => `${role}${model && `@${model}`}`)
    .join(' ');
const FLAIL = 'echo $nth > flailing';

describe.concurrent('the stall ladder', () => {
  test('a diagnosis reaches the targeted change, and its own edits are undone', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const result = await r.run(
      {
        implement: FLAIL,
        wonder: 'touch meddled; echo "the folder is missing"',
        reflect: 'told "folder is missing" && work',
      },
      '--review',
      'off',
    );
    expect([result.state, roles(r), r.has('meddled')]).toEqual(['done', 'implement implement wonder reflect', false]);
    expect(result.log).toContain('stall on T1 (the same task failed twice)');
    expect(r.read('MEMORIES.md')).toContain('the folder is missing');
  });

  test('under the default caps the strong model is reached, and left after steady success', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const result = await r.run(
      `[ $RALPH_TASK_ID != T1 -o $RALPH_MODEL = big ] && work || ${FLAIL}`,
      '--review',
      'off',
      '--model',
      'small',
      '--strong-model',
      'big',
    );
    expect([result.state, roles(r)]).toEqual([
      'done',
      'implement@small implement@small wonder@small reflect@small implement@big implement@big implement@small',
    ]);
  });

  test('a task that is given up is parked, the independent ones go on, and resume brings its work back', async () => {
    const r = repo({ 'PLAN.md': plan(3, (n) => (n === 2 ? '- **depends on:** T1\n' : '')) });
    const result = await r.run(
      `[ $RALPH_TASK_ID != T1 ] || { told "try again" && test -f flailing; } && work || ${FLAIL}`,
      '--review',
      'off',
    );
    expect(result.tasks.map(({ status }) => status)).toEqual(['blocked', 'pending', 'done']);
    expect([
      result.code,
      r.has('flailing'),
      r.git('show', `${/refs\/ralph\/\S+parked\S+/.exec(result.log)[0]}:flailing`),
    ]).toEqual([3, false, '4']);
    expect((await r.json('resume', '--note', 'try again')).state).toBe('done');
  });

  test.for([
    ['the tree is oscillating', 'echo $((nth % 2)) > state', 'test -f work/T1'],
    ['the same error came again', FLAIL, 'cat work/T1'],
  ])('an open-ended task stalls when %s', async ([why, implement, check]) => {
    const r = repo({ README: '' });
    const result = await r.run({ implement, reflect: 'work' }, 'Do it', '--test-cmd', check, '--review', 'off');
    expect([result.state, result.log]).toEqual(['done', expect.stringContaining(why)]);
  });
});

describe.concurrent('limits and rotation', () => {
  const error = (status, text) =>
    `echo '{"is_error": true, "api_error_status": ${status}, "result": "${text}"}'; exit 1`;

  test('an error that no retry can fix escalates at once, with the fix', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    expect(await r.run(error(404, 'no such model'))).toMatchObject({
      code: 3,
      reason: expect.stringContaining('--model'),
    });
    expect(r.calls()).toHaveLength(1);
  });

  test('a usage limit is slept out in state waiting, at no cost in iterations or failures', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { name } = await r.run(
      `case $nth in 1) ${error(429, 'Try again in 1s')};; 2) ${error(429, 'Try again in 3 hours')};; esac; work`,
      '--detach',
      '--max-failures',
      '1',
    );
    await until(async () => /3 hours/.test((await r.json('status', name)).reason));
    expect((await r.json('status', name)).state).toBe('waiting');
    expect(await r.json('resume')).toMatchObject({ state: 'done', iterations: 1 });
  });

  test('a custom agent that fails with the words of a limit is waited for, and one whose task is about limits is not', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const says = (words) => `echo '${words}'; exit 1`;
    const script = `case $nth in 1) ${says('I could not add the rate limit')};; *) ${says('Usage limit reached. It resets in 3 hours')};; esac`;
    const { name } = await r.run(script, '--detach');
    await until(async () => /3 hours/.test((await r.json('status', name)).reason));
    expect([(await r.json('status', name)).state, r.calls().length, (await r.ralph('logs', name)).stdout]).toEqual([
      'waiting',
      2,
      expect.stringContaining('exit 1: I could not'),
    ]);
    await r.ralph('stop', name, '--now');
  });

  test('the fallback agent works meanwhile', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect(await r.run(error(429, 'Try again in 3 hours'), '--fallback-agent', r.agent('work'))).toMatchObject({
      state: 'done',
      iterations: 2,
    });
    expect(r.ledger().map(({ outcome }) => outcome)).toEqual([
      'limited',
      'answered',
      'answered',
      'answered',
      'answered',
    ]);
  });

  test('a rotation keeps the work, hands over, and is no failure', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const implement = `told "step two is next" && test -f one && work && exit; touch one; trap 'touch "$OUT/graceful"; exit' TERM; hold full`;
    const result = await r.run(
      { implement, summarize: 'told "b/one" && echo "step two is next"' },
      '--rotate-after',
      '3s',
      '--max-failures',
      '1',
    );
    expect([result.state, result.iterations, roles(r), r.has('../graceful')]).toEqual([
      'done',
      1,
      'implement summarize implement review',
      true,
    ]);
  });
});

describe.concurrent('memory', () => {
  test('a lesson reaches later tasks, findings become tasks, and the handoff looks back', async () => {
    const r = repo({
      'PLAN.md': `${plan(2)}\n## Working Memory\n- Next time run \`test -f work/T1\` first.\n- Next time ask \`the oracle\`.\n\n## Notes\nUntouched.\n`,
      'REVIEWS.md': '- [x] Old finding\n- [ ] Close the file handle\n',
      'AGENTS.md': 'A status line.\n'.repeat(1000),
    });
    const result = await r.run(
      '[ $nth = 1 ] || told "port is 81" && work; echo "Lesson: the port is 81"',
      '--test-cmd',
      'true',
    );
    expect(result.tasks.at(-1)).toMatchObject({ title: 'Close the file handle', status: 'done' });
    expect(r.read('PLAN.md')).toMatch(
      /oracle`\.\n- T1, iteration 1: the port is 81\n[\s\S]*\n\n## Notes\nUntouched\.\n$/,
    );
    expect(result.log).toMatch(
      /✅ Next time run[\s\S]*❌ Next time ask[\s\S]*Lessons worth keeping[\s\S]*AGENTS\.md is bloated/,
    );
    expect([r.read('REVIEWS.md'), r.dirt()]).toEqual(['- [x] Old finding\n- [x] Close the file handle\n', '']);
  });
});

describe.concurrent('planning', () => {
  const say = (text) => `cat <<'END'\n${text}\nEND`;

  test('ralph plan writes a plan only once it parses and every task has a check, and overwrites none', async () => {
    const r = repo({ 'SPEC.md': 'Two parts.' });
    const agent = r.agent({
      plan: `touch code; if told "no validation command" && told "Two parts"; then ${say(plan(2))}\nelse echo "- [ ] Vague"; fi`,
    });
    expect((await r.json('plan', '--agent-cmd', agent)).code).toBe(0);
    expect([r.read('ralph/PLAN.md'), r.has('code'), roles(r)]).toEqual([plan(2), false, 'plan plan']);
    expect(await r.json('plan', '--agent-cmd', agent)).toMatchObject({
      code: 2,
      log: expect.stringContaining('already a plan'),
    });
  });

  test("a TASK alone is planned first, and the planner's ticks count for nothing", async () => {
    const r = repo({ README: '' });
    const result = await r.run(
      {
        plan: `mkdir -p ralph; cat > "$RALPH_PLAN" <<'END'\n${plan(2).replaceAll('pending', 'done')}END`,
        implement: 'work',
      },
      'Build two parts',
      '--final-review',
      'off',
    );
    expect([result.state, r.subjects().length, r.dirt()]).toEqual(['done', 2, '']);
  });

  test('a plan that is written in another usual place is taken from there', async () => {
    const r = repo({ 'README.md': 'x' });
    const script = { plan: `printf '%s' '${plan(1)}' > IMPLEMENTATION_PLAN.md`, implement: 'work' };
    expect((await r.run(script, 'Build it', '--review', 'off')).state).toBe('done');
    expect([r.read('ralph/PLAN.md'), r.has('IMPLEMENTATION_PLAN.md')]).toEqual([
      expect.stringContaining(plan(1).replace('pending', 'done')),
      false,
    ]);
  });

  test('piled-up invalidations regenerate the plan, and finished tasks and pinned checks survive', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const implement = 'work; [ $nth = 1 ] && echo "[INVALIDATES: T2] a [INVALIDATES: T2] b [INVALIDATES: T2] c"; true';
    const result = await r.run(
      { implement, plan: `told INVALIDATES && ${say('### T7 — A new way\n- **validation:** `test -f work/T7`')}` },
      '--review',
      'off',
    );
    expect(result.tasks.map(({ id, status, validation }) => [id, status, validation])).toEqual(
      [7, 1, 2].map((n) => [`T${n}`, 'done', `test -f work/T${n}`]),
    );
    expect(r.calls('implement').map(({ task }) => task)).toEqual(['T1', 'T7', 'T2']);
  });

  test('stalls on several tasks regenerate it too', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const result = await r.run(
      { implement: 'told "the new way" && work; true', plan: say(plan(2).replaceAll('Make', 'the new way for')) },
      '--review',
      'off',
      '--max-failures',
      '1',
    );
    expect([result.state, roles(r)]).toEqual(['done', 'implement implement plan implement implement']);
  });

  test('a new plan that eases a pinned check is refused, and the old one stays', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const result = await r.run(
      { implement: 'true', plan: say(plan(2).replace('test -f work/T1', 'true')) },
      '--review',
      'off',
      '--max-failures',
      '1',
    );
    expect([result.state, r.read('PLAN.md'), result.log]).toEqual([
      'escalated',
      plan(2),
      expect.stringContaining('another check'),
    ]);
  });

  test('--pick agent lets the agent choose among the tasks that can start', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    await r.run(
      { implement: 'work', pick: `[ $nth = 1 ] && echo '{"task": "T3"}' || echo "T9"` },
      '--pick',
      'agent',
      '--review',
      'off',
    );
    expect(r.calls('implement').map(({ task }) => task)).toEqual(['T3', 'T1', 'T2']);
  });
});

describe.concurrent('holdout scenarios', () => {
  const scenario = (name, tier) =>
    `name: ${name}\ntier: ${tier}\nsteps:\n  - action: order the secret dish ZEBRA-${tier}\n    expect: it arrives hot\n`;
  const FILES = {
    'PLAN.md': plan(1),
    'scenarios/a.yml': scenario('first-course', 1),
    'scenarios/b.yaml': scenario('second-course', 2),
  };
  const score = (value) =>
    `echo '{"score": ${value}, "why": "Meals are cold: I did order the secret dish ZEBRA-2 in second-course."}'`;

  test('tiers converge in order, a regression is flagged, and the builder learns only the general account', async () => {
    const r = repo(FILES);
    const implement =
      'work; grep -rl ZEBRA . "$OUT"/repo/iterations >> "$OUT/leaks"; told "Meals are cold" && echo $nth > oven; true';
    const judge = `oven=$(cat oven); if told ZEBRA-1; then [ "$oven" = 2 ] && ${score(60)} || ${score(100)}; else [ -n "$oven" ] && ${score(96)} || ${score(40)}; fi`;
    const result = await r.run({ implement, judge }, '--worktree');
    expect(result).toMatchObject({
      state: 'done',
      verified: true,
      iterations: 3,
      log: expect.stringContaining('regression: scenario 1 of tier 1 fell from 100 to 60'),
    });
    expect(
      r
        .calls('judge')
        .map(({ prompt }) => /ZEBRA-(\d)/.exec(prompt)[1])
        .join(''),
    ).toBe('12112');
    expect(
      r
        .calls('implement', 'review')
        .map(({ prompt }) => prompt)
        .join() +
        r.noted('leaks') +
        result.log,
    ).not.toMatch(/ZEBRA|secret dish|second-course|scenarios\//);
  });

  test('a flat score is a stall, and no score overrides a red check', async () => {
    const flat = repo(FILES);
    const result = await flat.run({ implement: `work; ${FLAIL}`, judge: score(50) }, '--review', 'off');
    expect(result).toMatchObject({ state: 'escalated', log: expect.stringContaining('the score is flat') });
    const red = repo(FILES);
    expect((await red.run({ implement: FLAIL, judge: score(100) }, '--max-iterations', '1')).state).toBe('exhausted');
  });
});
