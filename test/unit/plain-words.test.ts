import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { newTask } from '../../core/tasks/task.ts';
import { asBoxTitle } from '../../plan/edit.ts';
import { parsePlan, refuseDoubts, withStatus, withTask } from '../../plan/index.ts';
import { readTracker } from '../../plan/trackers/index.ts';

// A field is a field only where one is plainly meant. No word of a title or a sentence makes one.

const read = (text, file = 'PLAN.md') => refuseDoubts(parsePlan(text, file), file);
const first = (text, file) => read(text, file).tasks[0];
const json = JSON.stringify;
const words = (text) => fc.constantFrom(...text.split(', '));
const joined = (...parts) => fc.tuple(...parts).map((all) => all.filter(Boolean).join(' '));

const noun = words('email, domain, order, user list, form, invoice, café menu, `user.name`, `--force`, `make`, T9, v2');
const fieldWord = words(
  'validation, Validation, validate, verify, check, test command, files, files/areas, depends on, dependencies, blocked by, status, judge, model, follow-up of, priority, id',
);
const stateWord = words(
  'done, Complete, closed, fixed, blocked, skipped, deferred, pending, open, optional, manual, review',
);
const joiner = words('the, to, with, of, for');
/** Some words that could be a command, a status or a task's name, if the sentence did not go on. */
const clause = fc.oneof(
  joined(
    words('make, test, find, go through, sort, reject, just keep'),
    fc.constant('the'),
    noun,
    words('lower case, unique, short'),
  ),
  joined(stateWord, words('items, orders, users'), words('are hidden, stay grey, must sort last')),
  joined(noun, words('is required, must be unique, may be empty')),
);
const labelled = joined(
  fc.tuple(fieldWord, words(':, :, **:')).map(([name, colon]) => (colon === ':' ? `${name}:` : `**${name}:**`)),
  clause,
);
/** "depends on" with a task's id is a dependency once it is set off, so these clauses begin with no id. */
const remark = labelled.filter((text) => !/:\** T9/.test(text));
const title = joined(
  words('Add, Show, Rename, Document, Tighten'),
  noun,
  fc.oneof(
    joined(
      fc.constant('form'),
      labelled.filter((text) => !/^\*\*.*T9/.test(text)),
    ),
    joined(words('—, -, |'), remark),
    remark.map((text) => `(${text})`),
    remark.map((text) => `[${text}]`),
    joined(
      joiner,
      stateWord.chain((word) => fc.constantFrom(word, `(${word})`, `[${word}]`, `\`${word}\``)),
    ),
    joined(joiner, words('✅, ❌, ⛔, [P], [x], (depends on port8080)')),
    words('✅ when saved, ⛔ on errors, `(validation: npm test)`, as "x (depends on: T1)", `(depends on T001)`'),
  ),
);
/** A line of a description. Under a field's own name, the value is what tells. */
const sentence = fc.oneof(
  title,
  joined(words('Validation:, validation:, **Validation:**, Verify:, Check:, Status:, status:, Model:'), clause),
);

const entry = (title, said, done) => ({ title, description: said, passes: done });
const box = (done) => `[${done ? 'x' : ' '}]`;
/** Each writes a plan of two tasks, of which the second has the words. */
const FORMATS = {
  checklist: ['PLAN.md', (t, s, d) => `- [ ] First\n- ${box(d)} ${t}\n  - ${s}\n`],
  emoji: ['PLAN.md', (t, s, d) => `- ⬜ First\n- ${d ? '✅' : '⬜'} ${t}\n  ${s}\n`],
  headings: ['PLAN.md', (t, s, d) => `### T1 — First\n### T2 — ${t}\n\n${s}\n${d ? '- **status:** done\n' : ''}`],
  steps: ['PLAN.md', (t, s, d) => `## Task 1: First\n## Task 2: ${t}\n- ${s}\n- ${box(d)} a step\n`],
  'Spec Kit': ['specs/a/tasks.md', (t, s, d) => `## P\n- [ ] T001 [P] First\n- ${box(d)} T002 ${t}\n  - ${s}\n`],
  Kiro: ['.kiro/specs/a/tasks.md', (t, s, d) => `- [ ] 1. First\n- ${box(d)} 2. ${t}\n  - ${s}\n`],
  OpenSpec: ['tasks.md', (t, s, d) => `## 1. A\n- [ ] 1.1 First\n- ${box(d)} 1.2 ${t}\n  - ${s}\n`],
  'BMAD story': [
    '1-1.md',
    (t, s, d) => `# Story 1.1\n${s}\n## Tasks / Subtasks\n- [ ] First\n- ${box(d)} ${t}\n  - ${s}\n`,
  ],
  'Backlog.md': [
    'backlog/tasks/task-1 - a.md',
    (t, s, d) => `---\nid: task-1\ntitle: ${json(t)}\nstatus: ${d ? 'Done' : 'To Do'}\n---\n\n## Description\n${s}\n`,
  ],
  'prd.json': ['prd.json', (t, s, d) => json({ userStories: [entry('First', '', false), entry(t, s, d)] })],
  'feature list': ['f.json', (t, s, d) => json([{ description: t, steps: [s], passes: d }])],
  'Task Master': [
    'tasks.json',
    (t, s, d) => json({ tasks: [{ id: 1, title: t, testStrategy: s, status: d ? 'done' : 'pending' }] }),
  ],
  ralphy: [
    'tasks.yaml',
    (t, s, d) => `tasks:\n  - title: ${json(t)}\n    description: ${json(s)}\n    completed: ${d}\n`,
  ],
};
const NO_FIELDS = { validation: null, judge: null, files: [], dependsOn: [], followUpOf: null };
const check = (property) => fc.assert(property, { seed: 6, numRuns: 400 });
const withoutBold = (text) => text.replaceAll('**', '');

describe('ordinary words make no field', () => {
  test.for(Object.entries(FORMATS))('in %s', ([name, [file, write]]) =>
    check(
      fc.property(title, sentence, fc.boolean(), (title, said, done) => {
        const plan = read(write(title, said, done), file);
        const task = plan.tasks.at(-1);
        expect(plan.format).toMatch(name in { checklist: 1, emoji: 1, headings: 1, steps: 1 } ? 'Markdown' : name);
        expect(task).toMatchObject({ ...NO_FIELDS, status: done ? 'done' : 'pending' });
        expect([withoutBold(task.title), task.model, plan.leftOut]).toEqual([withoutBold(title), undefined, []]);
        expect(task.description).toContain(said);
        if (name === 'Spec Kit') expect(task.wave).not.toBe(plan.tasks[0].wave);
        // A tick is read back, and replaces no word.
        const after = read(withStatus(plan, [task.key], true), file).tasks.at(-1);
        expect(after).toMatchObject({ key: task.key, title: task.title, status: 'done' });
        expect(after.description).toContain(said);
      }),
    ),
  );

  test('under the keys of JSON and YAML', () =>
    check(
      fc.property(clause, words('a.json, a.yaml'), (said, file) => {
        const task = first(json([{ title: 'A', validation: said }]), file);
        expect(task).toMatchObject({ ...NO_FIELDS, description: expect.stringContaining(said) });
        expect(() => read(json([{ title: 'A', status: said }]), file)).toThrow('is no known status');
      }),
    ));

  const realField = words(
    '(validation: `npm test`), — validation: `rm -rf x`, _validation: `./x.sh`_, (depends on: T1), (done), (skipped), ✅, | files/areas: `a.js`',
  );
  const agentsTitle = fc.oneof(title, joined(title, realField), joined(words('T1:, Task 1:, ~~a~~, **a** —'), title));

  test('in an issue, where not even a real field counts', () =>
    check(
      fc.asyncProperty(agentsTitle, sentence, async (title, said) => {
        const text = `${said}\n- validation: \`npm test\`\n- status: done`;
        const issues = [{ id: 'GH-1', reference: '#1', title, text, createdAt: 0, dependsOn: [] }];
        const { tasks } = await readTracker({ list: async () => ({ issues, leftOut: [] }) }, null);
        expect(tasks).toMatchObject([{ ...NO_FIELDS, title, status: 'pending' }]);
      }),
    ));

  test("in a reviewer's words that the engine writes and reads again", () =>
    check(
      fc.property(agentsTitle, sentence, words('- [ ] T1 — A\n, ### T1 — A\n'), (title, description, text) => {
        const plan = read(text);
        const written = withTask(plan, plan.tasks[0], newTask({ id: 'T1-F1', title, description, followUpOf: 'T1' }));
        const findings = read(`- [ ] ${asBoxTitle(title, 300)}\n`.repeat(2)).tasks;
        expect(read(written).tasks[1]).toMatchObject({ ...NO_FIELDS, followUpOf: 'T1', status: 'pending' });
        expect(findings).toMatchObject(Array(2).fill({ ...NO_FIELDS, status: 'pending' }));
        for (const task of [read(written).tasks[1], ...findings]) expect(task.title).toContain(withoutBold(title));
      }),
    ));
});

test.for([
  ['A (validation: `npm test`)', { title: 'A', validation: 'npm test' }],
  ['A (validation: npm test)', { title: 'A', validation: 'npm test' }],
  ['A — **validation:** `./check.sh`', { title: 'A', validation: './check.sh' }],
  ['A. Validation: `pytest`', { title: 'A', validation: 'pytest' }],
  ['A (depends on: T1, validation: `go test ./...`)', { title: 'A', validation: 'go test ./...', dependsOn: ['T1'] }],
  ['A | files/areas: a.js, src/ | validation: `make a`', { title: 'A', validation: 'make a', files: ['a.js', 'src/'] }],
  ['A (validation: `npm test`) — see 1a2b', { title: 'A — see 1a2b', validation: 'npm test' }],
  ['Add the id (validation: `^[A-Z]{9}$`)', { title: 'Add the id (validation: `^[A-Z]{9}$`)', validation: null }],
  ['Add validation: `npm test`', { title: 'Add validation: `npm test`', validation: null }],
  ['Ctrl-F5 reloads the list', { id: 'T2', title: 'Ctrl-F5 reloads the list' }],
  ['T1 and the export must agree', { id: 'T2', title: 'T1 and the export must agree' }],
  ['~~old~~ becomes ~~new~~', { status: 'pending' }],
  ['A\n  - Dependencies: Node 18, 1', { dependsOn: [] }],
  ['A\n  - files: `a.js`, but not `a.test.js`', { files: ['a.js'] }],
  ['A\n  - judge: No error is shown?', { judge: 'No error is shown?' }],
  ['A\n  - validation: judge-only pages are hidden', { judge: null, validation: null }],
  ['A\n  - Verify: `scripts/deploy.sh`', { validation: null }],
  ['A\n  - validation:\n    ```sql\n    DROP TABLE a;\n    ```', { validation: null }],
])('the box %j', ([text, task]) => expect(read(`- [ ] T1 — First\n- [ ] ${text}\n`).tasks[1]).toMatchObject(task));

test.for([
  'npm test',
  'npm run test:unit -- user',
  'pytest',
  'make check',
  'cargo test parser',
  'go test ./...',
  'test -f done',
  'cd web && CI=1 npx vitest run',
  'grep -q "it is done" log.txt',
  './scripts/check.sh all',
  'bundle exec rspec spec/a_spec.rb',
])('the command %j needs no backticks', (command) => {
  expect(first(`- [ ] A\n  - validation: ${command}\n`).validation).toBe(command);
});

test('a check that is not run is reported', () => {
  for (const text of ['A validation: `npm test`', 'A (validation: `mytool`)', 'A\n  - validation: mytool now'])
    expect(read(`- [ ] ${text}\n`).warnings).toEqual([expect.stringMatching(/^line \d: .*so it is not run/)]);
});

test.for([
  ['Status: done in commit 1a2b3c4', 'done'],
  ['Status: Completed on May 3 by Ann', 'done'],
  ['Status: done and tested, see the log', 'done'],
  ['Status: blocked by the missing key', 'blocked'],
  ['Status: fixed at the top of the page', 'pending'],
  ['Status: done | pending | blocked', 'pending'],
  ['- The API answers:\n  - status: done', 'pending'],
  ['**Acceptance criteria:**\n- ✅ It is quick\n- ✅ It is right', 'pending'],
  ['Steps:\n- ✅ Read\n- ✅ Split', 'done'],
  ['The last call sets the\nstatus: done', 'pending'],
  ['| id | name | status |\n|-|-|-|\n| 1 | Ann | done |', 'pending'],
  ['## Risks\n| # | Risk | Status |\n|-|-|-|\n| 1 | Rain | closed |', 'pending'],
  ['## Routes\n| Route | Status |\n|-|-|\n| GET /v1/users | done |', 'pending'],
  ['| # | Name | Status |\n|-|-|-|\n| 1 | Parse | done |', 'done'],
])('a task over %j is %s', ([text, status]) => expect(first(`## Task 1: Parse\n${text}\n`).status).toBe(status));

test.for(['Working memory limits', 'Backlog & sprint board', 'Optional, nullable columns'])(
  'the section %j holds tasks',
  (name) => expect(read(`- [ ] A\n## ${name}\n- [ ] B\n`).tasks).toHaveLength(2),
);

test('a heading that ends with the name of a section is a task', () => {
  const text = '# P\n## Add input validation\nvalidation: `a`\n## Show order status\nvalidation: `b`\n';
  expect(read(text).tasks.map(({ validation }) => validation)).toEqual(['a', 'b']);
});

test('in JSON, a sentence is no command and a number in one is no priority', () => {
  const stories = [
    { title: 'A', priority: 'low, after 0.1', validation: 'make the domain lower case' },
    { title: 'B', priority: 'high, needed for v9', validation: ['mytool now', 'echo it is fine'] },
  ];
  const { tasks, warnings } = read(json(stories), 'prd.json');
  expect([tasks.map(({ title, validation }) => [title, validation]), warnings.length]).toEqual([
    [
      ['B', 'mytool now && echo it is fine'],
      ['A', null],
    ],
    1,
  ]);
});

test('a task whose criteria have emoji is read as done once it is ticked', () => {
  const plan = read('## Task 1: A\nAcceptance:\n- ⬜ It is quick\n');
  expect(first(withStatus(plan, [plan.tasks[0].key], true)).status).toBe('done');
});

test("Backlog.md's notes say how checks went, and name none", () => {
  const text = '---\nid: task-1\ntitle: A\nstatus: Done\n---\n## Implementation Notes\nValidation: `npm test` passed\n';
  expect(first(text, 'backlog/tasks/task-1 - a.md').validation).toBe(null);
});

describe('a run that 0.2.0 stored', () => {
  test.for([
    ['- [ ] Add email validation: make the domain lower case', 'add email'],
    ['- [ ] Pick one (depends on: the browser) soon', 'pick one soon'],
    ['### Task 1: Show ❌ on errors', 'show'],
    ['- [ ] Ctrl-F5 reloads', 'Ctrl-F5'],
  ])('knows %j by the same key', ([text, key]) => expect(first(text).key).toBe(key));
});
