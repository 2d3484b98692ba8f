import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../system/process/find.ts';
import { commit, git, read, sh, useMachine } from '../support/clones.ts';

const machine = useMachine();

test.skipIf(!findProgram('git-crypt'))('a clone reads git-crypt’s files, and commits a new one encrypted', async () => {
  const root = machine.repository();
  sh(root, 'git-crypt init');
  commit(root, { '.gitattributes': '*.key filter=git-crypt diff=git-crypt\n', 'old.key': 'old secret' });
  const clone = await machine.clone(root);
  expect(read(clone.workdir, 'old.key')).toBe('old secret');
  sh(clone.workdir, 'git-crypt lock');
  await clone.moveTo(clone.commit);
  expect(read(clone.workdir, 'old.key')).toBe('old secret');
  await clone.publish(commit(clone.workdir, { 'new.key': 'new secret' }), 'refs/ralph/run/line');
  expect(git(root, 'cat-file', 'blob', 'refs/ralph/run/line:new.key')).toMatch(/^\0GITCRYPT/);
  git(root, 'merge', '-q', '--ff-only', 'refs/ralph/run/line');
  expect(read(root, 'new.key')).toBe('new secret');
});

test.skipIf(!findProgram('git-lfs'))('a large file made in a clone lands from the person’s LFS store', async () => {
  const root = machine.repository();
  sh(root, 'git lfs install --local; git lfs track "*.bin"');
  commit(root, { 'old.bin': 'old', 'absent.bin': 'never downloaded' });
  sh(root, 'rm "$(grep -rl "never downloaded" .git/lfs/objects)"');
  const clone = await machine.clone(root);
  expect([read(clone.workdir, 'old.bin'), read(clone.workdir, 'absent.bin')]).toEqual([
    'old',
    expect.stringContaining('oid sha256:'),
  ]);
  await clone.publish(commit(clone.workdir, { 'new.bin': 'new' }), 'refs/ralph/run/line');
  sh(root, `rm -rf '${clone.slot}'; git merge -q --ff-only refs/ralph/run/line`);
  expect([read(join(root, 'new.bin')), git(root, 'show', 'HEAD:new.bin')]).toEqual([
    'new',
    expect.stringContaining('oid sha256:'),
  ]);
});
