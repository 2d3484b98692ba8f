import { once } from 'node:events';
import { readFileSync, rmSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { filesUnder, readText } from '../../system/disk/files.ts';
import { holdOnce } from '../support/beside.ts';
import { isAlive, killAll, plan, until, world, writeFiles } from '../support/world.ts';

// These tests kill the server and resume every run, so they run one at a time.
const { repo, home, env, workerPid, serverPid, reboot } = world();
const reaches = (r, name, state) =>
  until(async () => (await sleep(500)) ?? (await r.json('status', name)).state === state);

describe('with nobody there', () => {
  test("a killed worker and server come back with the run's own environment, which is in no file", async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    r.env.MY_API_KEY = 'a-value-that-is-only-in-memory';
    const { workflowId } = await r.run('hold $nth; test -n "$MY_API_KEY" && work', '--detach', '--review', 'off');
    for (const call of [1, 2]) {
      await r.reached(call);
      await killAll([workerPid(workflowId), call === 1 && serverPid()]);
      r.release(call);
    }
    await reaches(r, workflowId, 'done');
    expect({
      calls: r.calls().length,
      stored: filesUnder(home).filter((path) => readText(path).includes(r.env.MY_API_KEY)),
    }).toEqual({ calls: 2, stored: [] });
  });

  test.for(['a command', 'a URL'])('the keeper notifies %s when the worker keeps dying', async (target) => {
    const server = createServer(async (request, response) => {
      r.write({ '../notified': `${await text(request)}\n` });
      response.end();
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const notify = target === 'a URL' ? `http://127.0.0.1:${server.address().port}/` : 'cat > "$OUT/notified"';
    const r = repo({
      'PLAN.md': plan(1),
      '../crash.cjs':
        "if (/worker\\.js/.test(process.argv[1]) && require('fs').existsSync(process.env.OUT + '/broken')) process.exit(1);",
    });
    r.env.NODE_OPTIONS = `--require ${join(r.out, 'crash.cjs')}`;
    const { workflowId } = await r.run('hold call; work', '--detach', '--notify', notify);
    await r.reached('call');
    r.write({ '../broken': '' });
    await killAll([workerPid(workflowId)]);
    await until(() => r.noted('notified').endsWith('\n'));
    expect(JSON.parse(r.noted('notified'))).toMatchObject({
      workerAlive: false,
      reason: expect.stringContaining('keeps dying'),
    });
    rmSync(join(r.out, 'broken'));
    r.release('call');
    expect((await r.json('resume')).state).toBe('done');
  });

  test('the machine is kept awake while the run works, and not while it waits for a person', async () => {
    const r = repo({
      'PLAN.md': plan(1),
      '../bin/caffeinate': '#!/bin/sh\necho $$ $1 > "$OUT/awake"; shift; exec "$@"\n',
    });
    r.env.PATH = `${join(r.out, 'bin')}:${env.PATH}`;
    const running = r.run('hold call', '--max-failures', '1');
    await r.reached('call');
    const [pid, flag] = r.noted('awake').trim().split(' ');
    expect({ flag, held: isAlive(pid) }).toEqual({ flag: '-i', held: true });
    r.release('call');
    expect((await running).state).toBe('escalated');
    await until(() => !isAlive(pid));
    await r.ralph('stop');
  });

  test('resume --all brings back what a reboot cut off, and nothing that had stopped', async () => {
    const [stopped, ...cut] = [1, 2, 3].map(() => repo({ 'PLAN.md': plan(2) }));
    const { workflowId: left } = await stopped.run('work', '--max-iterations', '1');
    const keys = [];
    for (const r of cut) {
      keys.push(
        (await r.run(`${holdOnce('call').replaceAll('$OUT', r.out)}; work`, '--detach', '--review', 'off')).workflowId,
      );
      await r.reached('call');
      await reboot(keys.at(-1));
    }
    await killAll([serverPid()]);
    expect(await stopped.json('resume', '--all')).toMatchObject({
      code: 0,
      resumed: keys.map((workflowId) => ({ workflowId, error: null })),
    });
    for (const key of keys) await reaches(stopped, key, 'done');
    expect((await stopped.json('status', left)).state).toBe('exhausted');
  });

  test('of three resumes at once, all return while the run goes on', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    await r.run('[ $nth = 2 ] && hold second; work', '--max-iterations', '1');
    const results = await Promise.all([1, 2, 3].map(() => r.json('resume', '--detach', '--max-iterations', '5')));
    expect(results).toMatchObject(Array(3).fill({ code: 0, state: 'running' }));
    r.release('second');
    expect({ ...(await r.json('resume')), calls: r.calls().length }).toMatchObject({ state: 'done', calls: 4 });
  });

  test('SIGTERM says that the run goes on, and how to stop it', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const following = r.ralph('run', '--name', 'left', '--agent-cmd', r.agent('hold call'));
    await r.reached('call');
    following.kill('SIGTERM');
    expect(await following).toMatchObject({
      exitCode: 143,
      stdout: expect.stringMatching(/goes on in the background.*ralph stop left/),
    });
    expect(isAlive(r.calls()[0].pid)).toBe(true);
    await r.ralph('cancel');
  });
});

describe('after a power cut', () => {
  test.for([0, 0.5])('state files that are cut to %d of their length are rebuilt', async (share) => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await r.run(`[ $nth = 2 ] && { touch half; hold call; }; work`, '--detach');
    await r.reached('call');
    await reboot(workflowId);
    await killAll([serverPid()]);
    const run = join(home, 'runs', workflowId);
    const damaged = [
      ...['run.json', 'snapshot.json', 'worker.json', 'events.jsonl'].map((name) => join(run, name)),
      ...filesUnder(join(home, 'clones')).filter((path) => path.endsWith('/index')),
      ...['server.json', 'held.json'].map((name) => join(home, 'server', name)),
      join(home, 'workers', `ralph-run-${workflowId}.json`),
      join(r.dir, '.git/ralph/owner.json'),
    ];
    for (const file of damaged) truncateSync(file, Math.floor(readFileSync(file).length * share));
    if (share === 0) {
      truncateSync(join(home, 'server', 'temporal.db'), 100);
      for (const suffix of ['-wal', '-shm']) rmSync(join(home, 'server', `temporal.db${suffix}`), { force: true });
    }
    expect({
      ...(await r.json('resume')),
      calls: r.calls().length,
      ledger: r.ledger().length,
      half: r.git('ls-files', 'half'),
      dirt: r.dirt(),
    }).toMatchObject({
      state: 'done',
      calls: 5,
      ledger: 5,
      half: 'half',
      dirt: '',
    });
  });

  test('a run that cannot be read is named, and hides no other', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await r.run('work');
    writeFiles(home, { 'runs/broken-123456/run.json': '{"key": "bro' });
    const { exitCode, stdout, stderr } = await r.ralph('status');
    expect({ exitCode, stdout, stderr }).toEqual({
      exitCode: 0,
      stdout: expect.stringContaining(workflowId),
      stderr: expect.stringContaining('broken-123456/run.json is damaged'),
    });
    expect(await r.json('resume', 'broken')).toMatchObject({
      code: 2,
      log: expect.stringContaining('run.json is damaged'),
    });
  });
});
