import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parsePlan, refuseDoubts, withStatus } from '../../plan/index.ts';

// Nothing in a plan is misread in silence: it is a task, or it is reported, or the plan is refused.

const read = (text, file = 'PLAN.md') => refuseDoubts(parsePlan(text, file), file);
const brief = (text, file) =>
  read(text, file).tasks.map(({ id, title, status, validation }) => [id, title, status, validation].join('|'));
const tick = (text, file) => withStatus(read(text, file), [read(text, file).tasks[0].key], true);
const FENCE = '```';

describe('headings', () => {
  test.for([
    [
      '# Plan\n### Aufgabe 1: Eins\n- validation: `a`\n- [ ] x\n- [ ] y\n### Aufgabe 2: Zwei\n- validation: `b`\n- [ ] x\n',
      ['T1|Eins|pending|a', 'T2|Zwei|pending|b'],
    ],
    ['### 任务1：甲\n- 状态：已完成\n### 任务2：乙\n- [ ] x\n', ['T1|甲|done|', 'T2|乙|pending|']],
    [
      '# P\n## Gorchwyl 1: Un\nvalidation: `a`\n## Gorchwyl 2: Dau\n- [ ] x\n## Nodiadau\n- [ ] y\n',
      ['T1|Gorchwyl 1: Un|pending|a', 'T2|Gorchwyl 2: Dau|pending|'],
    ],
    [
      '# P\n## Parse it\nvalidation: `a`\n## Print it\nStatus: done\n## Notes\nStatus: done\n',
      ['T1|Parse it|pending|a', 'T2|Print it|done|'],
    ],
    ['# P\n## 1. Parse\n### Verification\nvalidation: `a`\n## 2. Print\n', ['1|Parse|pending|a', '2|Print|pending|']],
    ['### T6 — Six\n### TZ — Run the demo\n### TODO: later\n', ['T6|Six|pending|', 'TZ|Run the demo|pending|']],
    [
      '### Task 4: Four\n### Task N-1: Verify\n### Task N: Document\n### Task Dependencies\n',
      ['T4|Four|pending|', 'T2|Verify|pending|', 'T3|Document|pending|'],
    ],
    ['# P\n## Phase 1\n**Status:** In progress\n- [ ] A\n- [ ] B\n', ['T1|A|pending|', 'T2|B|pending|']],
    ['---\ntitle: Plan\nstatus: done\n---\n- [ ] A\n', ['T1|A|pending|']],
    ['- [ ] A\n  - status: blocked\n- [ ] ~~B~~\n- [ ] C\n  - status: deferred\n', ['T1|A|blocked|']],
  ])('%j', ([text, tasks]) => expect(brief(text)).toEqual(tasks));

  test('a dependency may name a heading of any series', () => {
    const text = '## Teil 1: A\nvalidation: `a`\ndepends on: Teil 2\n## Teil 2: B\nvalidation: `b`\n';
    expect(read(text).tasks.map(({ dependsOn }) => dependsOn)).toEqual([['T2'], []]);
  });

  test.for([
    [
      'named',
      `${FENCE}markdown\n## Step 1: Quoted\n${FENCE}bash\nls\n${FENCE}\n## Step 2: Quoted\n${FENCE}\nplain\n${FENCE}\n- [ ] quoted\n${FENCE}`,
    ],
    ['bare', `${FENCE}markdown\n# Quoted\n\n${FENCE}\n## Step 1: Quoted\n${FENCE}\n\nThe end.\n${FENCE}`],
  ])('a quotation with %s fences of its own holds no task', ([, quotation]) => {
    const plan = read(`### Task 1: A\n${quotation}\n\n- [ ] step\n- validation: \`a\`\n### Task 2: B\n`);
    expect([plan.tasks.map(({ title, validation }) => [title, validation]), plan.leftOut]).toEqual([
      [
        ['A', 'a'],
        ['B', null],
      ],
      [],
    ]);
  });
});

describe('what can be read in two ways is refused', () => {
  test.for([
    [`- [ ] A\n\n${FENCE}sh\nls\n\n- [ ] B\n`, /PLAN.md:3: this code block is not closed/],
    [
      `### Task 1: A\n${FENCE}sh\nls\n### Task 2: B\n${FENCE}sh\nls\n${FENCE}\n`,
      /PLAN.md:2: this code block is not closed/,
    ],
    ['### T1 — A ✅\n- status: pending\n', /PLAN.md:1: .*Make the two agree/],
    ['- [ ] A\n- [ ] B\n  - status: done\n', /PLAN.md:2: .*Make the two agree/],
    ['# P\n## Set up\n- [ ] A\n## Ship it\nvalidation: `a`\n', /PLAN.md:4: this heading has a task's fields.*line 3/],
    ['[{"title": "A",\n"status": "zzz"}]', /prd.json:2: "zzz" is no known status/],
    ['[{"title": "A", "passes": false,\n"status": "done"}]', /prd.json:2: .*Make the two agree/],
  ])('%j', ([text, error]) => expect(() => read(text, text[0] === '[' ? 'prd.json' : 'PLAN.md')).toThrow(error));
});

describe('what is not taken is reported', () => {
  test.for([
    ['# P\nValidation: `all`\n- [ ] A\n', /line 2: this validation belongs to no task/],
    ['# P\n## Validation Commands\n- `go test`\n### Task 1: A\n', /line 3: this validation belongs to no task/],
    ['- [ ] A\n- [?] B\n', /2 B: \[\?\] is no box/],
    ['- [ ] A\n> - [ ] B\n', /2 B: a box in a quotation/],
    ['- [x] A\n  - [ ] B\n', /2 B: an open box under a task that is done/],
    ['### Task 1: A\n### Tidy up\nText.\n', /2 Tidy up: a heading among tasks/],
    ['### T1 — A\nStatus: done-ish\n', /line 2: this is not read as a status/],
    ['| # | Status |\n|---|---|\n| 1 | hmm |\n### Step 1: A\n', /line 3: this is not read as a status/],
    ['[{"title": "A", "parts": [\n{"validation": "x"}]}]', /line 2: this validation belongs to no task/],
  ])('%j', ([text, report]) => {
    const { warnings, leftOut } = read(text, text[0] === '[' ? 'prd.json' : 'PLAN.md');
    expect([...warnings, ...leftOut.map(({ line, text, why }) => `${line} ${text}: ${why}`)].join('\n')).toMatch(
      report,
    );
  });
});

test.for([
  ['### T1 — A\nStatus: ready-for-dev\n- [x] a\n- [ ] b\n', '### T1 — A\nStatus: done\n- [x] a\n- [x] b\n'],
  ['- [ ] A\n  - status: pending\n  - [ ] b\n- [ ] C\n', '- [x] A\n  - status: done\n  - [x] b\n- [ ] C\n'],
])('a tick of %j leaves nothing of the task open', ([before, after]) => expect(tick(before)).toBe(after));

test('every check, open box and status word of any plan belongs to a task, or is reported by its line', () => {
  const headings = [
    '# Plan',
    '## Phase N',
    '### Task N: t',
    '### Aufgabe N: t',
    '### Thing N',
    '### TZ — t',
    '#### notes',
    '## Backlog',
    '## Prose',
  ];
  const parts = [
    ...headings,
    ...[
      '- [ ] boxN',
      '  - [ ] boxN',
      '- [x] old',
      '- [ ] N.1 boxN',
      '- [ ]* N.2 boxN',
      '- [ ] T00N [P] boxN',
      '- [?] boxN',
    ],
    ...[
      '- validation: `checkN`',
      '  - **Validation:** `checkN`',
      '- status: wordN',
      '  _Requirements: 1_',
      '',
      'Prose.',
      '## Tasks / Subtasks',
    ],
  ];
  const plans = fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 14 });
  let accepted = 0;
  const property = fc.property(
    plans,
    fc.constantFrom('PLAN.md', 'tasks.md'),
    fc.constantFrom('\n', '\r\n'),
    (rows, file, newline) => {
      const lines = rows.map((row, index) => row.replaceAll('N', index + 1));
      let plan = null;
      try {
        plan = read(lines.join(newline), file);
      } catch (error) {
        return void expect(error.message).toMatch(/^\w+\.md:\d+: /);
      }
      accepted++;
      const taken = plan.tasks
        .map(({ title, description, validation }) => `${title} ${description} ${validation}`)
        .join(' ');
      const run = plan.tasks.map(({ validation }) => validation).join(' ');
      const isWarned = (line) => plan.warnings.some((warning) => warning.startsWith(`line ${line}:`));
      const indentOf = (line) => lines[line - 1].search(/\S/);
      // What stands under something that is left out is left out with it.
      const isLeftOut = (line) =>
        plan.leftOut.some(
          (one) =>
            one.line === line ||
            (one.line < line && (indentOf(line) > indentOf(one.line) || lines[one.line - 1][0] === '#')),
        );
      for (const [index, text] of lines.entries()) {
        const [line, [name, kind] = []] = [index + 1, /(box|check)\d+/.exec(text) ?? undefined];
        const has = (all) => new RegExp(`${name}\\b`).test(all);
        if (kind === 'check') expect(has(run) || isWarned(line) || isLeftOut(line), text).toBe(true);
        if (kind === 'box') expect(has(taken) || isLeftOut(line), text).toBe(true);
      }
      for (const word of taken.match(/word\d+/g) ?? []) expect(isWarned(word.slice(4)), word).toBe(true);
    },
  );
  fc.assert(property, { seed: 14, numRuns: 3000 });
  expect(accepted).toBeGreaterThan(1000);
});
