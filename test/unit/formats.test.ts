import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { USUAL_CONVENTION, wordingsOf } from '../../core/tasks/commit-message.ts';
import { PlanFile, parsePlan, withStatus } from '../../plan/index.ts';
import { splitPlan } from '../../project/builds/compose-file.ts';
import { requirePlan } from '../../project/settings/locate.ts';
import { FORMAT_NAMES, filesIn } from '../support/formats.ts';
import { writeFiles } from '../support/world.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-formats-')));
afterAll(() => rmSync(root, { recursive: true }));

function project(files) {
  const directory = mkdtempSync(join(root, 'project-'));
  writeFiles(directory, files);
  return directory;
}
const planOf = (files) => requirePlan(project(files), undefined);
const mapValues = (files, change) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, change(text)]));
const states = (plan) => plan.tasks.map(({ id, status, dependsOn }) => [id, status, ...dependsOn].join(' '));

const SAVED = {
  plainly: (text) => Buffer.from(text),
  'with CRLF and a BOM': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'as UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'without a last newline': (text) => Buffer.from(text.trimEnd()),
};

describe.for(FORMAT_NAMES)('%s', (format) => {
  test.for(Object.keys(SAVED))('saved %s, it is found, read and ticked in its own words', (way) => {
    const directory = project(mapValues(filesIn(format), SAVED[way]));
    const file = requirePlan(directory, undefined);
    const { tasks, ...plan } = file.read();
    expect(plan).toMatchObject({ format, warnings: [], doubts: [] });
    expect(
      tasks.map(({ title, status, validation }) => [
        /folder|model|total/.exec(title)[0],
        status === 'done',
        validation,
      ]),
    ).toEqual([
      ['folder', true, null],
      ['model', false, null],
      ['total', false, null],
    ]);
    const expectFiles = (state) => {
      for (const [path, bytes] of Object.entries(mapValues(filesIn(format, state), SAVED[way])))
        expect(readFileSync(join(directory, path)).toString('latin1')).toBe(bytes.toString('latin1'));
    };
    file.setDone([tasks[1].key], true);
    file.setDone([tasks[1].key], false);
    expectFiles('open');
    for (const { key } of tasks) file.setDone([key], true);
    expectFiles('done');

    const again = new PlanFile(file.path);
    again.setDone([tasks[2].key], false);
    expect(again.read().tasks.map(({ status }) => status)).toEqual(['done', 'done', 'pending']);
    expect(again.read().warnings).toEqual([]);
  });

  test('each folder above it names it too', () => {
    const directory = project(filesIn(format));
    const { path } = requirePlan(directory, undefined);
    for (let folder = dirname(path); folder !== root; folder = dirname(folder))
      expect(requirePlan(directory, folder).path).toBe(path);
  });
});

describe('finding a plan', () => {
  test("the engine's own places come first, and then the one plan that has open tasks", () => {
    const found = (files) => relative(root, planOf(files).path).replace(/^[^/]+\//, '');
    expect(found({ ...filesIn('Kiro'), 'PLAN.md': '- [x] A' })).toBe('PLAN.md');
    expect(found({ ...filesIn('Kiro', 'done'), ...filesIn('ralphy') })).toBe('tasks.yaml');
  });

  test('several are listed, and a file that only has such a name is none', () => {
    const files = {
      ...filesIn('Kiro'),
      ...filesIn('OpenSpec'),
      'tasks.yml': 'tasks:\n  - name: Install nginx\n',
      'features.json': '["dark"]',
    };
    expect(() => planOf(files)).toThrow(
      /2 plans.*\n\n {2}--plan .kiro\/specs\/cart\/tasks.md {2}\(Kiro, 1 of 3 done\)\n {2}--plan openspec/,
    );
  });
});

describe('what may be built at once', () => {
  const graph = (files) =>
    splitPlan(planOf(files), { gates: [], suite: 'true' }).components.map(
      ({ name, dependsOn }) => `${name}<${dependsOn}`,
    );

  test('Spec Kit: tasks marked [P] that follow each other and share no file', () => {
    const rows = ['T001 A', 'T002 [P] B in b.js', 'T003 [P] [US1] C in c.js', 'T004 [P] D in c.js', 'T005 E'];
    const text = `## Phase 1\n${rows.map((row) => `- [ ] ${row}\n`).join('')}## Phase 2\n- [ ] T006 [P] F\n`;
    expect(graph({ 'specs/a/tasks.md': text })).toEqual([
      'T001<',
      'T002<T001',
      'T003<T001',
      'T004<T002,T003',
      'T005<T004',
      'T006<T005',
    ]);
  });

  test('ralphy: the tasks of one group', () => {
    const text = `tasks:\n${[1, 1, 2, 0].map((group, index) => `- {title: t${index}, parallel_group: ${group}}\n`).join('')}`;
    expect(graph({ 'tasks.yaml': text })).toEqual(['T1<', 'T2<', 'T3<T1,T2', 'T4<T3']);
  });
});

describe('Task Master', () => {
  const task = (id, status, dependencies = [], more = {}) => ({ id, title: `t${id}`, status, dependencies, ...more });

  test('its priorities, statuses and dependencies hold', () => {
    const tasks = [
      task(1, 'review'),
      task(2, 'deferred'),
      task(3, 'pending', [2]),
      task(4, 'cancelled'),
      task(5, 'pending', ['1.2', 4], { priority: 'high' }),
    ];
    const plan = parsePlan(JSON.stringify({ tasks }), 'tasks.json');
    expect(states(plan)).toEqual(['5 pending 1', '1 blocked', '3 blocked']);
    expect(plan.leftOut.map(({ text }) => text)).toEqual(['t2', 't4']);
  });

  test('the tag in use is read, the others are reported, and none is guessed', () => {
    const tags = { one: { tasks: [task(1, 'pending')] }, two: { tasks: [task(7, 'pending')] } };
    const files = { '.taskmaster/tasks/tasks.json': JSON.stringify(tags) };
    const plan = planOf({ ...files, '.taskmaster/state.json': '{"currentTag": "two"}' }).read();
    expect([states(plan), plan.leftOut[0].text]).toEqual([['7 pending'], 'the tag one']);
    expect(() => planOf(files).read()).toThrow(/no tag "master", only one, two/);
  });
});

test('Backlog.md: a task comes after its subtasks, and waits for a draft but not for what is completed', () => {
  const task = (id, more) => `---\nid: task-${id}\ntitle: t\nstatus: To Do\nassignee: []\n${more}\n---\n`;
  const plan = planOf({
    'backlog/tasks/task-1 - a.md': task(1, 'dependencies: [task-009]'),
    'backlog/tasks/task-1.10 - b.md': task('1.10', 'parent_task_id: task-1'),
    'backlog/tasks/task-2 - c.md': task(2, 'dependencies: [draft-1]\npriority: high'),
    'backlog/tasks/task-3 - d.md': 'Only a note.',
    'backlog/completed/task-9 - e.md': task(9, ''),
    'backlog/drafts/draft-1 - f.md': '',
  }).read();
  expect(states(plan)).toEqual(['task-2 blocked', 'task-1 pending task-1.10', 'task-1.10 pending']);
  expect(plan.leftOut).toMatchObject([{ file: 'task-3 - d.md' }]);
});

test('BMAD: a story of version 4 gets the words of version 4, and one that is done may have no open task', () => {
  const story = (status, box) =>
    `# Story 2.1: A\n\n## Status\n\n${status}\n\n## Tasks / Subtasks\n\n- [${box}] Do it\n`;
  const plan = parsePlan(story('Approved', ' '), '2.1.story.md');
  expect(withStatus(plan, [plan.tasks[0].key], true)).toBe(story('Ready for Review', 'x'));
  expect(parsePlan(story('Done', ' '), '2.1.story.md').doubts).toMatchObject([{ line: 5 }]);
});

test.for([
  ['tasks.yaml', (n) => `${n ? '' : 'tasks:\n'}- title: t${n}\n`],
  ['tasks.md', (n) => `- [ ] T${String(n).padStart(4, '0')} t\n`],
  ['tasks.md', (n) => `- [ ] ${n}. t\n  - _Requirements: 1_\n`],
])('%s holds 2,000 tasks, and no more', ([file, row]) => {
  const text = (tasks) => Array.from({ length: tasks }, (_, n) => row(n)).join('');
  expect(parsePlan(text(2000), file).tasks).toHaveLength(2000);
  expect(() => parsePlan(text(2001), file)).toThrow(/more than 2000 tasks/);
});

test("every wording of an issue's commit closes that issue", () => {
  const facts = {
    id: 'GH-7',
    title: 'Add it',
    type: null,
    proposed: null,
    area: null,
    body: [],
    trailers: {},
    closes: '#7',
  };
  for (const message of [...wordingsOf(facts, USUAL_CONVENTION), ...wordingsOf(facts, USUAL_CONVENTION, '{title}')])
    expect(message).toMatch(/\n\nCloses #7($|\n)/);
});
