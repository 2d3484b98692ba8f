import { statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { aMomentLater, commitAsPerson, everCommitted, heldIn, holdOnce, isOn } from '../support/beside.ts';
import { plan, ROOT, until, world } from '../support/world.ts';

const { repo, reboot, env } = world();

async function heldRun(phase, { implement, files: more, flags = [] } = {}) {
  const { files, script } = heldIn(phase, implement);
  const r = repo({ ...files, ...more });
  const { workflowId } = await r.run(script, '--detach', ...flags);
  await r.reached('held');
  const finish = async () => {
    r.release('held');
    const result = await r.json('resume');
    return { ...result, log: r.log() };
  };
  return { r, script, workflowId, finish };
}

describe.concurrent('after a reboot', () => {
  test.for([
    ['review', 'resume'],
    ['call', 'resume'],
    ['check', 'resume'],
    ['review', 'stop'],
    ['call', 'force'],
  ])("in a %s, %s keeps a morning's commits and files", async ([phase, command]) => {
    const { r, script, workflowId } = await heldRun(phase);
    await reboot(workflowId);
    await aMomentLater();
    if (command === 'stop') r.git('switch', '-qc', 'mine');
    const commits = [{ 'app.txt': 'fixed\n' }, { 'new.txt': 'new\n' }, { 'SPEC.md': 'More.\n' }].map((files) =>
      commitAsPerson(r, files),
    );
    r.write({ 'scratch.txt': 'mine\n' });
    const commands = {
      resume: () => r.json('resume'),
      stop: () => r.ralph('stop', '--now'),
      force: () => r.run(script, '--force'),
    };
    const result = await commands[command]();
    await r.ralph('clean', workflowId);
    expect({
      state: result.state,
      branch: r.git('branch', '--show-current'),
      commits: commits.map((commit) => isOn(r, 'HEAD', commit)),
      files: ['app.txt', 'new.txt', 'SPEC.md', 'scratch.txt'].map(r.read),
      committed: r.git('show', 'HEAD:app.txt'),
      scratchIsCommitted: everCommitted(r).includes('scratch.txt'),
    }).toEqual({
      state: command === 'resume' ? 'done' : undefined,
      branch: command === 'stop' ? 'mine' : 'main',
      commits: [true, true, true],
      files: ['fixed\n', 'new\n', 'More.\n', 'mine\n'],
      committed: 'fixed',
      scratchIsCommitted: false,
    });
    if (command === 'resume')
      expect({ dirt: r.dirt(), calls: r.calls().length }).toEqual({
        dirt: '?? scratch.txt',
        calls: phase === 'check' ? 4 : 5,
      });
  });
});

describe.concurrent('while the run is going', () => {
  test.for(['call', 'check', 'review'])('a commit during a %s stands, and costs no call', async (phase) => {
    const { r, finish } = await heldRun(phase);
    const commit = commitAsPerson(r, { 'app.txt': 'fixed\n', 'SPEC.md': 'More.\n' });
    const { state } = await finish();
    expect({
      state,
      stands: isOn(r, 'main', commit),
      files: [r.read('app.txt'), r.read('SPEC.md')],
      dirt: r.dirt(),
      calls: r.calls().length,
      commits: r.subjects().length,
    }).toEqual({
      state: 'done',
      stands: true,
      files: ['fixed\n', 'More.\n'],
      dirt: '',
      calls: 4,
      commits: 3,
    });
  });

  test('the work is checked on top of a commit that comes during its review', async () => {
    const { r } = await heldRun('review', {
      files: { 'ralph.yml': 'gates:\n  - "! grep -q broken app.txt"\n' },
      flags: ['--max-iterations', '1'],
    });
    commitAsPerson(r, { 'app.txt': 'broken\n' });
    r.release('held');
    await until(() => r.log().includes('exhausted'));
    expect(r.subjects()).toEqual(['mine: app.txt']);
    expect(r.log()).toContain('After a new commit on the branch');
  });

  test("an agent's commit on top of a person's is folded, and a reset over one is undone", async () => {
    for (const after of ['git add work; git commit -qm wip', 'git reset -q --hard HEAD~1']) {
      const { r, finish } = await heldRun('none', {
        implement: `work; [ $nth = 1 ] && { ${holdOnce('held')}; ${after}; }`,
      });
      const commit = commitAsPerson(r, { 'app.txt': 'fixed\n' });
      expect({
        ...(await finish()),
        stands: isOn(r, 'main', commit),
        app: r.read('app.txt'),
        subjects: r.subjects(),
      }).toMatchObject({
        state: 'done',
        stands: true,
        app: 'fixed\n',
        subjects: ['mine: app.txt', 'feat: make part 1', 'feat: make part 2'],
      });
    }
  });

  test("a soft reset, or a merge with conflicts, during a check leaves the person's files as they are", async () => {
    const { files, script } = heldIn('check');
    const r = repo(files);
    r.git('switch', '-qc', 'side');
    commitAsPerson(r, { 'app.txt': 'side\n' });
    r.git('switch', '-q', 'main');
    commitAsPerson(r, { 'app.txt': 'main\n' });
    commitAsPerson(r, { 'last.txt': 'last\n' });
    const running = r.run(script);
    await r.reached('held');
    r.git('reset', '-q', 'HEAD~1');
    expect(() => r.git('merge', 'side')).toThrow();
    r.release('held');
    expect({ ...(await running), app: r.read('app.txt'), last: r.read('last.txt') }).toMatchObject({
      reason: expect.stringContaining('merge is under way'),
      app: expect.stringContaining('<<<<<<<'),
      last: 'last\n',
    });
    r.git('commit', '-qm', 'merged', '-i', 'app.txt');
    expect({ ...(await r.json('resume')), dirt: r.dirt(), calls: r.calls('implement').length }).toMatchObject({
      state: 'done',
      dirt: '?? last.txt',
      calls: 2,
    });
  });

  test("a commit that takes the agent's work with it costs no attempt", async () => {
    const { r, finish } = await heldRun('call', {
      files: { 'PLAN.md': '- [ ] Make a part\n' },
      flags: ['--test-cmd', 'true'],
    });
    r.commit('mine: everything');
    expect({ ...(await finish()), dirt: r.dirt() }).toMatchObject({ state: 'done', iterations: 1, dirt: '' });
  });

  test('a commit stands when the task is given up', async () => {
    const { r } = await heldRun('call', { implement: 'echo $nth > half', flags: ['--max-failures', '1'] });
    const commit = commitAsPerson(r, { 'new.txt': 'new\n' });
    r.release('held');
    await until(() => r.log().includes('escalated'));
    expect({ head: r.git('rev-parse', 'HEAD'), mine: r.read('new.txt'), half: r.has('half') }).toEqual({
      head: commit,
      mine: 'new\n',
      half: false,
    });
  });

  test('work that overwrites a new commit stops the run, which then goes on without another call', async () => {
    const { r } = await heldRun('none', {
      implement: `work; [ $nth = 1 ] && { ${holdOnce('held')}; printf 'one\\ntwo\\nthree\\nfour\\n' > app.txt; }; true`,
    });
    commitAsPerson(r, { 'app.txt': 'ONE\ntwo\nthree\n' });
    r.release('held');
    await until(() => r.log().includes("escalated: the agent's uncommitted work overwrites"));
    expect(r.subjects()).toEqual(['mine: app.txt']);
    r.write({ 'app.txt': 'ONE\ntwo\nthree\nfour\n' });
    expect({ ...(await r.json('resume')), app: r.git('show', 'HEAD:app.txt'), calls: r.calls().length }).toMatchObject({
      state: 'done',
      app: 'ONE\ntwo\nthree\nfour',
      calls: 4,
    });
  });

  test('a switch of branch is left alone, and the run waits to be resumed on its own', async () => {
    const { r } = await heldRun('call');
    r.git('switch', '-qc', 'release');
    r.release('held');
    await until(() => r.log().includes('escalated'));
    expect(await r.json('resume')).toMatchObject({ code: 2, log: expect.stringContaining('git switch main') });
    expect({ branch: r.git('branch', '--show-current'), commits: r.subjects() }).toEqual({
      branch: 'release',
      commits: [],
    });
    r.git('switch', '-q', 'main');
    expect({ ...(await r.json('resume')), calls: r.calls().length }).toMatchObject({ state: 'done', calls: 4 });
  });

  test('the engine waits for a commit whose message is open in an editor', async () => {
    const { r, finish } = await heldRun('call', { files: { 'other.txt': '1\n' } });
    r.write({ 'other.txt': '2\n' });
    const editor = `${holdOnce('editor')}; echo "mine: slow" >`;
    const committing = execa('git', ['commit', '-q', 'other.txt'], {
      cwd: r.dir,
      env: { ...env, ...r.env, GIT_EDITOR: editor },
      extendEnv: false,
    });
    await r.reached('editor');
    const finishing = finish();
    await until(() => r.log().includes('waiting for a git command of yours'));
    r.release('editor');
    await committing;
    expect({ ...(await finishing), first: r.subjects()[0], dirt: r.dirt() }).toMatchObject({
      state: 'done',
      first: 'mine: slow',
      dirt: '',
    });
  });

  test.for(['call', 'check'])(
    'a file saved outside the workdir during a %s is left alone, staged or not',
    async (phase) => {
      const { files, script } = heldIn(phase);
      const r = repo({ 'pkg/a/PLAN.md': files['PLAN.md'], 'pkg/b/x': '1' });
      const running = r.run(script, '--workdir', 'pkg/a');
      await r.reached('held');
      r.write({ 'pkg/b/x': '2', 'pkg/b/y': '3' });
      r.git('add', 'pkg/b/y');
      r.release('held');
      expect({ ...(await running), dirt: r.dirt() }).toMatchObject({
        state: 'done',
        dirt: ' M pkg/b/x\nA  pkg/b/y',
        log: expect.stringMatching(/outside the workdir.*pkg\/b\/x/),
      });
    },
  );
});

describe.concurrent('between sittings', () => {
  test('of the files that a person adds, only those that the checks need are committed', async () => {
    const r = repo({ 'PLAN.md': plan(1).replace('test -f', 'test -f data -a -f') });
    await r.run('work', '--max-iterations', '1');
    r.write({ data: 'x', 'scratch.txt': 'mine' });
    expect({
      ...(await r.json('resume', '--max-iterations', '3')),
      dirt: r.dirt(),
      data: r.git('ls-files', 'data'),
      worktrees: r.git('worktree', 'list').split('\n').length,
    }).toMatchObject({
      state: 'done',
      dirt: '?? scratch.txt',
      data: 'data',
      worktrees: 1,
    });
  });

  test('parked work comes back with its bytes and mode', async () => {
    const r = repo({ 'PLAN.md': plan(1) });
    r.git('config', 'core.autocrlf', 'true');
    await r.run(
      `if [ $nth = 1 ]; then printf 'a\\nb\\r\\n' > half; chmod 600 half; else work; fi`,
      '--max-failures',
      '1',
    );
    expect(r.has('half')).toBe(false);
    expect({
      ...(await r.json('resume')),
      bytes: r.read('half'),
      mode: statSync(join(r.dir, 'half')).mode & 0o777,
      saved: (await r.json('saved')).saved,
    }).toMatchObject({
      state: 'done',
      bytes: 'a\nb\r\n',
      mode: 0o600,
      saved: [],
    });
  });

  test("a build asks when a person's commit conflicts with it, and lands once they have merged", async () => {
    const r = repo({
      'c.yml': 'components:\n  - { name: a, task: Build., validation: grep -q built app.txt }\n',
      'app.txt': 'old\n',
    });
    const building = r.json('compose', 'c.yml', '--agent-cmd', r.agent('hold held; echo built > app.txt'));
    await r.reached('held');
    const commit = commitAsPerson(r, { 'app.txt': 'mine\n' });
    r.release('held');
    const { state, reason } = await building;
    expect({ state, head: r.git('rev-parse', 'HEAD'), calls: r.calls().length }).toEqual({
      state: 'escalated',
      head: commit,
      calls: 2,
    });
    expect(() => r.git('merge', /git merge (\S+)`/.exec(reason)[1])).toThrow();
    r.write({ 'app.txt': 'mine\nbuilt\n' });
    r.git('commit', '-qam', 'merge');
    expect({ ...(await r.json('resume')), app: r.read('app.txt'), dirt: r.dirt() }).toMatchObject({
      state: 'done',
      app: 'mine\nbuilt\n',
      dirt: '',
    });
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
