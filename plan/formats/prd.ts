import type { Plan } from '../../core/tasks/plan.ts';
import { oneLine } from '../../core/text.ts';
import { listed, readEntries } from '../data/entries.ts';
import { type DataFile, itemsOf, member, type Node, textsOf } from '../data/tree.ts';

export const ANY_LIST = 'prd.json';

const listIn = (object: Node | undefined): Node | undefined => member(object, 'userStories', 'stories', 'tasks');

/** The tasks of all phases or epics, as one list. */
function listsInGroups(root: Node | undefined): Node | undefined {
  const groups = member(root, 'phases', 'epics', 'milestones', 'sprints');
  return groups && { ...groups, children: itemsOf(groups).flatMap((group) => itemsOf(listIn(group))) };
}

/** Reads the user stories of a `prd.json`, which is also how any other list of tasks in JSON or YAML is read. */
export function readPrd(data: DataFile): Plan {
  const { root } = data;
  return readEntries(data, root?.type === 'array' ? root : (listIn(root) ?? listsInGroups(root)), {
    format: ANY_LIST,
    status: { key: 'passes', done: true, open: false },
    example: '{"id": "US-1", "title": "…", "passes": false}',
    describe: (story) => [
      ...textsOf(member(story, 'description')),
      ...textsOf(member(story, 'details')),
      ...listed('Steps:', member(story, 'steps')),
      ...listed('Acceptance criteria:', member(story, 'acceptanceCriteria')),
      ...textsOf(member(story, 'notes')).map((note) => `Notes: ${oneLine(note, 4000)}`),
    ],
  });
}
