import { join } from 'node:path';
import { listed, readEntries } from '../data/entries.ts';
import { itemsOf, member, textOf, textsOf } from '../data/tree.ts';
import type { DataFormat } from './format.ts';

// ralphy's tasks have a title and `completed`. Those with the same `parallel_group` may be built at once.

export const ralphy: DataFormat = {
  name: 'ralphy',
  plansIn: (project) => ['tasks.yaml', 'tasks.yml'].map((name) => join(project, name)),

  read(data) {
    const list = member(data.root, 'tasks');
    const has = (...names: string[]): boolean => itemsOf(list).some((entry) => member(entry, ...names));
    if (!has('title') || has('passes') || (data.syntax === 'json' && !has('completed', 'parallel_group'))) return null;
    const waves = new Map<string, number>();
    return readEntries(data, list, {
      format: ralphy.name,
      status: { key: 'completed', done: true, open: false },
      example: '{"title": "…", "completed": false}',
      describe: (entry) => [
        ...textsOf(member(entry, 'description')),
        ...listed('Acceptance criteria:', member(entry, 'acceptanceCriteria', 'acceptance')),
      ],
      complete(task, entry) {
        const group = textOf(entry, 'parallel_group').replace(/^0$/, '') || `alone ${entry.offset}`;
        task.wave = waves.get(group) ?? waves.size;
        waves.set(group, task.wave);
      },
    });
  },
};
