import { expect, test } from 'vitest';
import { commit, git, read, useMachine, write } from '../support/clones.ts';

const machine = useMachine();

test('a clone moves to a later commit of the person, and publishes one of its own', async () => {
  const root = machine.repository('app', { 'a.txt': 'a\n', '.gitignore': 'cache\n' });
  const clone = await machine.clone(root);
  write(clone.workdir, { 'a.txt': 'edited', stray: '', cache: 'warm' });
  const later = commit(root, { 'b.txt': 'b\n' });
  await clone.moveTo(later);
  expect(git(clone.workdir, 'status', '--porcelain', '--branch')).toBe('## main');
  expect(['a.txt', 'b.txt', 'cache'].map((name) => read(clone.workdir, name))).toEqual(['a\n', 'b\n', 'warm']);
  await clone.publish(commit(clone.workdir, { 'c.txt': 'c\n' }), 'refs/ralph/run/candidate');
  expect(git(root, 'show', 'refs/ralph/run/candidate:c.txt')).toBe('c');
  expect(git(root, 'rev-parse', 'HEAD')).toBe(later);
});
