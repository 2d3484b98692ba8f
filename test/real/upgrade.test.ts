import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa, execaSync } from 'execa';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { isAlive, plan, ROOT, until, world } from '../support/world.ts';

// Each real release, built from its commit, starts the server, its keeper and each run. This release finishes them.
const RELEASES = [
  ['0.1.0', '473a762'],
  ['0.2.0', '66d0e67'],
].slice(process.env.ALL_CASES ? 0 : -1);
const hasHistory = !execaSync('git', ['cat-file', '-e', RELEASES[0][1]], { cwd: ROOT, reject: false }).failed;

const finishes = async (r, calls, ...flags) => {
  const result = await r.json('resume', ...flags);
  expect({ ...result, calls: r.calls('implement').length, dirt: r.dirt() }, result.log).toMatchObject({
    state: 'done',
    calls,
    dirt: '',
  });
  return result;
};
const roles = (r) => r.calls().map(({ role, task }) => `${role} ${task}`);
/** For a check or a hook. It holds only the first time, once `when` is true. */
const holdOnce = (point, when = 'true') =>
  `if ${when} && [ ! -e "$OUT/at-${point}" ]; then touch "$OUT/at-${point}"; until [ -e "$OUT/go-${point}" ]; do sleep 0.05; done; fi`;
const costs = (usd) => `echo '{"result": "Done.", "total_cost_usd": ${usd}}'`;
const component = (name) => `  - { name: ${name}, task: Build., validation: test -f work/${name} }\n`;

describe.skipIf(!hasHistory).for(RELEASES)('a run of %s, on its live server', ([release, COMMIT]) => {
  const OLD = join(tmpdir(), `ralph-release-${COMMIT}`);
  const { repo, home, env, workerPid, reboot, killWorker, plainTemporal, serverPid } = world();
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
  // Release 0.1.0 refuses to do anything while any run has a newer format.
  const story = release === '0.1.0' ? test : test.concurrent;
  afterEach(() => {
    for (const key of release === '0.1.0' ? readdirSync(join(home, 'runs')) : [])
      if (!key.startsWith('held')) rmSync(join(home, 'runs', key), { recursive: true, force: true, maxRetries: 5 });
  });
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
    await start(held, `hold call; work; ${costs(0.25)}`, '--detach', '--name', 'held');
    await held.reached('call');
    oldServer = serverPid();
  });

  story('done on its own branch, of which a task is dropped and the rest merged', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    await start(r, 'work', '--worktree');
    const said = [(await r.ralph('drop', 'T1')).all, (await r.ralph('merge')).all];
    expect([r.has('work/T1'), r.has('work/T2'), r.dirt(), r.calls().length], said.join()).toEqual([false, true, '', 4]);
  });

  story('stopped, and private once it is resumed', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { state, workflowId } = await start(r, 'work; [ $nth = 1 ] && touch STOP || hold call');
    await r.json('resume', '--detach');
    await steerAsStranger(workflowId);
    await until(() => r.log().includes('was refused'));
    r.release('call');
    await finishes(r, 2);
    expect(state).toBe('stopped');
  });

  story('exhausted', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect((await start(r, 'work', '--max-iterations', '1')).state).toBe('exhausted');
    await finishes(r, 2, '--max-iterations', '5');
  });

  story('escalated, with its worker waiting and a note that only its history holds', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { workflowId } = await start(r, '[ $nth = 2 ] || work', '--max-failures', '1');
    await old(r, 'steer', 'mind the gap');
    await r.ralph('steer', 'and the step');
    expect([(await r.json('status', workflowId)).state, r.calls('implement').length]).toEqual(['escalated', 2]);
    await finishes(r, 3);
    expect(r.prompts()[2]).toMatch(/mind the gap\s+- and the step/);
  });

  if (release !== '0.1.0')
    story('escalated with --private, it goes on taking only its owner’s messages', async () => {
      const r = repo({ 'PLAN.md': plan(1) });
      const { workflowId } = await start(r, 'told "second note" && work; true', '--private', '--max-failures', '1');
      await old(r, 'steer', 'first note');
      await steerAsStranger(workflowId);
      await r.ralph('steer', 'second note');
      await steerAsStranger(workflowId);
      await until(() => /a request to steer was refused/.test(r.log()));
      await finishes(r, 2);
      expect(r.prompts()[1].match(/first note|second note|theirs/g)).toEqual(['first note', 'second note']);
    });

  story('waiting out a limit', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const limit = `echo '{"is_error": true, "api_error_status": 429, "result": "Try again in 1h"}'`;
    const { workflowId } = await start(r, `[ $nth = 1 ] && ${limit} || work`, '--detach');
    await until(async () => (await r.json('status', workflowId)).state === 'waiting');
    await finishes(r, 2);
  });

  story('cut off in a call in which the agent has ticked its task, while a person goes on working', async () => {
    const r = repo({ 'PLAN.md': plan(1), notes: 'old\n', 'lib/gone': '', 'lib/kept': '' });
    const first = 'echo half > half; rm lib/gone; sed -i.bak s/pending/done/ PLAN.md; rm PLAN.md.bak; hold call';
    const { workflowId } = await start(r, `if [ $nth = 1 ]; then ${first}; fi; [ -e half ] && work`, '--detach');
    await r.reached('call');
    await reboot(workflowId);
    // Release 0.1.0 noted only every five seconds that a call was alive.
    await sleep(release === '0.1.0' ? 5500 : 500);
    r.write({ notes: 'mine\n', 'customers.csv': 'mine\n' });
    const { state, log } = await r.json('resume');
    expect([state, roles(r), r.dirt(), r.git('ls-files', 'half', 'lib/gone', 'work')], log).toEqual([
      'done',
      ['implement T1', 'implement T1', 'review T1'],
      ' M notes\n?? customers.csv',
      'half\nwork/T1',
    ]);
  });

  story('cut off in a check, with a migration that is killed again and again', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'suite.sh': holdOnce('check', '[ -e work ]') });
    const { workflowId } = await start(r, 'work', '--detach', '--test-cmd', 'sh suite.sh');
    await r.reached('check');
    await reboot(workflowId);
    for (const file of ['run.json', 'decisions-before.json', 'begun', 'index', 'work.json']) {
      const resuming = r.ralph('resume');
      const folder = join(home, 'runs', workflowId, 'migration');
      await until(() => existsSync(join(folder, file)) || (file !== 'run.json' && !existsSync(folder)));
      resuming.kill('SIGKILL');
      await killWorker(workflowId);
    }
    await finishes(r, 1);
    expect(roles(r)).toEqual(['implement T1', 'review T1']);
  });

  story('with its worker in a review', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    await start(r, { implement: 'work', review: 'hold call; verdict RUGGED fine' }, '--detach');
    await r.reached('call');
    await r.json('resume', '--detach');
    r.release('call');
    await finishes(r, 1);
    expect(roles(r)).toEqual(['implement T1', 'review T1']);
  });

  story.for(['pre-commit', 'post-commit'])('cut off in a %s hook', async (hook) => {
    const r = repo({ 'PLAN.md': plan(2) });
    r.write({ [`.git/hooks/${hook}`]: `#!/bin/sh\n${holdOnce('hook', '[ -e work ]')}` });
    const { workflowId } = await start(r, 'work', '--detach');
    await r.reached('hook');
    await reboot(workflowId);
    await finishes(r, 2);
    expect([roles(r).length, r.subjects().filter((subject) => /part 1/.test(subject)).length]).toEqual([4, 1]);
  });

  story('escalated by a commit that git could not make, after an approval', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { state } = await start(r, {
      implement: 'work',
      review: 'git config commit.gpgSign true; git config gpg.program false; verdict RUGGED fine',
    });
    r.git('config', 'commit.gpgSign', 'false');
    expect((await r.ralph('stop')).stdout).toContain('Stopped');
    await finishes(r, 1);
    expect([state, roles(r)]).toEqual(['escalated', ['implement T1', 'review T1']]);
  });

  story('in a call, it is read without a change, stopped, and then refused by its own release', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    const { workflowId } = await start(r, '[ $nth != 1 ] || { touch half; hold call; }; work', '--detach');
    await r.reached('call');
    const stored = () =>
      ['run.json', 'facts.json'].map((name) => readFileSync(join(home, 'runs', workflowId, name), 'utf8'));
    const before = [stored(), workerPid(workflowId)];
    for (const command of ['status', 'logs', 'report']) expect((await r.ralph(command, workflowId)).exitCode).toBe(0);
    expect([stored(), workerPid(workflowId), isAlive(before[1])]).toEqual([...before, true]);
    await r.ralph('stop', '--now');
    expect([(await r.json('status', workflowId)).state, isAlive(r.calls()[0].pid)]).toEqual(['stopped', false]);
    expect((await old(r, 'resume', workflowId)).stderr).toContain('has format 2, from a newer durable-ralph');
    await finishes(r, 2);
    expect(r.git('ls-files', 'half')).toBe('half');
  });

  story('stopped with unfinished work, which a new run takes over', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    await start(r, 'mkdir work; echo half > work/half; touch STOP');
    const { state, log } = await r.run('[ -e work/half ] && work');
    expect([state, r.git('ls-files', 'work'), r.dirt()], log).toEqual(['done', 'work/T1\nwork/half', '']);
  });

  story.for(['resume', 'clean'])('with --worktree, %s loses nothing that is only there', async (command) => {
    const r = repo({ 'PLAN.md': plan(2), '.gitignore': '*.sqlite\n' });
    const script = 'if [ $nth = 2 ]; then touch half STOP; echo rows > results.sqlite; else work; fi';
    const { workflowId } = await start(r, script, '--worktree');
    if (command === 'resume') {
      await finishes(r, 3, workflowId);
      expect(r.git('ls-tree', '-r', '--name-only', `ralph/${workflowId}`, 'half', 'work')).toBe(
        'half\nwork/T1\nwork/T2',
      );
      expect([r.git('show', `ralph/${workflowId}:PLAN.md`).includes('pending'), r.subjects()]).toEqual([false, []]);
    } else await r.ralph('clean', workflowId, '--yes');
    const saved = (await r.ralph('saved')).stdout;
    expect([r.git('worktree', 'list').split('\n').length, /results/.test(saved), /half/.test(saved)], saved).toEqual([
      1,
      true,
      command === 'clean',
    ]);
  });

  story('in a folder without git', async () => {
    const r = repo({ 'PLAN.md': plan(2) }, { git: false });
    await start(r, 'if [ $nth = 2 ]; then touch half STOP; else work; fi');
    r.write({ mine: 'mine' });
    const { state, log } = await r.json('resume');
    expect([state, r.calls('implement').length, ...['half', 'mine', 'work/T1', 'work/T2'].map(r.has)], log).toEqual([
      'done',
      3,
      true,
      true,
      true,
      true,
    ]);
  });

  if (release !== '0.1.0')
    story('with --records local, its parked work, an acceptance and a skip hold', async () => {
      const r = repo({ 'PLAN.md': plan(3) });
      const script = {
        implement: 'if [ $nth = 1 ]; then touch half; elif [ $RALPH_TASK_ID = T2 ] || [ -e half ]; then work; fi',
        review: '[ $RALPH_TASK_ID = T2 ] || verdict RUGGED fine',
      };
      const { state } = await start(r, script, '--records', 'local', '--max-failures', '1', '--retry-delay', '10ms');
      await old(r, 'stop');
      await old(r, 'accept', 'T2');
      await old(r, 'skip', 'T3');
      const calls = r.calls().length;
      await finishes(r, 3);
      expect([state, roles(r).slice(calls), r.git('ls-files', 'half', 'work', 'PROGRESS.md')]).toEqual([
        'escalated',
        ['implement T1', 'review T1'],
        'half\nwork/T1\nwork/T2',
      ]);
    });

  story('a build whose task has words that were taken for a check', async () => {
    const title = 'Add email validation: make the domain lower case';
    const r = repo({
      'PLAN.md': `- [ ] ${title}\n- [ ] Print it\n`,
      Makefile: '.DEFAULT:\n\t@echo made >> "$$OUT/made"; false\n',
    });
    const { state, workflowId } = await start(
      r,
      'work',
      '--parallel',
      '2',
      '--max-failures',
      '1',
      '--test-cmd',
      'test -d work',
    );
    const made = r.noted('made');
    const result = await r.json('resume', workflowId);
    expect([state, result.state, r.noted('made'), r.read('PLAN.md')], result.log).toEqual([
      'escalated',
      'done',
      made,
      `- [x] ${title}\n- [x] Print it\n`,
    ]);
  });

  story('a build, with its worker in a call', async () => {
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

  story('on a long-lived worker, in a call, which then takes no run from a stranger', async ({ onTestFinished }) => {
    const r = repo({ 'PLAN.md': plan(1) });
    const serving = ['worker', '--workdir', r.dir, '--agent-cmd', r.agent('hold call; work')];
    const input = JSON.stringify({ workdir: r.dir });
    const starting = (verb, id) => ['workflow', verb, '-t', 'ralph', '--type', 'ralphLoop', '-w', id, '-i', input];
    const before = old(r, ...serving);
    await plainTemporal(...starting('start', 'begun'));
    await r.reached('call');
    expect((await r.ralph('steer', 'begun', 'mind the gap')).exitCode).toBe(0);
    before.kill('SIGKILL');
    await before;
    const after = r.ralph(...serving);
    onTestFinished(() => void after.kill('SIGKILL'));
    r.release('call');
    await until(async () => (await r.json('status', 'begun')).state === 'done');
    r.write({ 'PLAN.md': plan(2) });
    r.commit();
    await plainTemporal(...starting('execute', 'theirs'));
    expect([r.calls('implement').length, r.calls('review')[0].prompt.includes('mind the gap')]).toEqual([1, true]);
  });

  test('with its worker in a call, it obeys a skip, and pays for that call and books it once', async () => {
    expect((await held.ralph('skip', 'T2')).exitCode).toBe(0);
    held.release('call');
    expect((await finishes(held, 1, 'held')).costUsd).toBe(0.25);
    // That server was open to web pages.
    expect(isAlive(oldServer)).toBe(false);
  });
});
