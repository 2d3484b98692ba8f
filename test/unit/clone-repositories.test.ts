import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { release } from '../../checkouts/pool.ts';
import { Repo } from '../../system/git/repo.ts';
import { commit, git, read, sh, useMachine, write } from '../support/clones.ts';

const machine = useMachine();

test('a clone has the person’s remotes and refs, and a push from it does not reach their repository', async () => {
  const root = machine.repository();
  sh(
    root,
    'git init -q --bare ../hub.git; git remote add origin ../hub.git; git tag -am v1 v1; git push -q origin main v1',
  );
  const clone = await machine.clone(root);
  expect(sh(clone.workdir, 'git describe; git rev-parse origin/main')).toBe(`v1\n${clone.commit}`);
  sh(clone.workdir, 'git push -q origin :v1; git tag -d v1; git branch mine; echo x > a.txt; git stash -q');
  expect([git(root, 'for-each-ref', '--format=%(refname:short)'), git(`${root}/../hub.git`, 'tag')]).toEqual([
    'main\norigin/main\nv1',
    '',
  ]);
  git(root, 'tag', 'v2');
  await release(clone.project, clone.holder);
  expect(git((await machine.clone(root)).workdir, 'tag')).toBe('v1\nv2');
});

test('a clone has the settings that apply in the person’s repository, as they are now', async () => {
  const root = machine.repository();
  write(machine.top, { 'home/work.inc': '[user]\nemail = at@work.example\n' });
  write(root, { '.git/local.inc': '[flag]\non\n', '.git/info/exclude': 'mine', '.git/info/attributes': '* mark\n' });
  const odd = ' a "b" \\ #c;\n\td ';
  git(root, 'config', '--global', 'http.extraHeader', 'A: b');
  git(root, 'config', '--global', `includeIf.gitdir:${root}/.path`, 'work.inc');
  git(root, 'config', 'include.path', 'local.inc');
  git(root, 'config', 'odd.A "b".c\\.key', odd);
  const clone = await machine.clone(root);
  git(root, 'config', 'user.signingKey', 'later');
  await clone.repair();
  const ask = (...args) => git(clone.workdir, 'config', ...args);
  expect([
    ask('user.email'),
    ask('--bool', 'flag.on'),
    ask('--get-all', 'http.extraHeader'),
    ask('user.signingKey'),
  ]).toEqual(['at@work.example', 'true', 'A: b', 'later']);
  expect(await clone.repo.git(['config', 'odd.A "b".c\\.key'])).toBe(odd);
  expect(sh(clone.workdir, 'git check-ignore mine; git check-attr mark a.txt')).toBe('mine\na.txt: mark: set');
});

/** Each makes the folder `own` beside the repository `up`, which has three commits. */
const KINDS = {
  'a linked worktree': 'git -C up worktree add -q ../own',
  'a worktree of a bare repository': 'git clone -q --bare up bare.git; git -C bare.git worktree add -q ../own',
  'a separate git folder': 'git clone -q --separate-git-dir own.git up own',
  'a submodule': 'git init -q top; git -C top submodule -q add "$PWD/up" own; ln -s top/own own',
  'a shallow clone': 'git clone -q --depth 1 "file://$PWD/up" own',
  'a partial clone': 'git clone -q --filter=blob:none "file://$PWD/up" own',
  'a clone without old trees': 'git clone -q --filter=tree:0 "file://$PWD/up" own',
  'a shallow, partial and sparse clone': 'git clone -q --depth 1 --sparse --filter=blob:none "file://$PWD/up" own',
  'a clone that borrows objects': 'git clone -q --shared up own',
  'on a detached HEAD': 'git clone -q up own; git -C own switch -q --detach; git -C own commit -q --allow-empty -m x',
  'SHA-256': 'git clone -q up own',
};

test.for(Object.entries(KINDS))('the person’s repository may be %s', async ([kind, script]) => {
  const format = kind === 'SHA-256' ? 'sha256' : 'sha1';
  const up = machine.repository('up', { 'a.txt': '1', 'far/f': '1' }, `--object-format=${format}`);
  commit(up, { 'a.txt': '2' });
  commit(up, { 'a.txt': '3' });
  sh(up, 'git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true');
  const root = sh(join(up, '..'), `${script}; cd own; pwd -P`);
  const clone = await machine.clone(root, { branch: kind.includes('detached') ? null : 'main' });
  const look = 'ls; cat a.txt; git status -s; git log --format=%H';
  expect(sh(clone.workdir, look)).toBe(sh(root, look));
  await clone.moveTo(commit(root, { 'b.txt': 'theirs' }));
  const made = commit(clone.workdir, { 'a.txt': 'ours' });
  await clone.publish(made, 'refs/ralph/run/line');
  git(root, 'merge', '-q', '--ff-only', 'refs/ralph/run/line');
  git(root, 'fsck', '--connectivity-only');
  expect([read(root, 'a.txt'), read(clone.workdir, 'b.txt')]).toEqual(['ours', 'theirs']);
  if (kind === 'a partial clone') expect(git(clone.workdir, 'show', 'HEAD~4:a.txt')).toBe('1');
});

test('a folder without git keeps its warm clone from run to run, and commits there have an author', async () => {
  const root = join(machine.top, 'plain');
  write(machine.top, { 'home/.gitconfig': '', 'plain/.gitignore': 'cache\n' });
  const shadow = async (name) => {
    const gitDir = join(machine.top, name);
    git(machine.top, 'init', '-q', '--bare', '--template=', gitDir);
    sh(gitDir, 'git config core.bare false; git config core.hooksPath /dev/null');
    const repo = new Repo({ root, gitDir, commonDir: gitDir, hooksDir: join(gitDir, 'hooks'), kind: 'shadow' });
    write(root, { 'a.txt': name });
    await repo.git(['add', '-A']);
    await repo.git(['commit', '-m', name]);
    return machine.clone(root, { repo, branch: null }, { run: name, purpose: 'work' });
  };
  const first = await shadow('first');
  write(first.workdir, { cache: 'warm' });
  await release(first.project, first.holder);
  const second = await shadow('second');
  await second.publish(commit(second.workdir, { b: '' }), 'refs/ralph/second/line');
  expect([read(second.workdir, 'cache'), read(second.workdir, 'a.txt')]).toEqual(['warm', 'second']);
  expect(await second.project.repo.git(['log', '-1', '--format=%an', 'refs/ralph/second/line'])).toBe('durable-ralph');
  expect(readdirSync(root)).toEqual(['.gitignore', 'a.txt']);
});

test('the workdir may be a subfolder, also one that no commit has', async () => {
  const root = machine.repository();
  mkdirSync(join(root, 'packages/new'), { recursive: true });
  const clone = await machine.clone(root, { workdir: join(root, 'packages/new') });
  expect(git(clone.workdir, 'rev-parse', '--show-prefix')).toBe('packages/new/');
});

describe('submodules', () => {
  function withSubmodules() {
    machine.repository('inner', { 'i.txt': 'i' });
    const lib = machine.repository('lib', { 'l.txt': 'l', '.gitignore': 'cache\n' });
    sh(lib, 'git submodule -q add ../inner inner; git commit -qm inner');
    const root = machine.repository();
    sh(root, 'git submodule -q add --name named ../lib deps/lib; git submodule -q update --init --recursive');
    commit(root);
    return root;
  }

  test('one at an unpushed commit is checked out, and is reset with the rest', async () => {
    const root = withSubmodules();
    commit(join(root, 'deps/lib'), { 'l.txt': 'unpushed' });
    commit(root);
    const clone = await machine.clone(root);
    sh(clone.workdir, 'cd deps/lib; touch cache stray; git config user.name X; echo x | tee l.txt inner/i.txt');
    await clone.repair();
    expect(git(join(clone.workdir, 'deps/lib'), 'config', 'user.name')).toBe('Person');
    await clone.moveTo(clone.commit);
    expect(['l.txt', 'inner/i.txt', 'cache'].map((path) => read(clone.workdir, 'deps/lib', path))).toEqual([
      'unpushed',
      'i',
      '',
    ]);
    const look = 'git status -s; git submodule status --recursive | cut -c1-41';
    expect(sh(clone.workdir, look)).toBe(sh(root, look));
  });

  test('commits made in them reach the person’s, and so another clone', async () => {
    const root = withSubmodules();
    const clone = await machine.clone(root);
    const inner = commit(join(clone.workdir, 'deps/lib/inner'), { 'i.txt': 'made' });
    commit(join(clone.workdir, 'deps/lib'));
    const made = commit(clone.workdir);
    await clone.publish(made, 'refs/ralph/run/line');
    expect(git(join(root, 'deps/lib/inner'), 'for-each-ref', '--format=%(objectname)', 'refs/ralph')).toBe(inner);
    const trial = await machine.clone(root, {}, { run: 'run', purpose: 'trial' });
    await trial.moveTo(made);
    expect([read(trial.workdir, 'deps/lib/inner/i.txt'), git(root, 'status', '-s')]).toEqual(['made', '']);
  });

  test('one that the person left empty stays empty, and a commit made in it is refused by name', async () => {
    const root = withSubmodules();
    git(root, 'submodule', '-q', 'deinit', '--all', '-f');
    git(root, 'remote', 'add', 'origin', root);
    const clone = await machine.clone(root);
    expect(readdirSync(join(clone.workdir, 'deps/lib'))).toEqual([]);
    git(clone.workdir, 'submodule', '-q', 'update', '--init');
    commit(join(clone.workdir, 'deps/lib'), { new: '' });
    await expect(clone.publish(commit(clone.workdir), 'refs/ralph/run/line')).rejects.toThrow('submodule deps/lib,');
    expect(git(root, 'for-each-ref', 'refs/ralph')).toBe('');
  });

  test('one that the work adds is fetched from its URL, and goes with the commit', async () => {
    const lib = machine.repository('lib', { 'l.txt': 'l' });
    const root = machine.repository();
    const clone = await machine.clone(root);
    const base = clone.commit;
    git(clone.workdir, 'submodule', '-q', 'add', lib, 'lib');
    const made = commit(clone.workdir);
    await clone.publish(made, 'refs/ralph/run/line');
    const trial = await machine.clone(root, {}, { run: 'run', purpose: 'trial' });
    for (const one of [clone, trial]) {
      await one.moveTo(made);
      expect(read(one.workdir, 'lib/l.txt')).toBe('l');
      await one.moveTo(base);
      expect(existsSync(join(one.workdir, 'lib'))).toBe(false);
    }
  });

  test('a commit that the person has not fetched comes from the remote, and a lost one is named', async () => {
    const root = withSubmodules();
    const pointAt = (sha) =>
      sh(root, `git update-index --cacheinfo 160000,${sha},deps/lib; git commit -qm move; git rev-parse HEAD`);
    pointAt(commit(join(root, '../lib'), { 'l.txt': 'newer' }));
    const clone = await machine.clone(root);
    expect(read(clone.workdir, 'deps/lib/l.txt')).toBe('newer');
    await expect(clone.moveTo(pointAt('1'.repeat(40)))).rejects.toThrow('The submodule deps/lib should be at 1111');
  });
});
