import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isAlive, killAll, plan, until, world } from '../support/world.ts';

// These tests kill the server, so they run one at a time.
const { repo, home, workerPid, serverPid, temporal, killWorker, reboot } = world();
const kill = (...pids) =>
  pids.filter((pid) => pid && isAlive(Math.abs(pid))).map((pid) => process.kill(pid, 'SIGKILL'));

function expectNothingLostOrDoubled(r, tasks) {
  const once = Array.from({ length: tasks }, (_, index) => [`implement T${index + 1}`, `review T${index + 1}`]).flat();
  expect(r.calls().map(({ role, task }) => `${role} ${task}`)).toEqual(once);
  expect(r.ledger().map(({ role, task }) => `${role} ${task}`)).toEqual(once);
  expect(r.subjects()).toHaveLength(tasks);
  expect(r.read('PROGRESS.md').match(/^## Iteration/gm)).toHaveLength(tasks);
  expect(r.dirt()).toBe('');
}

describe('kill -9', () => {
  test('worker and server are killed in the agent call, the check, the review and the commit', async () => {
    const wait = (point) => `touch "$OUT/at-${point}"; until [ -e "$OUT/go-${point}" ]; do sleep 0.05; done`;
    const r = repo({ 'PLAN.md': `- [ ] One\n  - validation: \`${wait('check')}; pwd >> "$OUT/checks"\`\n` });
    r.write({ '.git/hooks/pre-commit': `#!/bin/sh\n${wait('commit')}\n` });
    const { workflowId } = await r.run(
      { implement: 'hold implement; work', review: 'hold review; verdict RUGGED ok' },
      '--detach',
    );
    for (const point of ['implement', 'check', 'review', 'commit']) {
      await r.reached(point);
      await killWorker(workflowId);
      kill(serverPid());
      expect((await r.ralph('status', workflowId)).stdout).toContain('No worker is alive');
      // The first process is still there to attach to. The others end while nothing watches.
      if (point !== 'implement') r.release(point);
      await r.json('resume', '--detach');
      r.release(point);
    }
    expect((await r.json('resume')).state).toBe('done');
    expectNothingLostOrDoubled(r, 1);
    // Once each in the work checkout, without the change, and in the fresh checkout.
    const places = r.noted('checks').trim().split('\n');
    expect([places.length, new Set([...places, r.dir]).size]).toEqual([3, 4]);
  });

  test.for(
    fc.sample(fc.tuple(fc.integer({ min: 0, max: 1200 }), fc.subarray(['cli', 'worker', 'server'], { minLength: 1 })), {
      seed: 7,
      numRuns: 4,
    }),
  )('at a random moment: %j', async ([delay, victims]) => {
    const r = repo({ 'PLAN.md': plan(3) });
    const name = `random-${delay}`;
    const following = r.ralph('run', '--name', name, '--agent-cmd', r.agent('sleep 0.1; work'));
    await until(() => r.calls().length > 0);
    await sleep(delay);
    const key = readdirSync(join(home, 'runs')).find((one) => one.startsWith(name));
    kill(...victims.map((victim) => ({ cli: following.pid, worker: workerPid(key), server: serverPid() })[victim]));
    expect((await r.json('resume', name)).state).toBe('done');
    await following;
    expectNothingLostOrDoubled(r, 3);
  });

  test("after a reboot the agent's partial work is kept, and only that call is made again", async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run(
      '[ $nth = 2 ] && { echo x > half; touch .git/index.lock; hold reboot; }; [ $nth = 1 ] || test -f half && work',
      '--detach',
      '--review',
      'off',
    );
    await r.reached('reboot');
    await reboot(workflowId);
    kill(serverPid());
    expect(await r.json('resume')).toMatchObject({ state: 'done', iterations: 2 });
    expect([r.calls().map(({ task }) => task), r.ledger().length, r.dirt()]).toEqual([['T1', 'T2', 'T2'], 3, '']);
  });

  test("a run outlives even the server's database", async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run('[ $nth = 2 ] && hold lost; work', '--detach');
    await r.reached('lost');
    await killWorker(workflowId);
    await killAll([serverPid()]);
    for (const suffix of ['', '-wal', '-shm']) rmSync(join(home, 'server', `temporal.db${suffix}`), { force: true });
    r.release('lost');
    expect((await r.json('resume')).state).toBe('done');
    expectNothingLostOrDoubled(r, 2);
  });
});

test('a machine that sleeps for longer than the timeouts carries on', async () => {
  const r = repo({ 'PLAN.md': plan(1) });
  const { workflowId } = await r.run('hold nap; work', '--detach', '--agent-timeout', '6s');
  await r.reached('nap');
  const sleepers = [workerPid(workflowId), serverPid()];
  for (const pid of sleepers) process.kill(pid, 'SIGSTOP');
  await sleep(7000);
  for (const pid of sleepers) process.kill(pid, 'SIGCONT');
  await sleep(1500);
  r.release('nap');
  expect((await r.json('resume')).state).toBe('done');
  expectNothingLostOrDoubled(r, 1);
});

test('a workflow that is terminated from outside ends its agent, and can be resumed', async () => {
  const r = repo({ 'PLAN.md': plan(1) });
  const running = r.run('[ $nth = 1 ] && hold cut; work', '--name', 'terminated');
  await r.reached('cut');
  await temporal('workflow', 'terminate', '-w', (await r.json('status', 'terminated')).workflowId);
  expect([(await running).code, isAlive(r.calls()[0].pid)]).toEqual([1, false]);
  expect((await r.json('resume')).state).toBe('done');
});
