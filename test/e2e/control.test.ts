import { describe, expect, test } from 'vitest';
import { plan, until, world } from '../support/world.ts';

// A person skips a task, overrules a reviewer, and sees what needs them.
const { repo, temporal } = world();
const worked = (r) => r.calls('implement', 'reflect').map(({ task }) => task);
const states = ({ tasks }) => tasks.map(({ id, status, evidence }) => [id, status, evidence ?? []].flat().join(' '));
const ended = async (r, name) => {
  await until(async () => (await r.json('status', name)).state !== 'running');
  return r.json('status', name);
};
const FRAGILE = 'verdict FRAGILE "too thin" "Thicken it"';

describe.concurrent('skip', () => {
  test('it ends the agent at work, its dependants wait, and the commands that are printed get the run going', async () => {
    const r = repo({ 'PLAN.md': plan(3, (n) => (n === 2 ? '- depends on: T1\n' : '')) });
    const running = r.run('[ $RALPH_TASK_ID != T1 ] || { echo half > half; hold T1; }; work', '--name', 'skips');
    await r.reached('T1');
    expect(await r.ralph('skip', 'T9')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('The tasks are T1, T2, T3'),
    });
    const both = await Promise.all([r.ralph('skip', 't1'), r.ralph('skip', 'skips', '1')]);
    expect(both.map(({ stdout }) => stdout).sort()).toEqual([
      'T1 is already skipped, and T2 will wait for it.',
      'T1 is skipped, and T2 will wait for it.',
    ]);
    const stuck = await running;
    expect(stuck, stuck.log).toMatchObject({
      state: 'escalated',
      commands: ['ralph skip skips T2', 'ralph skip skips T1 --undo'],
    });
    expect([states(stuck), r.has('half')]).toEqual([['T1 skipped', 'T2 pending', 'T3 done proven'], false]);

    await r.ralph(...stuck.commands[0].split(' ').slice(1));
    expect(await ended(r, 'skips')).toMatchObject({ state: 'done', reason: expect.stringContaining('except T1, T2') });
    expect([worked(r), r.read('PLAN.md').match(/pending/g).length, r.dirt()]).toEqual([['T1', 'T3'], 2, '']);
    expect(r.log()).toContain('a person skipped T1');
    expect((await r.ralph('skip', 'skips', 'T3')).stderr).toContain('is done, so there is nothing to skip');
  });

  test('a skip and a note for a run that has ended take effect when it resumes', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    expect((await r.run('work', '--max-iterations', '1')).state).toBe('exhausted');
    expect((await r.ralph('skip', 'T2')).stdout).toContain('takes effect with `ralph resume');
    for (const _ of [1, 2]) expect((await r.ralph('steer', 'Use cents.')).exitCode).toBe(0);
    expect(states(await r.json('resume', '--max-iterations', '5'))).toEqual([
      'T1 done proven',
      'T2 skipped',
      'T3 done proven',
    ]);
    expect(r.prompts()[1].match(/Use cents/g)).toHaveLength(1);
  });

  test("the engine's own repair of a red gate can be skipped, and the run is then not verified", async () => {
    const r = repo({ 'PLAN.md': plan(1), 'ralph.yml': 'gates: ["false"]\n' });
    const stuck = await r.run('work', '--max-failures', '1', '--name', 'gated');
    expect(stuck.commands, stuck.log).toContain('ralph skip gated GATES-1');
    await r.ralph('skip', 'GATES-1');
    expect(await ended(r, 'gated'), r.log()).toMatchObject({ state: 'done', verified: false });
  });

  test('a build goes on without a skipped component, and with --only without the others', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const running = r.run('[ $RALPH_COMPONENT != T1 ] || hold T1; work', '--parallel', '2', '--only', 'T1..T2');
    await r.reached('T1');
    await r.ralph('skip', 'T1');
    const result = await running;
    expect([result.state, states(result)], result.log).toEqual([
      'done',
      ['T1 skipped', 'T2 done proven', 'T3 pending'],
    ]);
    expect([r.git('ls-files', 'work'), r.read('PLAN.md').match(/done|pending/g)]).toEqual([
      'work/T2',
      ['pending', 'done', 'pending'],
    ]);
  });
});

describe.concurrent('accept', () => {
  test('it commits the last green attempt with no further call, and never a red one', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const implement = `[ $RALPH_TASK_ID != T2 ] && work; [ $nth != 3 ] || { rm work/T1; echo later > later; }; echo 'Done. Should prices be in cents?'`;
    const stuck = await r.run({ implement, review: FRAGILE }, '--max-failures', '1', '--name', 'thin');
    expect(stuck, stuck.log).toMatchObject({ state: 'escalated', acceptable: ['T1'] });
    expect(stuck.commands.slice(1)).toEqual(['ralph accept thin T1', 'ralph skip thin T1']);
    expect(stuck.attention.slice(0, 2)).toMatchObject([
      { kind: 'ending' },
      { kind: 'question', text: 'T1: Should prices be in cents?' },
    ]);
    expect(await r.ralph('accept', 'T2')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('A red check is never passed'),
    });

    const calls = r.calls().length;
    await r.ralph('accept', 'T1');
    const after = await ended(r, 'thin');
    expect(
      states(after).filter((one) => !one.includes('-F')),
      r.log(),
    ).toEqual(['T1 done accepted', 'T2 blocked']);
    expect([r.calls().length, r.git('ls-files', 'work', 'later')]).toEqual([calls, 'work/T1\nwork/T1-F1']);
    expect(r.git('log', '-1', '--format=%B', after.tasks[0].commit)).toContain('Review: overruled by a person');
    expect(after.attention).toContainEqual({
      kind: 'weak-evidence',
      text: expect.stringMatching(/^T1 .* is accepted/),
    });
  });

  test('work whose check has turned red since is not committed', async () => {
    const r = repo({ 'PLAN.md': '- [ ] Make it\n  - validation: `test -f work/T1 && test ! -e "$OUT/broken"`\n' });
    await r.run({ implement: 'work', review: 'echo no verdict' }, '--max-failures', '1', '--name', 'red');
    r.write({ '../broken': '' });
    expect((await r.ralph('accept', 'T1')).exitCode).toBe(0);
    expect(await ended(r, 'red')).toMatchObject({ state: 'escalated', acceptable: [] });
    expect(r.subjects()).toEqual([]);
  });

  test("Temporal's Update hears yes or no, and its signal works too", async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run({ implement: 'work', review: 'echo no verdict' }, '--max-failures', '1');
    const update = (name, input) =>
      temporal('workflow', 'update', 'execute', '-w', workflowId, '--name', name, '--input', input, '-o', 'json');
    expect(await update('accept', '"T2"')).toMatch(/"ok": ?false/);
    expect(await update('skip', '{"task": "T2"}')).toMatch(/"ok": ?true/);
    await temporal('workflow', 'signal', '-w', workflowId, '--name', 'accept', '--input', '"T1"');
    await until(async () => (await r.json('status', workflowId)).state === 'done');
    expect(states(await r.json('status', workflowId))).toEqual(['T1 done accepted', 'T2 skipped']);
  });
});

test.concurrent('--only works on the tasks that it names, and the summary begins with what to look at', async () => {
  const r = repo({ 'PLAN.md': plan(4, (n) => (n === 4 ? '- depends on: T3\n' : '')), 'package.json': '{}' });
  expect((await r.run('work', '--only', 'T4')).log).toContain('T4 waits for T3. Add that to --only.');
  const result = await r.run(
    `work; echo '{"dependencies": {"left-pad": "1"}}' > package.json`,
    '--only',
    't3..4',
    // No registry is asked for the package.
    ...['--setup', 'true'],
    '--fresh-checkout',
    'off',
  );
  expect([result.state, worked(r)], result.log).toEqual(['done', ['T3', 'T4']]);
  expect(result.attention).toEqual([
    { kind: 'dependency', text: expect.stringMatching(/^T3 added left-pad to package.json. Install it/) },
  ]);
  expect(result.handoff.slice(0, 4)).toEqual([
    'New dependencies:',
    '  - T3 added left-pad to package.json. Install it before you run the tests in your folder',
    'Left:',
    '  - T1 Make part 1: not named by --only',
  ]);
});
