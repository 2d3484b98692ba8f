// Times `ralph tasks` on a plan of 2,000 tasks in each format.
import { Bed, machine, median, plan, printTable, succeed } from './bed.mjs';

const TASKS = 2000;
const each = (make) => Array.from({ length: TASKS }, (_, index) => make(index + 1));
const lines = (make) => `${each(make).join('\n')}\n`;
const json = (value) => JSON.stringify(value, null, 2);
const PLANS = {
  'Task headings': { 'PLAN.md': plan(TASKS) },
  Checklist: { 'PLAN.md': lines((n) => `- [ ] Make part ${n}\n  - validation: \`test -f ${n}\``) },
  'prd.json': {
    'prd.json': json({ userStories: each((n) => ({ id: `US-${n}`, title: `Part ${n}`, priority: n, passes: false })) }),
  },
  'Spec Kit': {
    'specs/001-a/tasks.md': `## Phase 1\n\n${lines((n) => `- [ ] T${String(n).padStart(3, '0')} [P] Make src/${n}.js`)}`,
  },
  Kiro: { '.kiro/specs/a/tasks.md': lines((n) => `- [ ] ${n}. Make part ${n}\n  - _Requirements: 1.1_`) },
  OpenSpec: { 'openspec/changes/a/tasks.md': `## 1. Parts\n\n${lines((n) => `- [ ] 1.${n} Make part ${n}`)}` },
  BMAD: {
    'docs/stories/1-1-a.md': `# Story 1.1: A\n\nStatus: ready-for-dev\n\n## Tasks / Subtasks\n\n${lines((n) => `- [ ] Task ${n}: Make part ${n}`)}`,
  },
  'Task Master': {
    '.taskmaster/tasks/tasks.json': json({
      master: {
        tasks: each((id) => ({ id, title: `Part ${id}`, status: 'pending', dependencies: id > 1 ? [id - 1] : [] })),
      },
    }),
  },
  'Feature list': {
    'feature_list.json': json(each((n) => ({ description: `Part ${n}`, steps: ['Look'], passes: false }))),
  },
  ralphy: { 'tasks.yaml': `tasks:\n${lines((n) => `  - title: Make part ${n}\n    completed: false`)}` },
  'Backlog.md, in 2,000 files': Object.fromEntries(
    each((n) => [`backlog/tasks/task-${n} - Part.md`, `---\nid: TASK-${n}\ntitle: Part ${n}\nstatus: To Do\n---\n`]),
  ),
};

const bed = new Bed();
try {
  const rows = [];
  for (const [name, files] of Object.entries(PLANS)) {
    const repo = bed.repo(files);
    const { tasks } = JSON.parse((await succeed(repo.ralph('tasks', '--json'))).stdout);
    if (tasks.length !== TASKS) throw new Error(`${name} was read as ${tasks.length} tasks.`);
    const times = [];
    while (times.length < 5) times.push((await succeed(repo.ralph('tasks'))).ms);
    rows.push([name, `${(median(times) / 1000).toFixed(2)} s`]);
  }
  console.log(`${machine}\n`);
  printTable([['Format', '`ralph tasks`'], ...rows]);
} finally {
  await bed.close();
}
