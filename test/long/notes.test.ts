import { describe, expect, test } from 'vitest';
import { plan, until, world } from '../support/world.ts';

const { repo, temporal, plainTemporal, reboot, killWorker } = world();
/** Each call so far, with a star if its prompt has the note. */
const told = (r, note = 'mind the gap') =>
  r.calls().map(({ role, task, prompt }) => `${role} ${task}${prompt.includes(note) ? '*' : ''}`);
const LIMITED = `echo '{"type":"result","is_error":true,"api_error_status":429,"result":"Try again in 3 hours"}'; exit 1`;

const steering = (workflowId) => [
  'workflow',
  'signal',
  '-w',
  workflowId,
  '--name',
  'steer',
  '--input',
  '"mind the gap"',
];

/** For each way to send a note: how, and the flags of its run. Temporal's own CLI reaches nothing but the workflow. */
const SENDERS = [
  ['ralph', (r) => r.ralph('steer', 'mind the gap'), []],
  ['Temporal’s own CLI', (_, workflowId) => plainTemporal(...steering(workflowId)), ['--no-private']],
];

describe.concurrent.for(SENDERS)('a note sent with %s', ([, send, flags]) => {
  test('outlasts an escalation and a stop', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await r.run('[ $nth = 1 ] || work', '--max-failures', '1', '--review', 'off', ...flags);
    await send(r, workflowId);
    await r.ralph('stop', '--now');
    await r.json('resume');
    expect(told(r)).toEqual(['implement T1', 'implement T1*']);
  });

  test('is in the call that is made again after a usage limit, and not in the next task', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run(
      `if [ $nth = 1 ]; then ${LIMITED}; fi; work`,
      '--detach',
      '--review',
      'off',
      ...flags,
    );
    await until(async () => (await r.json('status', workflowId)).state === 'waiting');
    await send(r, workflowId);
    await r.json('resume');
    expect(told(r)).toEqual(['implement T1', 'implement T1*', 'implement T2']);
  });

  test('is in the call that a reboot made necessary', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run('[ $nth = 1 ] && hold cut; work', '--detach', '--review', 'off', ...flags);
    await r.reached('cut');
    await reboot(workflowId);
    await send(r, workflowId);
    await r.json('resume');
    expect(told(r)).toEqual(['implement T1', 'implement T1*', 'implement T2']);
  });
});

describe.concurrent('a note', () => {
  test('that comes during a call goes to the reviewer, and still to the next implementer, also past a killed worker', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const { workflowId } = await r.run('hold $nth; work', '--detach');
    await r.reached(1);
    await r.ralph('steer', 'mind the gap');
    r.release(1);
    await r.reached(2);
    await killWorker(workflowId);
    for (const call of [2, 3]) r.release(call);
    await r.json('resume');
    expect(told(r).slice(0, 6)).toEqual([
      'implement T1',
      'review T1*',
      'implement T2*',
      'review T2*',
      'implement T3',
      'review T3',
    ]);
  });

  test('from `ralph temporal` outlasts a workflow that is terminated before any worker sees it', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await r.run('[ $nth = 1 ] || work', '--max-failures', '1', '--review', 'off');
    await killWorker(workflowId);
    await temporal(...steering(workflowId));
    await temporal('workflow', 'terminate', '-w', workflowId);
    await r.json('resume');
    expect(told(r)).toEqual(['implement T1', 'implement T1*']);
  });

  test('is not pushed out by later ones, or left out by a template with no place for it', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'ralph/prompts/implement.md': 'Do {{task.id}}.\n' });
    const { workflowId } = await r.run('[ $nth = 1 ] || work', '--max-failures', '1', '--review', 'off');
    const library = `import { signal } from '${new URL('../../dist/index.js', import.meta.url)}';
      for (let n = 0; n < 25; n++) await signal('${workflowId}', 'steer', { note: 'note ' + n });`;
    await r.node(library);
    await r.json('resume');
    expect(r.prompts()[1]).toMatch(/^Do T1\./);
    expect(r.prompts()[1].match(/^- note \d+$/gm)).toHaveLength(25);
  });

  test('for a component of a stopped build reaches that component alone', async () => {
    const component = (name) => `  - { name: ${name}, task: Build., validation: test -f work/${name} }\n`;
    const r = repo({ 'c.yml': `components:\n${component('a')}${component('b')}` });
    const flags = ['--parallel', '1', '--review', 'off', '--detach', '--agent-cmd', r.agent('hold call; work')];
    await r.json('compose', 'c.yml', ...flags);
    await r.reached('call');
    await r.ralph('stop', '--now');
    await r.ralph('steer', '--component', 'b', 'mind the gap');
    r.release('call');
    expect((await r.json('resume')).state).toBe('done');
    expect(r.calls().flatMap(({ component, prompt }) => (prompt.includes('mind the gap') ? component : []))).toEqual([
      'b',
    ]);
  });
});
