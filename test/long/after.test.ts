import { describe, expect, test } from 'vitest';
import { plan, until, world } from '../support/world.ts';

const { repo, reboot } = world();
const SECOND = '- [ ] Build on it\n  - validation: `test -f work/T1 && test -f second`\n';

describe.concurrent('--after', () => {
  test('waits through a reboot, says when the run ahead needs a person, and starts from its result', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'NEXT.md': SECOND });
    const asks = 'if told "Use blue"; then work; else hold call; echo "ESCALATE: which colour?" > STOP; fi';
    const first = await r.run(asks, '--name', 'first', '--worktree', '--detach');
    const second = await r.run(
      'touch second',
      '--name',
      'second',
      '--plan',
      'NEXT.md',
      '--after',
      'first',
      '--detach',
      '--max-duration',
      '10m',
    );
    expect(second, second.log).toMatchObject({
      code: 0,
      state: 'waiting',
      after: 'first',
      reason: 'it waits for first to be done',
    });

    await r.reached('call');
    await reboot(first.workflowId);
    await until(async () => (await r.json('status', 'second')).reason.includes('ralph resume first'));
    await reboot(second.workflowId);
    r.release('call');
    await r.ralph('resume', 'second', '--detach');
    await until(async () => (await r.json('status', 'second')).reason.includes('needs a person'));
    expect((await r.json('status', 'second')).attention).toEqual([
      { kind: 'blocked', text: expect.stringMatching(/first.*which colour\?/) },
    ]);

    await r.ralph('resume', 'first', '--note', 'Use blue', '--detach');
    const result = await r.json('resume', 'second');
    expect(result, result.log).toMatchObject({ state: 'done', branch: first.branch, iterations: 1 });
    expect([r.git('ls-tree', '-r', '--name-only', first.branch), r.subjects()]).toEqual([
      expect.stringMatching(/second\nwork\/T1/),
      [],
    ]);
  });

  test('a queued build can be stopped and resumed, and disturbs nothing meanwhile', async () => {
    const r = repo({
      'PLAN.md': plan(1),
      'c.yml': 'components:\n  - { name: a, task: Build., validation: test -f work/T1 -a -f work/a }\n',
    });
    expect((await r.ralph('run', '--after', 'nobody')).all).toContain('there is no such run');
    await r.run('hold call; work', '--name', 'ahead', '--detach');
    await r.json(
      'compose',
      'c.yml',
      '--agent-cmd',
      r.agent('work'),
      '--name',
      'behind',
      '--after',
      'ahead',
      '--worktree',
      '--detach',
    );
    await r.ralph('stop', 'behind');
    await until(async () => (await r.json('status', 'behind')).state === 'stopped');
    await r.ralph('resume', 'behind', '--detach');
    r.release('call');
    const result = await r.json('resume', 'behind');
    expect([result.state, r.subjects(), r.git('log', '--format=%s', `main..${result.branch}`)], result.log).toEqual([
      'done',
      ['feat: make part 1'],
      'feat: build',
    ]);
  });
});
