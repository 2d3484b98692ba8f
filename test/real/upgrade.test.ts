import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { plan, ROOT, until, world } from '../support/world.ts';

// The real 0.1.0, built from its commit, starts the server, its keeper and each run. This release finishes them.
const COMMIT = '473a762';
const OLD = join(tmpdir(), `ralph-release-${COMMIT}`);
const hasHistory = !execaSync('git', ['cat-file', '-e', COMMIT], { cwd: ROOT, reject: false }).failed;
const { repo, env, home, workerPid, reboot } = world();
// The old keeper ends its server as soon as it fails to count a worker.
env.RALPH_SERVER_IDLE = '3s';

const old = async (r, ...args) => {
  const options = { cwd: r.dir, env: { ...env, ...r.env }, extendEnv: false, reject: false };
  return JSON.parse(
    (await execa(process.execPath, [join(OLD, 'dist', 'ralph.js'), ...args, '--json'], options)).stdout,
  );
};
const start = (r, script, ...flags) => old(r, 'run', '--agent-cmd', r.agent(script), ...flags);
const finishes = async (r, calls, ...flags) => {
  const result = await r.json('resume', ...flags);
  expect({ ...result, calls: r.calls('implement').length, dirt: r.dirt() }, result.log).toMatchObject({
    state: 'done',
    calls,
    dirt: '',
  });
};

describe.skipIf(!hasHistory).concurrent('a run of 0.1.0, on its live server', () => {
  const server = () => readFileSync(join(home, 'server', 'server.json'), 'utf8');
  const held = repo({ 'PLAN.md': plan(2) });
  let before = '';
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
    before = server();
  });

  test('stopped', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect((await start(r, 'work; [ $nth != 1 ] || touch STOP')).state).toBe('stopped');
    await finishes(r, 2);
  });

  test('exhausted', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect((await start(r, 'work', '--max-iterations', '1')).state).toBe('exhausted');
    await finishes(r, 2, '--max-iterations', '5');
  });

  test('escalated, with its worker waiting', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect((await start(r, '[ $nth = 2 ] || work', '--max-failures', '1')).state).toBe('escalated');
    await finishes(r, 3);
  });

  test('waiting out a limit', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const limit = `echo '{"is_error": true, "api_error_status": 429, "result": "Try again in 1h"}'`;
    const { workflowId } = await start(r, `[ $nth = 1 ] && ${limit} || work`, '--detach');
    await until(async () => (await r.json('status', workflowId)).state === 'waiting');
    await finishes(r, 2);
  });

  test('cut off in a call', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await start(r, '[ $nth != 1 ] || hold call; work', '--detach');
    await r.reached('call');
    await reboot(workflowId);
    await finishes(r, 2);
  });

  test('a build, with its worker in a call', async () => {
    const component = (name) => `  - { name: ${name}, task: Build., validation: test -f work/${name} }\n`;
    const r = repo({ 'c.yml': `components:\n${component('a')}${component('b')}` });
    const { workflowId } = await old(r, 'compose', 'c.yml', '--agent-cmd', r.agent('hold call; work'), '--detach');
    await r.reached('call');
    const first = workerPid(workflowId);
    await r.json('resume', '--detach');
    expect(workerPid(workflowId)).not.toBe(first);
    r.release('call');
    await until(async () => (await r.json('status', workflowId)).state !== 'running');
    await finishes(r, 2, workflowId);
  });

  test.sequential('with its worker in a call, it obeys a skip and pays for that call once', async () => {
    expect((await held.ralph('skip', 'T2')).exitCode).toBe(0);
    held.release('call');
    await finishes(held, 1, 'held');
    expect(server()).toBe(before);
  });
});
