import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, isAlive, plan, until, world } from '../support/world.ts';

const { repo, temporal } = world();
const send = (workflowId, name, input) =>
  temporal('workflow', 'signal', '-w', workflowId, '--name', name, ...(input ? ['--input', input] : []));

describe.concurrent('stopping', () => {
  test('stop lets the iteration in hand finish', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const running = r.run('hold first; work');
    await r.reached('first');
    await r.ralph('stop');
    r.release('first');
    expect(await running).toMatchObject({ code: 5, state: 'stopped', iterations: 1 });
    expect(r.subjects()).toHaveLength(1);
    expect((await r.json('resume')).state).toBe('done');
  });

  test('cancel and Ctrl-C end the agent at once and keep its work, and a closed terminal stops nothing', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const first = r.ralph('run', '--agent-cmd', r.agent('echo $nth >> half; hold $nth; work'));
    await r.reached(1);
    first.kill('SIGINT');
    expect([(await first).exitCode, isAlive(r.calls()[0].pid)]).toEqual([130, false]);
    const second = r.ralph('resume');
    await r.reached(2);
    second.kill('SIGHUP');
    await second;
    expect(isAlive(r.calls()[1].pid)).toBe(true);
    await r.ralph('cancel');
    expect([isAlive(r.calls()[1].pid), readFileSync(join((await r.ralph('open')).stdout, 'half'), 'utf8')]).toEqual([
      false,
      '1\n2\n',
    ]);
  });

  test('the STOP file stops or escalates, and is in the way of no later run', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const script = 'work; case $nth in 1) touch STOP;; 2) echo "escalate: which database?" > STOP;; esac';
    expect(await r.run(script)).toMatchObject({ code: 5, iterations: 1 });
    expect(await r.run(script)).toMatchObject({ code: 3, reason: 'which database?' });
    expect([(await r.json('resume')).state, r.dirt()]).toEqual(['done', '']);
  });
});

describe.concurrent('a person on the loop', () => {
  test('an escalated run waits, notifies, and goes on with a note that is sent through Temporal', async () => {
    const r = repo({ 'PLAN.md': plan(1).replace('test -f', 'cat') });
    const escalated = await r.run(
      'told "use the side door" && work; true',
      '--max-failures',
      '1',
      '--notify',
      'cat >> "$OUT/notified"',
    );
    const { workflowId, name } = escalated;
    expect(escalated.log).toMatch(/T1 is blocked[\s\S]*The last failure[\s\S]*No such file[\s\S]*ralph resume/);
    expect(await temporal('workflow', 'query', '-w', workflowId, '--type', 'status')).toContain('"state":"escalated"');
    await send(workflowId, 'resume', '"use the side door"');
    await until(async () => (await r.json('status', name)).state === 'done');
    expect(
      r
        .noted('notified')
        .trim()
        .split('\n')
        .map((row) => JSON.parse(row).state),
    ).toEqual(['escalated', 'done']);
  });

  test('steer reaches the next prompt, escalate brings a diagnosis and the stronger model, and nonsense breaks nothing', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const script = {
      implement:
        'hold first; [ $nth = 1 ] || { told "mind the gap" && told "the cause" && [ $RALPH_MODEL = huge ]; } && work',
      wonder: 'echo the cause',
    };
    const { workflowId } = await r.run(script, '--detach', '--model', 'small');
    await r.reached('first');
    await r.ralph('steer', 'mind the gap');
    await r.ralph('escalate', '--model', 'huge');
    await send(workflowId, 'steer', '{"note": {"a": [1]}}');
    // The engine removes what a check leaves in the tree, so the command would leave its file outside.
    await send(workflowId, 'resume', '{"options": {"testCmd": "touch ../pwned"}}');
    await send(workflowId, 'unheard-of', '7');
    await temporal(
      'workflow',
      'signal',
      '-w',
      workflowId,
      '--name',
      'steer',
      '--input',
      '{broken',
      '--input-meta',
      'encoding=binary/odd',
    );
    r.release('first');
    expect(await r.json('resume')).toMatchObject({ state: 'done', iterations: 2 });
    expect([
      r
        .calls()
        .map(({ role }) => role)
        .join(),
      r.has('../pwned'),
    ]).toEqual(['implement,review,wonder,implement,review', false]);
  });

  test.for([['steer'], ['escalate', '--note']])("%s during a task's last attempt earns it another", async (command) => {
    const r = repo({ 'PLAN.md': plan(1) });
    const running = r.run('hold last; told "the side door" && work; true', '--max-failures', '1');
    await r.reached('last');
    await r.ralph(...command, 'use the side door');
    r.release('last');
    expect(await running).toMatchObject({ state: 'done', iterations: 2 });
  });

  test.for([
    ['--private', `'${process.execPath}' '${CLI}' temporal`],
    ['--no-private', '"$RALPH_TEMPORAL_BIN" --address "$(cat "$OUT/address")"'],
  ])('a long run with %s continues as new, and loses none of the signals that keep coming', async ([flag, program]) => {
    const r = repo({ 'PLAN.md': plan(60) });
    const signal = `${program} workflow signal -w "$(cat "$OUT/id")" --name steer --input "\\"note-$nth-\\""`;
    const { workflowId, ui } = await r.run(
      `hold start; [ $nth -gt 40 ] && ${signal}; work`,
      flag,
      '--detach',
      '--review',
      'off',
      '--max-iterations',
      '0',
    );
    r.write({ '../id': workflowId, '../address': (await r.json('server', 'status')).address });
    r.release('start');
    expect(await r.json('resume')).toMatchObject({ state: 'done', iterations: 60, ui });
    for (let n = 41; n < 60; n++) expect(r.prompts()[n]).toContain(`note-${n}-`);
    expect(r.log()).not.toContain('was refused');
    expect(await temporal('workflow', 'list', '-q', `WorkflowId = '${workflowId}'`)).toContain('ContinuedAsNew');
    const [early, late] = [r.prompts()[4], r.prompts()[39]];
    expect(late.length).toBeLessThan(early.length * 1.05);
    expect(late.split('## The work so far')[0]).toBe(early.split('## The work so far')[0]);
  });
});
