// A small plan in each tool's format, at the place where that tool keeps it. Each has one finished task and two open ones.
// `{open|done}` stands for what ticking all of them changes.

const FORMS = {
  'Spec Kit': {
    'specs/002-cart/tasks.md': `# Tasks: Cart

## Phase 1: Setup

- [X] T001 Make the folder

## Phase 2: User Story 1

- [{ |X}] T002 [P] [US1] Add the model in src/cart.js
- [{ |X}] T003 [US1] Add the total in src/total.js (depends on T002)
`,
  },
  Kiro: {
    '.kiro/specs/cart/tasks.md': `# Implementation Plan

- [x] 1. Make the folder
  - _Requirements: 1.1_

- [{ |x}] 2. The cart
- [{-|x}] 2.1 Add the model
  - _Requirements: 1.2_
- [ ]* 2.2 Write a property test
- [{ |x}] 2.3 Add the total
`,
  },
  OpenSpec: {
    'openspec/changes/add-cart/tasks.md': `## 1. The cart

- [x] 1.1 Make the folder
- [{ |x}] 1.2 Add the model
  - [{ |x}] 1.2.1 With a name
- [{ |x}] 1.3 Add the total
`,
  },
  'BMAD story': {
    'docs/stories/1-2-cart.md': `# Story 1.2: Cart

Status: {ready-for-dev|review}

## Tasks / Subtasks

- [x] Task 1: Make the folder (AC: 1)
- [{ |x}] Task 2: Add the model (AC: 1)
  - [{ |x}] With a name
- [{ |x}] Task 3: Add the total (AC: 2)

## Dev Notes

Prices are in cents.
`,
  },
  'Backlog.md': {
    'backlog/config.yml': 'project_name: "Shop"\nstatuses: ["To Do", "In Progress", "Shipped"]\n',
    'backlog/tasks/task-1 - Make-the-folder.md': backlogTask(1, 'Make the folder', 'Shipped', '[]', 'x'),
    'backlog/tasks/task-2 - Add-the-model.md': backlogTask(
      2,
      'Add the model',
      '{In Progress|Shipped}',
      '[task-1]',
      '{ |x}',
    ),
    'backlog/tasks/task-10 - Add-the-total.md': backlogTask(
      10,
      'Add the total',
      '{To Do|Shipped}',
      '[task-2]',
      '{ |x}',
    ),
  },
  'Task Master': {
    '.taskmaster/tasks/tasks.json': `{
  "master": {
    "tasks": [
      ${masterTask(1, 'Make the folder', 'done', '', '')},
      ${masterTask(2, 'Add the model', '{in-progress|done}', '1', '{ "id": 1, "title": "With a name", "description": "", "dependencies": [], "status": "{pending|done}" }')},
      ${masterTask(3, 'Add the total', '{pending|done}', '2', '')}
    ]
  }
}
`,
  },
  'feature list': {
    'feature_list.json': `[
  { "category": "functional", "description": "Make the folder", "steps": ["Look"], "passes": true },
  { "category": "functional", "description": "Add the model", "steps": ["Name it"], "passes": {false|true} },
  { "category": "functional", "description": "Add the total", "steps": ["Sum it"], "passes": {false|true} }
]
`,
  },
  ralphy: {
    'tasks.yaml': `tasks:
  - title: Make the folder
    completed: true
  - title: Add the model
    parallel_group: 1 # first{|
    completed: true}
  - title: "Add the total"
    completed: {false|true}
`,
  },
};

function backlogTask(number, title, status, dependencies, box) {
  const fields = `id: TASK-${number}\ntitle: ${title}\nstatus: ${status}\nassignee: [@me]\ncreated_date: '2026-01-05'\ndependencies: ${dependencies}`;
  return `---\n${fields}\n---\n\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [${box}] #1 It works\n<!-- AC:END -->\n`;
}

function masterTask(id, title, status, dependencies, subtasks) {
  const prose = '"description": "Short.", "details": "Prices are in cents.", "testStrategy": "Try `false`"';
  return `{ "id": ${id}, "title": "${title}", ${prose}, "status": "${status}", "priority": "medium", "dependencies": [${dependencies}], "subtasks": [${subtasks}] }`;
}

export const FORMAT_NAMES = Object.keys(FORMS);

/** The files of a format, before or after the run. */
export function filesIn(format, state = 'open') {
  const choose = (text) => text.replace(/\{([^{}|"]*)\|([^{}|]*)\}/g, state === 'open' ? '$1' : '$2');
  return Object.fromEntries(Object.entries(FORMS[format]).map(([path, text]) => [path, choose(text)]));
}
