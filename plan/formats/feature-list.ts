import { basename, join } from 'node:path';
import { listed, readEntries } from '../data/entries.ts';
import { itemsOf, member, textOf } from '../data/tree.ts';
import { beside, type DataFormat } from './format.ts';

// The list of Anthropic's harness for long-running agents: each feature has a description, steps and `passes`.

export const featureList: DataFormat = {
  name: 'feature list',
  plansIn: (project) => ['feature_list.json', 'feature-list.json', 'features.json'].map((name) => join(project, name)),
  documentsOf: (plan) => beside(plan, 'app_spec.txt', 'app_spec.md'),

  read(data) {
    const isNamed = /^feature(s|[-_]list)\./i.test(basename(data.file));
    const isBare = itemsOf(data.root).some((entry) => isNamed || member(entry, 'steps'));
    const list = isBare ? data.root : member(data.root, 'features');
    const hasFeatures = itemsOf(list).some((entry) =>
      member(entry, 'steps', 'passes', 'passing', 'status', 'completed'),
    );
    if (!hasFeatures || member(data.root, 'userStories', 'stories', 'tasks')) return null;
    return readEntries(data, list, {
      format: featureList.name,
      status: { key: 'passes', done: true, open: false },
      example: '{"description": "…", "steps": ["…"], "passes": false}',
      describe: (entry) => [
        ...(member(entry, 'title', 'name') || textOf(entry, 'description').length > 1000
          ? [textOf(entry, 'description')]
          : []),
        ...listed('Steps that must work:', member(entry, 'steps')),
        ...listed('Acceptance criteria:', member(entry, 'acceptanceCriteria')),
      ],
    });
  },
};
