import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { commitAsPerson, everCommitted, heldRun, holdOnce, isOn, taskFiles } from '../support/beside.ts';
import { plan, ROOT, until, world } from '../support/world.ts';

const { repo, reboot, env } = world();

const TASK_FILES = ['PLAN.md work/T1', 'PLAN.md work/T2'];
/** The first task also rewrites the first line of `app.txt`. */
const EDITS_APP = `work; [ $RALPH_TASK_ID = T2 ] || { sed 's/^one/ONE/' app.txt > new; mv new app.txt; }`;
const SECOND_IS_HELD = `work; [ $RALPH_TASK_ID = T1 ] || { ${holdOnce('held')}; }`;
const notLanded = ({ attention }) => attention.filter(({ kind }) => kind === 'not-landed');

describe.concurrent("a person's files", () => {
  test('that are saved while the agent works stay uncommitted, where they are', async () => {
    const { r, finish } = await heldRun(repo, 'call');
    r.write({ 'customers.csv': 'Ada,1815\n', 'app.txt': 'half a no' });
    expect(await finish()).toMatchObject({ state: 'done', attention: [] });
    expect(taskFiles(r)).toEqual(TASK_FILES);
    expect([r.dirt(), r.read('app.txt')]).toEqual([' M app.txt\n?? customers.csv', 'half a no']);
  });

  test('that are dirty at the start neither refuse the run nor reach its agent', async () => {
    const r = repo({ 'PLAN.md': plan(2), 'app.txt': 'old\n' });
    r.write({ 'app.txt': 'staged\n' });
    r.git('add', 'app.txt');
    r.write({ 'app.txt': 'unstaged\n', 'notes.txt': 'mine\n' });
    expect(await r.run('work; cat app.txt notes.txt > "$OUT/seen"; true')).toMatchObject({ state: 'done' });
    expect([r.dirt(), r.git('show', ':app.txt'), r.noted('seen')]).toEqual([
      'MM app.txt\n?? notes.txt',
      'staged',
      'old\n',
    ]);
    expect(taskFiles(r)).toEqual(TASK_FILES);
  });

  test("that are marked skip-worktree keep their edits, and the commit has the agent's", async () => {
    const r = repo({ 'PLAN.md': plan(1), 'config.ini': 'port=1\n' });
    r.git('update-index', '--skip-worktree', 'config.ini');
    r.write({ 'config.ini': 'port=2\n' });
    const ending = await r.run('work; echo port=3 > config.ini');
    expect(ending).toMatchObject({ state: 'escalated', reason: expect.stringContaining('config.ini') });
    expect([r.read('config.ini'), r.git('show', `ralph/${ending.workflowId}:config.ini`)]).toEqual([
      'port=2\n',
      'port=3',
    ]);
  });

  test('are not touched by a suite that rewrites a large tracked file', async () => {
    const big = 'x'.repeat(5_000_000);
    const r = repo({ 'PLAN.md': plan(2), 'big.db': big });
    expect(await r.run('work', '--test-cmd', 'echo row >> big.db')).toMatchObject({ state: 'done', attention: [] });
    expect([taskFiles(r), r.dirt(), r.read('big.db') === big]).toEqual([TASK_FILES, '', true]);
    expect((await r.json('saved')).saved).toEqual([]);
  });

  test('that are in the way for a while delay the landing, and not the run', async () => {
    const { r, finish } = await heldRun(repo, 'none', {
      implement: `${EDITS_APP}; ${SECOND_IS_HELD}`,
      prepare: (r) => r.write({ 'app.txt': 'mine\n' }),
    });
    expect([r.subjects(), r.read('app.txt')]).toEqual([[], 'mine\n']);
    r.git('stash', '-q');
    expect(await finish()).toMatchObject({ state: 'done', attention: [] });
    expect([r.read('app.txt'), r.dirt(), r.calls().length]).toEqual(['ONE\ntwo\nthree\n', '', 4]);
  });

  test('that stay in the way leave the work on a branch, which lands once they are committed', async () => {
    const { r, finish } = await heldRun(repo, 'call', { implement: EDITS_APP });
    r.write({ 'app.txt': 'one\ntwo\nTHREE\n' });
    const ending = await finish();
    expect(ending).toMatchObject({ state: 'escalated', reason: expect.stringMatching(/app\.txt.*commit, stash/) });
    expect([notLanded(ending).length, taskFiles(r, `ralph/${ending.workflowId}`).length, r.dirt()]).toEqual([
      1,
      2,
      ' M app.txt',
    ]);
    r.commit('mine');
    expect(await r.json('resume')).toMatchObject({ state: 'done', attention: [] });
    expect([r.read('app.txt'), r.dirt(), r.calls().length]).toEqual(['ONE\ntwo\nTHREE\n', '', 4]);
    expect(r.git('branch', '--list', 'ralph/*')).toBe('');
  });

  test('in a folder without git are kept, and merged with the work', async () => {
    const { r, finish } = await heldRun(repo, 'call', { implement: EDITS_APP, git: false });
    r.write({ 'app.txt': 'one\ntwo\nTHREE\n', 'notes.txt': 'mine\n' });
    rmSync(join(r.dir, 'SPEC.md'));
    expect(await finish()).toMatchObject({ state: 'done' });
    expect(['app.txt', 'notes.txt', 'work/T2'].map(r.read)).toEqual(['ONE\ntwo\nTHREE\n', 'mine\n', 'done\n']);
    expect([r.has('SPEC.md'), r.has('.git'), r.calls().length]).toEqual([false, false, 4]);
  });

  test('in a folder without git are kept when they conflict, and the work lands once they are taken back', async () => {
    const { r, finish } = await heldRun(repo, 'call', { implement: EDITS_APP, git: false });
    r.write({ 'app.txt': 'uno\ntwo\nthree\n' });
    expect(await finish()).toMatchObject({ state: 'escalated', reason: expect.stringContaining('app.txt') });
    expect(r.read('app.txt')).toBe('uno\ntwo\nthree\n');
    r.write({ 'app.txt': 'one\ntwo\nthree\n' });
    expect(await r.json('resume')).toMatchObject({ state: 'done' });
    expect([r.read('app.txt'), r.calls().length]).toEqual(['ONE\ntwo\nthree\n', 4]);
  });
});

describe.concurrent("a person's commit", () => {
  test.for(['call', 'check', 'review'])('during a %s stands, and costs no call', async (phase) => {
    const { r, finish } = await heldRun(repo, phase, { implement: EDITS_APP });
    const commit = commitAsPerson(r, { 'app.txt': 'one\ntwo\nTHREE\n', 'SPEC.md': 'More.\n' });
    expect(await finish()).toMatchObject({ state: 'done' });
    expect([isOn(r, 'main', commit), r.read('app.txt'), r.dirt()]).toEqual([true, 'ONE\ntwo\nTHREE\n', '']);
    expect([r.calls().length, r.subjects().length]).toEqual([4, 3]);
  });

  test('after a reboot stands, and only the call that was cut off is made again', async () => {
    const { r, running } = await heldRun(repo, 'review', { flags: ['--detach'] });
    await reboot((await running).workflowId);
    const commit = commitAsPerson(r, { 'app.txt': 'fixed\n' });
    r.write({ 'scratch.txt': 'mine\n' });
    expect(await r.json('resume')).toMatchObject({ state: 'done' });
    expect([isOn(r, 'main', commit), r.dirt(), r.calls().length]).toEqual([true, '?? scratch.txt', 5]);
  });

  test('that breaks the work keeps it from landing unchecked', async () => {
    const { r, finish } = await heldRun(repo, 'review', {
      files: { 'ralph.yml': 'gates:\n  - "! { test -e work/T1 && grep -q broken app.txt; }"\n' },
      flags: ['--max-iterations', '1'],
    });
    commitAsPerson(r, { 'app.txt': 'broken\n' });
    expect(await finish()).toMatchObject({ state: 'exhausted' });
    expect(r.subjects()).toEqual(['mine: app.txt']);
  });

  test('that conflicts leaves the work on a branch, and the advised merge ends the run', async () => {
    const { r, finish } = await heldRun(repo, 'call', { implement: EDITS_APP });
    const commit = commitAsPerson(r, { 'app.txt': 'uno\ntwo\nthree\n' });
    const ending = await finish();
    expect([ending.state, notLanded(ending).length]).toEqual(['escalated', 1]);
    expect([r.git('rev-parse', 'HEAD'), r.dirt()]).toEqual([commit, '']);
    expect(() => r.git('merge', /`git merge (\S+)`/.exec(ending.reason)[1])).toThrow();
    r.write({ 'app.txt': 'UNO\ntwo\nthree\n' });
    r.commit('merge');
    expect(await r.json('resume')).toMatchObject({ state: 'done', attention: [] });
    expect([r.read('app.txt'), r.dirt(), r.calls().length]).toEqual(['UNO\ntwo\nthree\n', '', 4]);
  });

  test('that is dropped does not come back by the advice for a conflict', async () => {
    const { r, finish } = await heldRun(repo, 'call', {
      implement: EDITS_APP,
      prepare: (r) => commitAsPerson(r, { oops: 'x' }),
    });
    r.git('reset', '-q', '--hard', 'HEAD~');
    commitAsPerson(r, { 'app.txt': 'uno\ntwo\nthree\n' });
    const { reason } = await finish();
    r.git(.../`git (.+)`/.exec(reason)[1].split(' '), '-X', 'theirs');
    expect(await r.json('resume')).toMatchObject({ state: 'done' });
    expect([taskFiles(r).length, r.has('oops'), r.dirt(), r.calls().length]).toEqual([2, false, '', 4]);
  });

  test('that is dropped during a call does not come back', async () => {
    const { r, finish } = await heldRun(repo, 'call', { prepare: (r) => commitAsPerson(r, { oops: 'x' }) });
    r.git('reset', '-q', '--hard', 'HEAD~');
    expect(await finish()).toMatchObject({ state: 'done' });
    expect([everCommitted(r).includes('oops'), r.has('oops'), r.calls().length]).toEqual([false, false, 4]);
  });

  test('whose message is open in an editor is waited for', async () => {
    const { r, finish } = await heldRun(repo, 'call');
    r.write({ 'app.txt': 'mine\n' });
    r.git('add', 'app.txt');
    const GIT_EDITOR = `${holdOnce('editor')}; echo "mine: slow" >`;
    const committing = execa('git', ['commit', '-q'], {
      cwd: r.dir,
      env: { ...env, ...r.env, GIT_EDITOR },
      extendEnv: false,
    });
    await r.reached('editor');
    const finishing = finish();
    await until(() => r.log().includes('waiting to land'));
    r.release('editor');
    await committing;
    expect(await finishing).toMatchObject({ state: 'done' });
    expect([r.subjects()[0], r.dirt(), r.calls().length]).toEqual(['mine: slow', '', 4]);
  });
});

describe.concurrent("a task's commit", () => {
  test('that the person drops does not come back, and its task is done again', async () => {
    const { r, finish } = await heldRun(repo, 'none', { implement: SECOND_IS_HELD });
    const dropped = r.git('rev-parse', 'HEAD');
    r.git('reset', '-q', '--hard', 'HEAD~');
    expect(await finish()).toMatchObject({ state: 'done' });
    expect([isOn(r, 'main', dropped), r.has('work/T1'), r.dirt()]).toEqual([false, true, '']);
    expect(r.calls('implement').map(({ task }) => task)).toEqual(['T1', 'T2', 'T1']);
  });

  test('that the person amends is not made again', async () => {
    const { r, finish } = await heldRun(repo, 'none', { implement: SECOND_IS_HELD });
    r.write({ 'work/T1': 'better\n' });
    r.git('commit', '-qa', '--amend', '-m', 'mine now');
    const { state, tasks } = await finish();
    expect([state, r.subjects(), r.calls().length]).toEqual(['done', ['mine now', 'feat: make part 2'], 4]);
    expect(tasks.map(({ commit }) => isOn(r, 'main', commit))).toEqual([true, true]);
  });

  test('can be reverted alone, with its tick', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const { tasks } = await r.run('work');
    r.git('revert', '--no-edit', tasks[1].commit);
    expect([r.git('ls-files', 'work'), r.read('PLAN.md').match(/pending/g)]).toEqual(['work/T1\nwork/T3', ['pending']]);
  });
});

describe.concurrent('branches', () => {
  test("--branch leaves the person's branch and files alone", async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    expect(await r.run('work', '--branch', 'night')).toMatchObject({ state: 'done', branch: 'night' });
    expect([r.subjects(), r.dirt(), r.has('work'), taskFiles(r, 'night')]).toEqual([[], '', false, TASK_FILES]);
  });

  test('two --worktree runs from one commit both merge', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'OTHER.md': plan(1).replaceAll('T1', 'T2') });
    const one = await r.run('work', '--worktree', '--name', 'one');
    const two = await r.run('work', '--plan', 'OTHER.md', '--worktree', '--name', 'two');
    expect([one, two]).toMatchObject([{ state: 'done' }, { state: 'done' }]);
    for (const { branch } of [one, two]) r.git('merge', '--no-edit', branch);
    expect([r.git('ls-files'), r.dirt()]).toEqual(['OTHER.md\nPLAN.md\nwork/T1\nwork/T2', '']);
  });

  test('a run on a detached HEAD asks when that has been put on a branch', async () => {
    const { r, finish } = await heldRun(repo, 'call', { prepare: (r) => r.git('switch', '-q', '--detach') });
    r.git('switch', '-qc', 'mine');
    expect(await finish()).toMatchObject({
      state: 'escalated',
      reason: expect.stringContaining('git switch --detach'),
    });
    r.git('switch', '-q', '--detach');
    expect(await r.json('resume')).toMatchObject({ state: 'done' });
    expect([taskFiles(r), r.calls().length]).toEqual([TASK_FILES, 4]);
  });

  test("after a switch, the work lands on the run's branch, and the person's is left alone", async () => {
    const { r, finish } = await heldRun(repo, 'none', { implement: SECOND_IS_HELD });
    r.git('switch', '-qc', 'release', 'HEAD~');
    expect(await finish()).toMatchObject({ state: 'done', branch: 'main' });
    expect([r.git('branch', '--show-current'), r.subjects(), r.dirt()]).toEqual(['release', [], '']);
    expect([taskFiles(r, 'main'), r.calls().length]).toEqual([TASK_FILES, 4]);
  });
});

test('what a person changes in the folder of `ralph open`, while the run is paused, joins the attempt', async () => {
  const r = repo({ 'PLAN.md': plan(2) });
  await r.run('[ $nth = 1 ] && echo half > half || work', '--max-iterations', '1');
  await execa('sh', ['-c', 'echo helped >> half; echo note >> PLAN.md'], { cwd: (await r.ralph('open')).stdout });
  expect(r.has('half')).toBe(false);
  expect(await r.json('resume', '--max-iterations', '5')).toMatchObject({ state: 'done' });
  expect(r.log()).toMatch(/saved PLAN\.md.*ralph restore/);
  expect([r.git('show', 'HEAD~:half'), r.dirt()]).toEqual(['half\nhelped', '']);
});

describe.concurrent('--in-place', () => {
  const flags = ['--in-place'];

  test("works in the person's folder, and leaves its ignored files alone", async () => {
    const r = repo({ 'PLAN.md': plan(2), '.gitignore': 'data\n' });
    r.write({ data: 'mine\n' });
    expect(await r.run('work; pwd > "$OUT/where"; git add -A; git commit -qm wip', ...flags)).toMatchObject({
      state: 'done',
    });
    expect([r.noted('where'), r.read('data'), r.dirt()]).toEqual([`${r.dir}\n`, 'mine\n', '']);
    expect([r.subjects().length, taskFiles(r)]).toEqual([2, TASK_FILES]);
  });

  test("refuses edits that skip-worktree hides, and commits the agent's to such a file", async () => {
    const r = repo({ 'PLAN.md': plan(1), 'config.ini': 'port=1\n' });
    r.git('update-index', '--skip-worktree', 'config.ini');
    r.write({ 'config.ini': 'port=2\n' });
    const script = 'work; echo port=3 > config.ini';
    expect(await r.run(script, ...flags)).toMatchObject({ code: 2, log: expect.stringContaining('config.ini') });
    r.write({ 'config.ini': 'port=1\n' });
    expect(await r.run(script, ...flags)).toMatchObject({ state: 'done' });
    expect([r.git('show', 'HEAD:config.ini'), r.git('ls-files', '-t', 'config.ini')]).toEqual([
      'port=3',
      'S config.ini',
    ]);
  });

  test('leaves what is staged outside its workdir', async () => {
    const r = repo({ 'a/PLAN.md': plan(1), 'b/x': '1' });
    r.write({ 'b/x': '2' });
    r.git('add', 'b/x');
    r.write({ 'b/x': '3' });
    expect(await r.run('work; git add work', '--workdir', 'a', ...flags)).toMatchObject({ state: 'done' });
    expect([r.dirt(), r.git('show', ':b/x'), r.read('b/x')]).toEqual(['MM b/x', '2', '3']);
  });

  test('keeps the whole folder under a ref before it resets it', async () => {
    const { r, finish } = await heldRun(repo, 'call', {
      implement: 'echo $nth > half',
      flags: [...flags, '--max-failures', '1'],
    });
    r.write({ 'notes.txt': 'mine\n' });
    expect(await finish()).toMatchObject({ state: 'escalated' });
    expect(r.git('log', '--glob=refs/ralph', '-p', '--', 'notes.txt')).toContain('+mine');
  });

  test('stops to ask at a commit, and goes on from it', async () => {
    const { r, finish } = await heldRun(repo, 'call', { flags });
    const commit = commitAsPerson(r, { 'app.txt': 'fixed\n' });
    expect(await finish()).toMatchObject({ state: 'escalated', reason: expect.stringContaining(commit.slice(0, 7)) });
    expect(await r.json('resume')).toMatchObject({ state: 'done' });
    expect([isOn(r, 'main', commit), r.read('app.txt'), r.dirt(), r.calls().length]).toEqual([true, 'fixed\n', '', 4]);
  });

  test('stops to ask at a switch, and goes on once the person is back', async () => {
    const { r, finish } = await heldRun(repo, 'call', { flags });
    r.git('switch', '-qc', 'release');
    expect(await finish()).toMatchObject({ state: 'escalated', reason: expect.stringContaining('main') });
    await r.json('resume');
    expect([r.git('branch', '--show-current'), r.subjects()]).toEqual(['release', []]);
    r.git('switch', '-q', 'main');
    expect(await r.json('resume')).toMatchObject({ state: 'done' });
    expect([taskFiles(r), r.calls().length]).toEqual([TASK_FILES, 4]);
  });
});

test.skipIf(process.platform !== 'linux').for(['loop', 'build'])(
  'a scripted person loses nothing beside a %s that is killed at random',
  async (kind) => {
    const { all, exitCode } = await execa(process.execPath, [join(ROOT, 'bench/beside.mjs'), kind, '6', '3', '1'], {
      env,
      extendEnv: false,
      all: true,
      reject: false,
    });
    expect({ exitCode, all }).toEqual({ exitCode: 0, all: expect.stringContaining('| Events | 6 in') });
  },
);
