import { existsSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { lease, release } from '../../checkouts/pool.ts';
import { commit, git, read, sh, useMachine, write } from '../support/clones.ts';

const machine = useMachine();
const status = (clone) => git(clone.repo.info.root, 'status', '--porcelain', '--branch', '--untracked-files=all');

test('a clone moves to a later commit of the person, and publishes one of its own', async () => {
  const root = machine.repository('app', { 'a.txt': 'a\n', '.gitignore': 'cache\n' });
  const clone = await machine.clone(root);
  write(clone.workdir, { 'a.txt': 'edited', stray: '', cache: 'warm' });
  const later = commit(root, { 'b.txt': 'b\n' });
  await clone.moveTo(later);
  expect(status(clone)).toBe('## main');
  expect(['a.txt', 'b.txt', 'cache'].map((name) => read(clone.workdir, name))).toEqual(['a\n', 'b\n', 'warm']);
  await clone.publish(commit(clone.workdir, { 'c.txt': 'c\n' }), 'refs/ralph/run/candidate');
  expect(git(root, 'show', 'refs/ralph/run/candidate:c.txt')).toBe('c');
  await clone.publish(later, 'refs/ralph/run/candidate');
  expect(git(root, 'rev-parse', 'HEAD', 'refs/ralph/run/candidate')).toBe(`${later}\n${later}`);
});

describe('moveTo undoes', () => {
  const conflict =
    'git switch -qc x; echo x > a.txt; git commit -qam x; git switch -q main; echo y > a.txt; git commit -qam y';
  test.for(
    Object.entries({
      'a merge': `${conflict}; git merge x || true`,
      'a rebase': `${conflict}; git rebase x || true`,
      'a bisection': 'git bisect start',
      'a stash, a tag and a replaced object':
        'echo x > a.txt; git stash -q; git tag t; git replace HEAD:a.txt $(echo z | git hash-object -w --stdin)',
      'index flags':
        'git update-index --skip-worktree a.txt; git update-index --assume-unchanged src/b.txt; echo x | tee a.txt src/b.txt',
      'a sparse checkout': 'git sparse-checkout set other',
      'a split index': 'git update-index --split-index',
      'a damaged index and HEAD': 'echo x | tee .git/index .git/HEAD .git/config a.txt',
      locks: 'touch .git/index.lock .git/HEAD.lock .git/config.lock .git/refs/heads/main.lock',
      'a filter and an exclusion':
        'git config filter.f.smudge "touch $HOME/ran"; echo "* filter=f" > .git/info/attributes; rm a.txt; echo hid >> .git/info/exclude; touch hid',
      hooks: `for h in post-checkout post-index-change reference-transaction; do printf '#!/bin/sh\ntouch ~/ran' > .git/hooks/$h; chmod +x .git/hooks/$h; done; rm a.txt`,
      'nested repositories': 'git init -q new; git init -q src',
      'an ignore file that hides others': 'mkdir d; echo hid > d/.gitignore; touch d/hid',
      'a deleted git folder': 'rm -rf .git; echo x > a.txt; touch new',
      'a git folder that is a link to the person’s': 'rm -rf .git; ln -s "$ORIGIN/.git" .git',
      'a folder that is a link to the person’s': 'rm -rf src; ln -s "$ORIGIN/src" src',
      'an edit that keeps size and time': 'cp -p a.txt ~/old; echo x > a.txt; touch -r ~/old a.txt',
      'a worktree': 'git worktree add -q wt -b other',
      'folders that cannot be written': 'mkdir -p ro/deep; touch ro/deep/f; echo x > src/b.txt; chmod -R a-w ro src',
    }),
  )('%s', async ([, script]) => {
    const root = machine.repository('app', { 'a.txt': 'a\n', 'src/b.txt': 'b\n' });
    const clone = await machine.clone(root);
    const look = (folder) =>
      sh(
        folder,
        `git status --branch --porcelain=2 --ignored; git for-each-ref; git ls-files -v; git worktree list | wc -l; git config --local --list
        find . -path ./.git -prune -o -print | sort; cat a.txt src/b.txt; ls .git .git/hooks .git/info`,
      );
    const before = [look(clone.workdir), look(root)];
    sh(clone.workdir, `ORIGIN='${root}'; ${script}`);
    await clone.moveTo(clone.commit);
    expect([look(clone.workdir), look(root)]).toEqual(before);
    expect(existsSync(join(machine.top, 'home/ran'))).toBe(false);
  });
});

test('repair undoes settings and locks, and leaves HEAD, the index and the files', async () => {
  const clone = await machine.clone(machine.repository());
  const made = commit(clone.workdir, { b: '' });
  sh(clone.workdir, 'touch c d; git add c; echo d >> .git/info/exclude; git config user.name X; touch .git/index.lock');
  await clone.repair();
  expect(sh(clone.workdir, 'git rev-parse HEAD; git config user.name; git status -s; git add d')).toBe(
    `${made}\nPerson\nA  c\n?? d`,
  );
});

test('a clone whose parent folder became a link is not written through', async () => {
  const root = machine.repository();
  const clone = await machine.clone(root);
  write(root, { mine: 'mine' });
  const parent = join(clone.workdir, '..');
  rmSync(parent, { recursive: true });
  symlinkSync(join(root, '..'), parent);
  await expect(clone.moveTo(clone.commit)).rejects.toThrow('leads out of the pool');
  expect((await machine.clone(root)).slot).not.toBe(clone.slot);
  expect(read(root, 'mine')).toBe('mine');
});

describe.for(['whole', 'sparse'])('in a %s checkout', (kind) => {
  const repository = (files) => {
    const root = machine.repository('app', { 'far/f': '', ...files });
    if (kind === 'sparse') git(root, 'sparse-checkout', 'set', 'scenarios', 'data');
    return root;
  };

  test('excluded paths are left alone, whatever the commit has there, until the next holder', async () => {
    const root = repository({ 'PLAN.md': 'old', 'gone.md': 'old' });
    const clone = await machine.clone(root);
    const own = { 'PLAN.md': 'own', 'gone.md': 'own', 'added.md': 'own', 'new/[a] b*': 'own' };
    write(clone.workdir, { ...own, 'new/stray': '' });
    clone.exclude(Object.keys(own));
    rmSync(join(root, 'gone.md'));
    const later = commit(root, { 'PLAN.md': 'new', 'added.md': 'new' });
    await clone.moveTo(later);
    await clone.moveTo(later);
    for (const path of Object.keys(own)) expect(read(clone.workdir, path), path).toBe('own');
    expect([status(clone), read(clone.workdir, 'new/stray')]).toEqual(['## main', null]);
    expect(git(clone.workdir, 'write-tree')).toBe(git(root, 'rev-parse', 'HEAD^{tree}'));

    await release(clone.project, clone.holder);
    const next = await machine.clone(root, {}, { run: 'next', purpose: 'work' });
    expect([next.slot, next.excluded]).toEqual([clone.slot, []]);
    expect(Object.keys(own).map((path) => read(next.workdir, path))).toEqual(['new', null, 'new', null]);
    expect(existsSync(join(next.workdir, 'far'))).toBe(kind === 'whole');
  });

  test('the holdouts are absent without showing as deleted', async () => {
    const root = repository({ 'scenarios/one.yml': '1' });
    const warm = await machine.clone(root);
    await release(warm.project, warm.holder);
    const clone = await machine.clone(root, { holdouts: join(root, 'scenarios') });
    const isHidden = () => [existsSync(join(clone.workdir, 'scenarios')), status(clone), clone.excluded];
    expect(isHidden()).toEqual([false, '## main', ['scenarios']]);
    await clone.moveTo(commit(root, { 'scenarios/one.yml': 'changed', 'scenarios/two.yml': '2' }));
    expect(isHidden()).toEqual([false, '## main', ['scenarios']]);
    commit(clone.workdir, { b: '' });
    expect(git(clone.workdir, 'show', '--format=', '--name-status')).toBe('A\tb');
  });

  test('a committed link that leads out does not reach the person’s data', async () => {
    const root = repository({ 'a.txt': 'a' });
    write(machine.top, { 'one/db': 'one', 'two/db': 'two' });
    sh(root, `ln -s '${machine.top}/one' data; ln -s '${root}/a.txt' absolute; ln -s a.txt inner`);
    commit(root);
    const clone = await machine.clone(root);
    write(clone.workdir, { 'data/db': 'changed', absolute: 'changed' });
    await clone.moveTo(commit(root, { b: '' }));
    expect([read(machine.top, 'one/db'), read(root, 'a.txt')]).toEqual(['one', 'a']);
    expect([status(clone), clone.excluded.sort(), readlinkSync(join(clone.workdir, 'inner'))]).toEqual([
      '## main',
      ['absolute', 'data'],
      'a.txt',
    ]);
    sh(root, `rm data; ln -s '${machine.top}/two' data`);
    await clone.moveTo(commit(root));
    expect([read(clone.workdir, 'data/db'), status(clone)]).toEqual(['two', '## main']);
    sh(root, 'git rm -q data');
    await clone.moveTo(commit(root));
    expect([existsSync(join(clone.workdir, 'data')), readdirSync(join(machine.top, 'two'))]).toEqual([false, ['db']]);
  });
});

test('more paths can be excluded than a command line holds', async () => {
  const clone = await machine.clone(machine.repository());
  const paths = Array.from({ length: 12_000 }, (_, n) => `${'long'.repeat(50)}${n}.o`);
  write(clone.workdir, { [paths.at(-1)]: 'kept' });
  clone.exclude(paths);
  await clone.moveTo(clone.commit);
  expect(read(clone.workdir, paths.at(-1))).toBe('kept');
});

test('a clone survives the person’s gc, and drops its own objects for the next holder', async () => {
  const root = machine.repository();
  const clone = await machine.clone(root);
  const first = clone.commit;
  sh(root, 'git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now');
  await clone.moveTo(first);
  git(clone.workdir, 'fsck', '--full');
  await release(clone.project, clone.holder);
  const next = await lease(clone.project, { run: 'next', purpose: 'work' });
  expect([next.commit, await next.repo.resolve(first)]).toEqual([null, null]);
  await next.moveTo(git(root, 'rev-parse', 'HEAD'));
  git(next.workdir, 'fsck', '--full');
});

test('a confined clone shares no object file with the person', async () => {
  const root = machine.repository();
  const clone = await machine.clone(root, { options: { sandbox: true } });
  expect(statSync(join(root, '.git/objects', clone.commit.replace(/^../, '$&/'))).nlink).toBe(1);
});
