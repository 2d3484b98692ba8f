import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { unlessRefused } from '../../core/errors.ts';
import { newTask } from '../../core/tasks/task.ts';
import { contextOf } from '../../plan/context.ts';
import { explain } from '../../plan/explain.ts';
import { parsePlan, withStatus, withTask } from '../../plan/index.ts';
import { intentOf } from '../../plan/intent.ts';
import { readMarkdown } from '../../plan/markdown/index.ts';

const KIRO = '.kiro/specs/a/tasks.md';
const read = (text, file = 'PLAN.md') => parsePlan(text, file);
const brief = (text, file) => read(text, file).tasks.map(({ id, title, status }) => `${id}|${title}|${status}`);
/** All that the prompt of a task has of its plan. */
const told = (plan, { key, title, description }) =>
  [intentOf(plan).preamble, contextOf(plan, key), title, description].join('\n');

const ROWS = [
  ...[
    '# Plan wN',
    '## Phase N: wN',
    '### N.1 Add wN',
    '### Task N: wN',
    '## Notes on wN',
    '## Future work',
    '## Steps',
  ],
  ...['## Working Memory', '## Success criteria', '## Tasks / Subtasks', '---', '', '', '<!-- wN -->'],
  ...['- [ ] wN', '- [x] wN', '  - [ ] wN', '- [ ] N. wN', '- [ ] T00N wN', '- [ ] ~~wN~~', '- ✅ wN', 'N. wN', '- wN'],
  ...['Prose wN.', '  indented wN', '**Lead wN:**', '| wN | a |', '> wN', '```\nwN\n```', '  _Requirements: wN_'],
];
const anyPlan = fc
  .tuple(
    fc.array(fc.constantFrom(...ROWS), { minLength: 2, maxLength: 16 }),
    fc.constantFrom('PLAN.md', 'PLAN.md', 'specs/a/tasks.md', KIRO),
  )
  .map(([rows, file]) => ({ text: rows.map((row, index) => row.replace(/N(?!o)/g, index + 1)).join('\n'), file }));

test('every line of any plan is in a prompt, or is listed as left out', () => {
  const uses = new Set();
  fc.assert(
    fc.property(anyPlan, ({ text, file }) => {
      const plan = unlessRefused(() => read(text, file));
      if (!plan) return;
      const prompts = plan.tasks.map((task) => [task.id, told(plan, task)]);
      for (const { line, text: said, use, tasks } of explain(plan)) {
        expect(use === null, said).toBe(said === '');
        const [word] = /w\d+/.exec(said) ?? [];
        if (!word) continue;
        uses.add(use);
        const carrying = prompts.filter(([, prompt]) => new RegExp(`${word}(?!\\d)`).test(prompt)).map(([id]) => id);
        if (use === 'comment') expect(said).toMatch(/^<!--/);
        else if (use === 'memory') expect(text.split('\n').slice(0, line)).toContain('## Working Memory');
        else if (use === 'left-out')
          expect(Math.min(...plan.leftOut.map((one) => one.line)), said).toBeLessThan(
            text.split('\n').findIndex((one, index) => index >= line && /^#{1,2} /.test(one)) + 1 || 999,
          );
        else if (use === 'preamble') expect(carrying, said).toHaveLength(prompts.length);
        else expect([tasks.length > 0, carrying], said).toEqual([true, expect.arrayContaining(tasks)]);
      }
    }),
    { seed: 26, numRuns: 2000 },
  );
  expect([...uses].sort()).toEqual(['comment', 'context', 'left-out', 'memory', 'preamble', 'task']);
});

describe('text beside the tasks', () => {
  const plan = read(
    '# Shop\n## Back\n- [ ] A\n\n**Requirements:**\n- in cents\n\n**Mail:**\n- [ ] B\n- [ ] C\n\nCheckpoint: it runs.\n## Front\nUse no framework.\n- [ ] D\n## Style\nTabs.\n',
  );
  test.for([
    ['in cents', 'T1'],
    ['Mail', 'T2 T3'],
    ['Checkpoint', 'T1 T2 T3'],
    ['no framework', 'T4'],
    ['Tabs', 'T1 T2 T3 T4'],
  ])('"%s" is told to %s', ([words, ids]) => {
    expect(plan.tasks.flatMap((task) => (told(plan, task).includes(words) ? task.id : [])).join(' ')).toBe(ids);
  });

  test('of too much, the nearest stays', () => {
    const long = read(`# P\n## A\n- [ ] A\n## B\nNear.\n- [ ] B\n## Notes\n${'far '.repeat(9000)}`);
    expect(contextOf(long, 'b')).toMatch(/^[\s\S]{0,20}Near\.[\s\S]{7000,8000}Cut here/);
  });

  test('JSON members that no format knows are carried too', () => {
    const stories = [{ title: 'A', passes: false, hints: ['use cents'] }, { title: 'B' }];
    const data = read(JSON.stringify({ stack: 'Deno', userStories: stories }, null, 1), 'prd.json');
    expect(data.tasks.map((task) => told(data, task).match(/Deno|use cents/g))).toEqual([
      ['Deno', 'use cents'],
      ['Deno'],
    ]);
  });

  test('an open mark in a heading or a table is listed', () => {
    const { leftOut } = read('- [x] A\n## F3 Search — ⬜\n| Part | Done |\n|-|-|\n| Cart | [ ] |\n');
    expect(leftOut.map(({ line }) => line)).toEqual([2, 5]);
  });

  test('a phase without tasks is listed', () => {
    const { leftOut } = read('## Phase 1\n### Step 1: A\n## Phase 2\n### Send mail\n### Print\n');
    expect(leftOut).toMatchObject([{ line: 3, why: expect.stringContaining('no task in it') }]);
  });
});

describe('a plan that marks no tasks', () => {
  test.for([
    ['## Phase 1\n### 1.1 A\n### 1.2 B\n## Phase 2\n### 2.1 C\n', ['1.1|A', '1.2|B', '2.1|C']],
    ['# P\n## Phase 0 - A\n- a\n## Phase 1 - B\n- b\n', ['T1|Phase 0 - A', 'T2|Phase 1 - B']],
    ['# P\n## Bug 1: A\n## Bug 2: B\n## Success criteria\n- [ ] Fast\n', ['T1|Bug 1: A', 'T2|Bug 2: B']],
    ['# P\n## Proposed fixes\n### 1. A\n### 2. B\n## What we have\n- ✅ Login\n', ['1|A', '2|B']],
    ['# P\n## Goals\n1. Joy\n2. Speed\n## Steps\n1. A\n   in full\n2. B\n', ['T1|A', 'T2|B']],
    ['1. A\n2. B\n', ['T1|A', 'T2|B']],
    ['# P\n## WS1 — A\n## WS2 — B\n## WS3 — C\n', ['T1|WS1 — A', 'T2|WS2 — B', 'T3|WS3 — C']],
    ['# P\n## 0. A\n### Tasks\n## 1. B\n### Tasks\n## 2. Risks\n', ['0|A', '1|B']],
    ['# P\n## 高\n### 1. A\n### 2. B\n## 低\n### 3. C\n', ['1|A', '2|B', '3|C']],
    ['# P\n## Phase 1\n- [ ] a\n## Phase 2\nText\n## Phase 3\nText\n', ['T1|Phase 1', 'T2|Phase 2', 'T3|Phase 3']],
  ])('%j keeps its tasks through each tick and follow-up', ([start, tasks]) => {
    let text = start;
    expect(brief(text)).toEqual(tasks.map((task) => `${task}|pending`));
    for (const { id, key } of read(start).tasks) {
      const followUp = newTask({ id: `${id}-F1`, title: 'More', followUpOf: id });
      const plan = read(text);
      text = withTask(
        plan,
        plan.tasks.find((one) => one.key === key),
        followUp,
      );
      text = withStatus(read(text), [key, followUp.id], true);
    }
    expect(brief(text), text).toEqual(tasks.flatMap((task) => [`${task}|done`, `${task.split('|')[0]}-F1|More|done`]));
  });

  test('says what it has chosen, if there was a choice', () => {
    const phases = '## Phase 1: A\n## Phase 2: B\n';
    expect([read(phases).warnings, read(`## Design\nText\n${phases}`).warnings]).toEqual([
      [],
      [expect.stringMatching(/^line 3: the plan marks no tasks, so the 2 /)],
    ]);
  });

  test('has none where it need hold no work, as in REVIEWS.md', () => {
    const texts = ['# Reviews\n## Issue 1: A\n## Issue 2: B\n', '1. A\n2. B\n'];
    expect(texts.flatMap((text) => readMarkdown(text, { onlyMarked: true }).tasks)).toEqual([]);
  });

  test('an essay is still no plan', () => {
    expect(() => read('# P\n## 1. Goal\n## 2. Architecture\n### Phase 1: In\n### Phase 2: Out\n')).toThrow('no task');
  });
});

test.for([
  [
    '- [ ] 1. Cart\n  - Sum in cents\n- [ ] 1.1 Write unit tests\n',
    KIRO,
    ['1|Cart|pending', '1.1|Write unit tests|pending'],
  ],
  ['- [ ] 1. Cart\n  - [ ]* 1.1 Write property test\n', KIRO, ['1|Cart|pending']],
  ['- [ ] 1. Cart\n  - Sum in cents\n  - [ ] 1.1 Add the sum\n', KIRO, ['1.1|Add the sum|pending']],
  ['- [x] 1. Cart\n- [ ] 1. Cart\n  - [ ] 1.1 Add the sum\n', KIRO, ['1.1|Add the sum|pending']],
  ['| Milestone | Status |\n|-|-|\n| M2 | Done |\n\n## Step 2: A\n', 'PLAN.md', ['T2|A|pending']],
  ['- [ ] 1. Cart\n## Success criteria\n- ❌ No crash\n', KIRO, ['1|Cart|pending']],
  ['## Stage 0 — A ✅ DONE (recap only)\n', 'PLAN.md', ['T0|A|done']],
  ['- [ ] 1. A\n- [ ] 1. B\n', 'PLAN.md', ['T1|1. A|pending', 'T2|1. B|pending']],
  ['- [ ] A\n## Success metrics\n- ✅ Fast\n', 'PLAN.md', ['T1|A|pending']],
  [
    '{"phases": [{"name": "P", "tasks": [{"name": "A"}]}, {"tasks": [{"name": "B"}]}]}',
    'prd.json',
    ['T1|A|pending', 'T2|B|pending'],
  ],
  [
    '[{"name": "A", "status": "pass"}, {"name": "B", "status": "ready_for_qa"}]',
    'feature_list.json',
    ['T1|A|done', 'T2|B|blocked'],
  ],
])('%j in %s', ([text, file, tasks]) => expect(brief(text, file)).toEqual(tasks));

test('a list without steps is a feature list by its name, so it is found', () => {
  expect(read('[{"description": "A", "passes": false}]', 'feature_list.json').format).toBe('feature list');
});

test('a task that keeps its number is still found by its position', () => {
  const { tasks } = read('- [ ] 2.1 A\n- [ ] T1-F1 — More\n  - follow-up of: T1\n- [ ] 2.2 B\n  - depends on: T1\n');
  expect([tasks[0].key, tasks[1].followUpOf, tasks[2].dependsOn]).toEqual(['2.1 a', '2.1', ['2.1']]);
});

test("a subtask's dependency is its task's, and a null one hides no other", () => {
  const second = { id: 2, title: 'B', status: 'pending', subtasks: [{ title: 'b', dependencies: ['1.2', 1] }] };
  const third = { id: 3, title: 'C', status: 'pending', dependsOn: null, dependencies: [2] };
  const text = JSON.stringify({ tasks: [{ id: 1, title: 'A', status: 'pending' }, second, third] });
  expect(read(text, 'tasks.json').tasks.map(({ dependsOn }) => dependsOn)).toEqual([[], ['1'], ['2']]);
});

test('tasks whose subtasks take turns are put in an order, with a warning', () => {
  const task = (id, needs) => ({
    id,
    title: 'A',
    status: 'pending',
    subtasks: [{ title: 'a', dependencies: [needs] }],
  });
  const { tasks, warnings } = read(JSON.stringify({ tasks: [task(1, '2.1'), task(2, '1.1')] }), 'tasks.json');
  expect([tasks.map(({ dependsOn }) => dependsOn), warnings]).toEqual([
    [['2'], []],
    [expect.stringContaining('2 comes first')],
  ]);
});

test('a plan that calls itself done, with every task open, is pointed out', () => {
  expect(read('# P\n**Status:** Implemented\n## Task 1: A\n').warnings).toEqual([expect.stringMatching(/^line 2: /)]);
});

describe('what fuzzing has found', () => {
  test.for([
    ['prd.json', '['.repeat(100_000)],
    ['tasks.yaml', `${'- '.repeat(50_000)}a\nb: 1`],
  ])('%s that is nested too deeply gets a message', ([file, text]) => {
    expect(() => read(text, file)).toThrow(`${file}:1: its values are nested too deeply`);
  });

  test('a line of a million stars is read', () => {
    expect(brief(`- [ ] A\n\n${'*'.repeat(1_000_000)}x\n- [ ] B\n`)).toHaveLength(2);
  });
});
