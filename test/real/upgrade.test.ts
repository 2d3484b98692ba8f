import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { isAlive, plan, ROOT, until, world } from '../support/world.ts';

// Each real release, built from its commit, starts the server, its keeper and each run. This release finishes them.
const RELEASES = [
  ['0.1.0', '473a762'],
  ['0.2.0', '66d0e67'],
];
const hasHistory = !execaSync('git', ['cat-file', '-e', RELEASES[0][1]], { cwd: ROOT, reject: false }).failed;

const finishes = async (r, calls, ...flags) => {
  const result = await r.json('resume', ...flags);
  expect({ ...result, calls: r.calls('implement').length, dirt: r.dirt() }, result.log).toMatchObject({
    state: 'done',
    calls,
    dirt: '',
  });
};

describe.skipIf(!hasHistory).for(RELEASES)('a run of %s, on its live server', ([release, COMMIT]) => {
  const OLD = join(tmpdir(), `ralph-release-${COMMIT}`);
  const { repo, env, workerPid, reboot, plainTemporal, serverPid } = world();
  // The old keeper ends its server as soon as it fails to count a worker.
  env.RALPH_SERVER_IDLE = '3s';
  const old = (r, ...args) => {
    const options = { cwd: r.dir, env: { ...env, ...r.env }, extendEnv: false, reject: false };
    return execa(process.execPath, [join(OLD, 'dist', 'ralph.js'), ...args], options);
  };
  const oldJson = async (r, ...args) => JSON.parse((await old(r, ...args, '--json')).stdout);
  const start = (r, script, ...flags) => oldJson(r, 'run', '--agent-cmd', r.agent(script), ...flags);
  const steerAsStranger = (workflowId) =>
    plainTemporal('workflow', 'signal', '-w', workflowId, '--name', 'steer', '--input', '"theirs"');
  const held = repo({ 'PLAN.md': plan(2) });
  let oldServer = 0;
  beforeAll(async () => {
    if (!existsSync(OLD)) {
      const building = `${OLD}.${process.pid}`;
      mkdirSync(building);
      const build = `git -C "$0" archive ${COMMIT} | tar x && npm ci --ignore-scripts --no-audit --prefer-offline && npm run build`;
      await execa('sh', ['-c', build, ROOT], { cwd: building });
      renameSync(building, OLD);
    }
    await start(held, 'hold call; work', '--detach', '--name', 'held');
    await held.reached('call');
    oldServer = serverPid();
  });

  test.concurrent('stopped, and private once it is resumed', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { state, workflowId } = await start(r, 'work; [ $nth = 1 ] && touch STOP || hold call');
    await r.json('resume', '--detach');
    await steerAsStranger(workflowId);
    await until(() => r.log().includes('was refused'));
    r.release('call');
    await finishes(r, 2);
    expect(state).toBe('stopped');
  });

  test.concurrent('exhausted', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect((await start(r, 'work', '--max-iterations', '1')).state).toBe('exhausted');
    await finishes(r, 2, '--max-iterations', '5');
  });

  test.concurrent('escalated, with its worker waiting and a note that only its history holds', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect((await start(r, '[ $nth = 2 ] || work', '--max-failures', '1')).state).toBe('escalated');
    await old(r, 'steer', 'mind the gap');
    await finishes(r, 3);
    expect(r.prompts()[2]).toContain('mind the gap');
  });

  if (release !== '0.1.0')
    test.concurrent('escalated with --private, it goes on taking only its owner’s messages', async () => {
      const r = repo({ 'PLAN.md': plan(1) });
      const { workflowId } = await start(r, 'told "second note" && work; true', '--private', '--max-failures', '1');
      await old(r, 'steer', 'first note');
      await r.ralph('steer', 'second note');
      await steerAsStranger(workflowId);
      await until(() => r.log().includes('was refused'));
      await finishes(r, 2);
      expect(r.prompts()[1].match(/first note|second note|theirs/g)).toEqual(['first note', 'second note']);
    });

  test.concurrent('waiting out a limit', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const limit = `echo '{"is_error": true, "api_error_status": 429, "result": "Try again in 1h"}'`;
    const { workflowId } = await start(r, `[ $nth = 1 ] && ${limit} || work`, '--detach');
    await until(async () => (await r.json('status', workflowId)).state === 'waiting');
    await finishes(r, 2);
  });

  test.concurrent('cut off in a call', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await start(r, '[ $nth != 1 ] || hold call; work', '--detach');
    await r.reached('call');
    await reboot(workflowId);
    await finishes(r, 2);
  });

  test.concurrent('a build, with its worker in a call', async () => {
    const component = (name) => `  - { name: ${name}, task: Build., validation: test -f work/${name} }\n`;
    const r = repo({ 'c.yml': `components:\n${component('a')}${component('b')}` });
    const { workflowId } = await oldJson(r, 'compose', 'c.yml', '--agent-cmd', r.agent('hold call; work'), '--detach');
    await r.reached('call');
    const first = workerPid(workflowId);
    await r.json('resume', '--detach');
    expect(workerPid(workflowId)).not.toBe(first);
    r.release('call');
    await until(async () => (await r.json('status', workflowId)).state !== 'running');
    await finishes(r, 2, workflowId);
  });

  test.concurrent('on a long-lived worker, in a call, which then takes no run from a stranger', async ({
    onTestFinished,
  }) => {
    const r = repo({ 'PLAN.md': plan(1) });
    const serving = ['worker', '--workdir', r.dir, '--agent-cmd', r.agent('hold call; work')];
    const input = JSON.stringify({ workdir: r.dir });
    const starting = (verb, id) => ['workflow', verb, '-t', 'ralph', '--type', 'ralphLoop', '-w', id, '-i', input];
    const before = old(r, ...serving);
    await plainTemporal(...starting('start', 'begun'));
    await r.reached('call');
    before.kill('SIGKILL');
    await before;
    const after = r.ralph(...serving);
    onTestFinished(() => void after.kill('SIGKILL'));
    r.release('call');
    await until(async () => (await r.json('status', 'begun')).state === 'done');
    r.write({ 'PLAN.md': plan(2) });
    r.commit();
    await plainTemporal(...starting('execute', 'theirs'));
    expect(r.calls('implement')).toHaveLength(1);
  });

  test('with its worker in a call, it obeys a skip and pays for that call once', async () => {
    expect((await held.ralph('skip', 'T2')).exitCode).toBe(0);
    held.release('call');
    await finishes(held, 1, 'held');
    // That server was open to web pages.
    expect(isAlive(oldServer)).toBe(false);
  });
});
