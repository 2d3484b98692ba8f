import { expect, test } from 'vitest';
import { newTask } from '../../core/tasks/task.ts';
import { blankSnapshot } from '../../store/snapshot.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { candidateFrom } from '../../worker/migration/candidates.ts';
import { rereadTasks } from '../../worker/migration/tasks.ts';
import { world } from '../support/world.ts';

const { repo: repository } = world();
const lines = (first, last) => `${first}\n2\n3\n4\n${last}\n`;

test.for([
  ['another line, the commit has only the agent’s part', lines('mine', 'agent'), lines(1, 'agent')],
  ['the same line, the commit lacks that file', lines('mine and agent', 5), lines(1, 5)],
])('where an agent has changed a person’s uncommitted file on %s', async ([, left, committed]) => {
  const r = repository({ shared: lines(1, 5) });
  const entryOf = (text) => {
    r.write({ shared: text });
    return `100644 ${r.git('hash-object', '-w', 'shared')}`;
  };
  const changes = [
    { path: 'own', before: null, after: entryOf('new') },
    { path: 'shared', before: entryOf(lines('mine', 5)), after: entryOf(left) },
  ];
  await candidateFrom({ repo: new Repo(await findRepo(r.dir)) }, r.git('rev-parse', 'HEAD'), changes, 'refs/kept');
  expect([r.git('show', 'refs/kept:own'), r.git('show', 'refs/kept:shared')]).toEqual(['new', committed.trimEnd()]);
});

test('a stored follow-up stays with a task that is now known by its own number', () => {
  const r = repository({ 'tasks.md': '## 1. Cart\n- [x] 1.1 Add it\n- [ ] 1.2 Sum it\n' });
  const snapshot = blankSnapshot('', [newTask({ id: 'T2-F1', title: 'More', followUpOf: 'T2' })]);
  rereadTasks({ job: {}, files: { plan: `${r.dir}/tasks.md`, reviews: null } }, snapshot, null);
  expect(snapshot.added).toMatchObject([{ id: '1.2-F1', key: 'T2-F1', followUpOf: '1.2' }]);
});
