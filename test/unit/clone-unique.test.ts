import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { equip } from '../../checkouts/environment/index.ts';
import { uniqueIn } from '../../checkouts/environment/unique.ts';
import { commit, git, sh, useMachine, write } from '../support/clones.ts';

const machine = useMachine();

async function equipped() {
  machine.repository('lib', { 'l.txt': 'l' });
  const root = machine.repository('app', {
    'a.txt': 'a',
    'b.txt': 'b',
    '.gitignore': '*.db\n.env\ndist\nnode_modules\n',
  });
  write(machine.top, { 'data/rows': 'rows', 'data/more': 'more' });
  sh(root, 'git submodule -q add ../lib lib; ln -s ../../data data');
  commit(root);
  write(root, { '.env': `DIR=${root}/x`, 'old.db': 'old', 'node_modules/x/index.js': '' });
  const clone = await machine.clone(root);
  await equip(clone, () => expect.unreachable());
  return clone;
}

test('copies, caches, build output and touched files are nothing to keep', async () => {
  const clone = await equipped();
  write(clone.workdir, { 'a.txt': 'a', 'dist/app.js': '', 'node_modules/y/index.js': '', '__pycache__/a.pyc': '' });
  commit(clone.project.workdir, { 'a.txt': 'moved on' });
  expect(await uniqueIn(clone, clone.commit)).toEqual({ files: [], commits: [] });
});

test('edits, new files, changed copies, commits and stashes are, also in a submodule', async () => {
  const clone = await equipped();
  const { workdir } = clone;
  sh(workdir, 'echo one > b.txt; git stash -q; echo two > b.txt; git stash -q');
  const made = [commit(workdir, { committed: 'x' }), commit(join(workdir, 'lib'), { 'l.txt': 'changed' })];
  const edits = ['.data/results.db', 'a.txt', 'app/main', 'data/rows', 'lib/new', 'new.db', 'old.db'];
  write(workdir, Object.fromEntries(edits.map((path) => [path, 'edit'])));
  const { files, commits } = await uniqueIn(clone, clone.commit);
  expect(files.sort()).toEqual([...edits, 'committed', 'lib/l.txt'].sort());
  expect(commits.map(({ sha }) => sha).sort()).toEqual(
    [...made, ...git(workdir, 'stash', 'list', '--format=%H').split('\n')].sort(),
  );
});

test('once the person’s repository is gone, all of the project is', async () => {
  const clone = await machine.clone(machine.repository());
  rmSync(clone.project.workdir, { recursive: true });
  expect((await uniqueIn(clone, clone.commit)).files).toEqual(['a.txt']);
});
