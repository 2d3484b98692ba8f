import { describe, expect, test } from 'vitest';
import { plan, until, world } from '../support/world.ts';

// What a person does with a finished run: merge, drop and redo.

const { repo, reboot } = world();
const checklist = [1, 2, 3].map((n) => `- [ ] Make part ${n}\n  - validation: \`test -f work/T${n}\`\n`).join('');
const filesOn = (r, ref) => r.git('ls-tree', '-r', '--name-only', ref, 'work').split('\n').filter(Boolean).join(' ');
const statuses = (result) => result.tasks.map(({ id, status }) => `${id} ${status}`).join(', ');
const ticks = (text) => text.match(/\[[ x]\]|(?<=status:\*\* )\w+/g).join(' ');
const worked = (r) =>
  r
    .calls('implement')
    .map(({ task }) => task)
    .join(' ');

describe.concurrent('a finished run', () => {
  test('on its own branch: a drop rebuilds it, a redo pays for one task, a merge lands on top, and a later drop reverts', async () => {
    const r = repo({ 'PLAN.md': checklist });
    const agent = 'work; told "in cents" && echo cents > work/$RALPH_TASK_ID; true';
    const { branch } = await r.run(agent, '--worktree', '--name', 'night');

    const twice = await Promise.all([r.json('drop', 'night', 'T2'), r.json('drop', '2')]);
    expect(twice.map(({ code, changed }) => `${code} ${changed}`).sort(), twice[0].log).toEqual(['0 false', '0 true']);
    expect([
      filesOn(r, branch),
      r.git('log', '--format=%s', branch),
      ticks(r.git('show', `${branch}:PLAN.md`)),
    ]).toEqual(['work/T1 work/T3', expect.not.stringMatching(/part 2|revert/), '[x] [ ] [x]']);
    const dropped = await r.json('status', 'night');
    expect([dropped.state, dropped.reason, statuses(dropped)]).toEqual([
      'done',
      expect.stringContaining('except T2'),
      'T1 done, T2 skipped, T3 done',
    ]);
    expect(r.git('branch', '--contains', dropped.tasks[2].commit)).toContain(branch);
    expect(r.calls()).toHaveLength(6);

    r.write({ 'PLAN.md': `${checklist}- [ ] A task for another night\n` });
    const redone = await r.json('redo', 'night', 'T3', 'Count in cents.');
    expect([redone.code, statuses(redone), worked(r)], redone.log).toEqual([
      0,
      'T1 done, T2 skipped, T3 done, T4 pending',
      'T1 T2 T3 T3',
    ]);
    expect([r.git('show', `${branch}:work/T3`), redone.tasks[2].evidence, r.prompts()[3]]).toEqual([
      'cents',
      'proven',
      expect.stringContaining('It has been taken out'),
    ]);

    r.write({ mine: 'mine' });
    r.commit('docs: mine');
    const merged = await r.json('merge', 'night');
    expect([merged.changed, filesOn(r, 'main'), ticks(r.read('PLAN.md')), r.dirt()], merged.log).toEqual([
      true,
      'work/T1 work/T3',
      '[x] [ ] [x] [ ]',
      '',
    ]);
    expect([r.git('log', '--merges'), r.git('branch', '--no-merged')]).toEqual(['', '']);
    const after = await r.json('status', 'night');
    expect([after.branch, after.handoff.join(), (await r.json('merge', 'night')).changed]).toEqual([
      'main',
      expect.not.stringContaining('merge'),
      false,
    ]);

    const before = r.git('rev-parse', 'main');
    const reverted = await r.json('drop', 'night', 'T3');
    expect([r.git('rev-parse', 'main^'), r.has('work/T3'), ticks(r.read('PLAN.md')), r.dirt()], reverted.log).toEqual([
      before,
      false,
      '[x] [ ] [ ] [ ]',
      '',
    ]);
    expect(r.calls()).toHaveLength(8);
  });

  test('a task that a later one needs is not dropped, and that one is named. A redo then builds on it', async () => {
    const suite = 'if [ -f work/T5 ]; then test -f work/T3; fi';
    const r = repo({ 'PLAN.md': plan(7, (n) => (n === 7 ? '- **depends on:** T6\n' : '')), 'check.sh': suite });
    const agent =
      'work; [ $RALPH_TASK_ID = T2 ] && echo more >> work/T1; told "Be brief" && echo brief >> work/T3; true';
    const { name } = await r.run(agent, '--review', 'off', '--prove', 'off', '--test-cmd', 'sh check.sh');
    const before = [r.git('rev-parse', 'HEAD'), r.read('PLAN.md')];
    for (const [task, named] of [
      ['T1', 'T2 changed work/T1'],
      ['T3', 'T5 needs T3: without it, `sh check.sh` is red'],
      ['T6', 'T7 needs T6, as the plan says'],
      ['T9', 'The run has no task "T9"'],
    ]) {
      const { exitCode, all } = await r.ralph('drop', task);
      expect([exitCode, all]).toEqual([2, expect.stringContaining(named)]);
    }
    expect([r.git('rev-parse', 'HEAD'), r.read('PLAN.md'), (await r.json('status', name)).state, r.dirt()]).toEqual([
      ...before,
      'done',
      '',
    ]);

    const redone = await r.json('redo', 'T3', 'Be brief.');
    expect([redone.state, r.read('work/T3'), r.prompts().at(-1)], redone.log).toEqual([
      'done',
      'done\nbrief\n',
      expect.stringContaining('it is still here'),
    ]);
  });

  test('a repair goes with its task, and a branch that was pushed is not rewritten', async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const review = `if told "as a whole" && ! told "REVIEW-1:"; then echo '{"verdict": "FRAGILE", "why": "", "findings": ["Mend part 2"]}'; else verdict RUGGED fine; fi`;
    const implement = 'if [ $RALPH_TASK_ID = REVIEW-1 ]; then echo mended > work/T2; else work; fi';
    const { branch } = await r.run({ implement, review }, '--worktree', '--final-review', 'on');
    r.git('init', '-q', '--bare', '../origin.git');
    r.git('remote', 'add', 'origin', '../origin.git');
    r.git('push', '-q', 'origin', branch);
    const { text, log } = await r.json('drop', 'T2');
    expect([text, filesOn(r, branch), r.git('rev-parse', `${branch}^`)], log).toEqual([
      expect.stringContaining('T2 is dropped, with REVIEW-1'),
      'work/T1 work/T3',
      r.git('rev-parse', `origin/${branch}`),
    ]);
  });

  test('a redo takes the repair out too, and what that was for is checked again', async () => {
    const r = repo({ 'PLAN.md': plan(1), 'check.sh': 'grep -q mended work/T1' });
    const agent = '[ $RALPH_TASK_ID = T1 ] && work || echo mended > work/T1';
    await r.run(agent, '--review', 'off', '--test-cmd', 'sh check.sh');
    const redone = await r.json('redo', 'T1');
    expect([redone.verified, worked(r), r.read('work/T1')], redone.log).toEqual([
      true,
      'T1 REPAIR-1 T1 REPAIR-1',
      'mended\n',
    ]);
  });

  test('a merge that conflicts, is red or is in the way changes nothing. A plan that was never committed is no obstacle', async () => {
    const r = repo({ 'check.sh': '! { test -f work/T1 && test -f veto; }' });
    r.write({ 'PLAN.md': plan(1) });
    await r.run(
      'hold call; work',
      '--worktree',
      '--detach',
      '--name',
      'apart',
      '--test-cmd',
      'sh check.sh',
      '--records',
      'commit',
    );
    const refused = async (words) => {
      const before = [r.git('rev-parse', 'HEAD'), r.dirt()];
      const { exitCode, all } = await r.ralph('merge');
      expect([exitCode, all, r.git('rev-parse', 'HEAD'), r.dirt()]).toEqual([
        2,
        expect.stringContaining(words),
        ...before,
      ]);
    };
    await r.reached('call');
    await refused('is for a run that has finished');
    r.release('call');
    expect((await r.json('resume', 'apart')).handoff.join()).toContain('ralph merge apart');

    r.write({ 'work/T1': 'mine' });
    await refused('your uncommitted changes to work/T1 are in the way');
    r.git('add', 'work');
    r.git('commit', '-qm', 'feat: mine');
    await refused('conflicts with main in work/T1');
    r.git('mv', 'work/T1', 'veto');
    r.git('commit', '-qm', 'feat: veto');
    await refused('`sh check.sh` is red');
    r.git('rm', '-q', 'veto');
    r.git('commit', '-qm', 'fix: no veto');
    const { code, log } = await r.json('merge');
    expect([code, r.read('work/T1'), ticks(r.read('PLAN.md')), r.dirt()], log).toEqual([0, 'done\n', 'done', '']);
  });

  test('after a merge by hand it is not advised again, and a drop that a reboot cuts off reverts once', async () => {
    const r = repo({
      'PLAN.md': plan(2),
      'check.sh':
        'if [ -f "$OUT/slow" ]; then touch "$OUT/at-check"; until [ -e "$OUT/go-check" ]; do sleep 0.05; done; fi',
    });
    const { branch, name, workflowId } = await r.run('work', '--worktree', '--test-cmd', 'sh check.sh');
    r.git('merge', '-q', '--no-ff', '-m', 'Merge', branch);
    expect((await r.ralph('status', name)).stdout).not.toContain('ralph merge');

    r.write({ '../slow': '' });
    const dropping = r.ralph('drop', 'T1');
    await r.reached('check');
    dropping.kill('SIGKILL');
    await reboot(workflowId);
    r.release('check');
    const result = await r.json('resume', name);
    expect(
      [result.state, statuses(result), r.git('log', '-2', '--format=%s'), filesOn(r, 'main'), r.dirt()],
      result.log,
    ).toEqual(['done', 'T1 skipped, T2 done', 'revert: take out T1, Make part 1\nMerge', 'work/T2', '']);
  });

  test.for([
    ['a parallel build', 'T2', { 'PLAN.md': plan(2) }, ['run', '--parallel', '2']],
    [
      'a composed build',
      'b',
      {
        'c.yml':
          'components:\n  - { name: T1, task: Build., validation: test -f work/T1 }\n  - { name: b, plan: b.md }\n',
        'b.md': '- [ ] Build b\n  - validation: `test -f work/b`\n',
      },
      ['compose', 'c.yml'],
    ],
    ['a run in place', 'T2', { 'PLAN.md': plan(2) }, ['run', '--in-place']],
    ['a folder without git', 'T2', { 'PLAN.md': plan(2) }, ['run'], { git: false }],
  ])('of %s, a task is dropped and then redone', async ([, task, files, command, options]) => {
    const r = repo(files, options);
    const ticked = () => ticks(r.read(task === 'b' ? 'b.md' : 'PLAN.md'));
    await r.json(...command, '--agent-cmd', r.agent('work'), '--review', 'off');
    const { log } = await r.json('drop', task);
    expect([r.has('work/T1'), r.has(`work/${task}`), ticked()], log).toEqual([
      true,
      false,
      expect.stringMatching(/(pending|\[ \])$/),
    ]);
    const redone = await r.json('redo', task);
    expect([statuses(redone), r.has(`work/${task}`), ticked(), r.calls().length], redone.log).toEqual([
      `T1 done, ${task} done`,
      true,
      expect.stringMatching(/(done|\[x\])$/),
      3,
    ]);
    if (!options) expect(r.dirt()).toBe('');
  });

  test('what an exhausted run has finished can be merged, and a redo that a cap would end takes nothing out', async () => {
    const r = repo({ 'PLAN.md': plan(2) });
    const { name } = await r.run('work', '--worktree', '--max-iterations', '1', '--review', 'off');
    expect((await r.ralph('drop', 'T2')).all).toContain('T2 is pending');
    const { log } = await r.json('merge');
    expect([r.has('work/T1'), (await r.json('status', name)).state, r.calls().length], log).toEqual([
      true,
      'exhausted',
      1,
    ]);
    expect([r.dirt(), (await r.json('resume', '--max-iterations', '2')).state]).toEqual(['', 'done']);
    expect([(await r.ralph('redo', 'T1')).all, r.has('work/T1'), r.has('work/T2')]).toEqual([
      expect.stringContaining('give a higher cap'),
      true,
      false,
    ]);
  });

  test('skipping the only task of a --test-cmd run ends it, and pays for no repair', async () => {
    const r = repo({ 'README.md': '' });
    const { name } = await r.run('hold call', 'Make it pass', '--test-cmd', 'test -f made', '--detach');
    await r.reached('call');
    await r.ralph('skip', 'T1');
    r.release('call');
    await until(async () => (await r.json('status', name)).state !== 'running');
    expect([await r.json('status', name), worked(r)]).toEqual([
      expect.objectContaining({ state: 'done', verified: false }),
      'T1',
    ]);
  });
});
