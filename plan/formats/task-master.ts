import { dirname, join } from 'node:path';
import { reaches } from '../../core/tasks/graph.ts';
import { type PlanTask, placeIn } from '../../core/tasks/plan.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { readText } from '../../system/disk/files.ts';
import { parseJsonObject } from '../../system/disk/json.ts';
import { dependenciesIn, readEntries } from '../data/entries.ts';
import { statusOf } from '../data/status.ts';
import { type DataFile, entriesOf, itemsOf, member, type Node, textOf } from '../data/tree.ts';
import { beside, type DataFormat } from './format.ts';

// Task Master keeps one list, or one list for each tag. Subtasks are steps, and `testStrategy` is prose.

const STATUS = { key: 'status', done: 'done', open: 'pending' };
const stateFileOf = (plan: string): string => join(dirname(dirname(plan)), 'state.json');

export const taskMaster: DataFormat = {
  name: 'Task Master',
  plansIn: (project) => ['.taskmaster/tasks/tasks.json', 'tasks/tasks.json'].map((path) => join(project, path)),
  documentsOf: (plan) => beside(plan, '../docs/prd.md', '../docs/prd.txt', '../scripts/prd.txt'),
  settingsOf: (plan) => (plan.includes('.taskmaster/') ? [stateFileOf(plan)] : []),

  read(data) {
    const tags = new Map(entriesOf(data.root).filter(([, value]) => member(value, 'tasks')?.type === 'array'));
    const flat = member(data.root, 'tasks');
    const isOwn = (list: Node | undefined): boolean =>
      itemsOf(list).some(
        (one) => member(one, 'status') && member(one, 'details', 'testStrategy', 'subtasks', 'dependencies'),
      );
    const isTagged = !flat && [...tags.values()].some((value) => isOwn(member(value, 'tasks')));
    if (!isTagged && (!isOwn(flat) || itemsOf(flat).some((one) => member(one, 'passes')))) return null;
    const tag = isTagged ? currentTag(data, [...tags.keys()]) : null;
    const list = tag === null ? flat : member(tags.get(tag), 'tasks');
    const waitsFor = new Map(itemsOf(list).map((entry) => [textOf(entry, 'id'), dependenciesIn(entry)]));
    const why = `the tag in use is ${tag}. Choose another with \`task-master tags use\``;
    const leftOut = [...(isTagged ? tags : [])]
      .filter(
        ([name, value]) =>
          name !== tag && itemsOf(member(value, 'tasks')).some((one) => textOf(one, 'status') !== 'done'),
      )
      .map(([name, value]) => ({ line: data.lineAt(value.offset), text: `the tag ${oneLine(name, 80)}`, why }));
    return readEntries(data, list, {
      leftOut,
      format: taskMaster.name,
      status: STATUS,
      example: '{"id": 1, "title": "…", "status": "pending"}',
      unranked: 2,
      describe: (entry) => [...proseOf(entry), ...stepsOf(entry)],
      complete(task, entry, plan) {
        const isOfStep = (id: string): boolean => !waitsFor.has(id) && id.includes('.');
        const named = [...task.dependsOn, ...itemsOf(member(entry, 'subtasks')).flatMap(dependenciesIn)];
        task.dependsOn = task.dependsOn.filter((id) => !isOfStep(id) && id !== task.id);
        // "3.2" is a subtask of task 3. Subtasks can take turns in a way that whole tasks cannot.
        for (const id of new Set(named.filter(isOfStep).map((step) => step.replace(/\.\d+$/, '')))) {
          if (!reaches(waitsFor, id, task.id)) {
            task.dependsOn.push(id);
            waitsFor.get(task.id)?.push(id);
          } else if (id !== task.id && task.status !== 'done')
            plan.warnings.push(
              `${placeIn(task)}: ${task.id} needs a subtask of ${id}, which waits for ${task.id}. Tasks are built whole, so ${task.id} comes first.`,
            );
        }
        tickStepsWith(task, data, entry);
      },
    });
  },
};

function currentTag(data: DataFile, tags: string[]): string {
  const chosen: unknown = parseJsonObject(readText(stateFileOf(data.file)))?.currentTag;
  const tag = typeof chosen === 'string' ? chosen : tags.length === 1 ? (tags[0] ?? '') : 'master';
  if (tags.includes(tag)) return tag;
  data.fail(
    0,
    `there is no tag "${oneLine(tag, 80)}", only ${listSome(tags)}. Choose one with \`task-master tags use\`.`,
  );
}

function proseOf(entry: Node): string[] {
  const parts = [
    ['', 'description'],
    ['Details: ', 'details'],
    ['How to test it: ', 'testStrategy'],
  ] as const;
  return parts.flatMap(([lead, key]) => (textOf(entry, key) ? [`${lead}${textOf(entry, key)}\n`] : []));
}

function stepsOf(entry: Node): string[] {
  return itemsOf(member(entry, 'subtasks'))
    .filter((step) => !/^(cancelled|deferred)$/i.test(textOf(step, 'status')))
    .flatMap((step) => [
      `- [${textOf(step, 'status') === 'done' ? 'x' : ' '}] ${textOf(step, 'title') || step.value}`,
      ...proseOf(step).map((text) => text.trimEnd().replace(/^/gm, '  ')),
    ]);
}

/** Task Master marks the subtasks of a finished task as done too. */
function tickStepsWith(task: PlanTask, data: DataFile, entry: Node): void {
  if (task.status === 'done') return;
  for (const step of itemsOf(member(entry, 'subtasks')).filter((one) => member(one, 'status'))) {
    const { status, sites } = statusOf(data, step, STATUS);
    if (status !== 'done' && status !== 'dropped') task.sites.push(...sites);
  }
}
