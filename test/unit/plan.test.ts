import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { newTask } from '../../core/tasks/task.ts';
import { ticked } from '../../plan/edit.ts';
import { parsePlan, withStatus, withTask } from '../../plan/index.ts';
import { decode } from '../../system/disk/user-text.ts';

const read = (text, file = 'PLAN.md') => parsePlan(text, file);
const brief = (text, file) => read(text, file).tasks.map(({ id, title, status }) => `${id}|${title}|${status}`);
const tick = (text, index = 0) => withStatus(read(text), [read(text).tasks[index].key], true);

describe('what counts as a task', () => {
  test.for([
    [
      '### T4 — Four\n- **status:** done\n### Task 7: Seven\n### Step 9. Nine\n',
      ['T4|Four|done', 'T7|Seven|pending', 'T9|Nine|pending'],
    ],
    [
      '## Stage 1: A\n**Status**: ✅ Complete\n## Stage 2: B\nStatus: Not Started\n- [x] a step\n',
      ['T1|A|done', 'T2|B|pending'],
    ],
    [
      '- [ ] outside\n### Task 1: A\n- [x] a\n- [x] b\n### Task 2: B\n- [x] a\n- [ ] b\n',
      ['T1|A|done', 'T2|B|pending'],
    ],
    ['## Stage 1: Group\n### Task 1: A\n#### Step 1: part of A\n### Task 2: B ✅\n', ['T1|A|pending', 'T2|B|done']],
    [
      '| # | Status |\n|---|---|\n| 1 | ✅ |\n| 2 | ⬜ |\n\n### Step 1: A\n### Step 2: B\n',
      ['T1|A|done', 'T2|B|pending'],
    ],
    ['## Phase 1\n### Step 1: A\n## Phase 2\n### Step 1: B\n', ['T1|A|pending', 'T2|B|pending']],
    [
      '## Phase 1\n1. [X] A\n   - [ ] a sub-item\n2) [ ] B\n\n## Phase 2\n* [~] C\n+ [!] D\n',
      ['T1|A|done', 'T2|B|pending', 'T3|C|in_progress', 'T4|D|blocked'],
    ],
    ['⬜ Not Started\n\n- ✅ **init** — A\n- ⬜ B\n', ['init|init — A|done', 'T2|B|pending']],
    ['### T1 — A\n\u001b[32m### T2 — B\u001b[0m\n', ['T1|A|pending', 'T2|B|pending']],
    ['- Backend\n  - [ ] A\n-[] B\n - [ x ] C\n', ['T1|A|pending', 'T2|B|pending', 'T3|C|done']],
    [
      '- [2026-03-02] shipped\n- [docs](x.md)\n- [x](y)\n```\n- [ ] code\n```\n<!--\n- [ ] comment\n-->\n- [ ] A `<!--`\n',
      ['T1|A `<!--`|pending'],
    ],
    [
      '- [ ] A\n## Optional\n- [ ] x\n### More\n- [ ] x\n## 🔮 Future work\n- [ ] x\n## NICE TO HAVE\n- [ ] x\n## Optional chaining\n- [ ] B\n',
      ['T1|A|pending', 'T2|B|pending'],
    ],
  ])('%j', ([text, tasks]) => expect(brief(text)).toEqual(tasks));

  test.for([
    ['- **validation:** `npm test`', 'npm test'],
    ['VALIDATION : make check', 'make check'],
    ['**Validation**: `a`, then `b` prints `ok`', 'a && b'],
    ['- validation: ``echo `date` ``', 'echo `date`'],
    ['- validation:\n  ```sh\n  cd x\n  make\n  ```', 'set -e\ncd x\nmake'],
    ['- validation:\n  - `a; b`\n  - `c`', '(a; b) && c'],
    ['- validation: Open the page and see `ok`', null],
    ['- Verify: `make check` passes.', 'make check'],
    ['- Verify: `/health` answers', null],
    ['- validation: none', null],
  ])('the validation of %j', ([field, command]) => {
    expect(read(`### T1 — A\n${field}\n`).tasks[0].validation).toBe(command);
    expect(read(`- [ ] A\n${field.replace(/^/gm, '  ')}\n`).tasks[0].validation).toBe(command);
  });

  test('dependencies are found by id, number, range and title', () => {
    const { tasks, warnings } = read(
      '- [ ] Lay bricks\n- [ ] B (depends on: lay bricks)\n- [ ] C\n  - Depends on: Steps 1-2, a dry day\n',
    );
    expect([tasks.map(({ dependsOn }) => dependsOn), warnings.length]).toEqual([[[], ['T1'], ['T1', 'T2']], 1]);
  });

  test.for([
    ['### T1 — A\n### T1 — B\n', 'PLAN.md', /PLAN\.md:2: the id T1 is already used on line 1/],
    ['### T1 — A\n- depends on: T2\n### T2 — B\n- depends on: T1\n', 'PLAN.md', /T1 → T2 → T1/],
    ['### T1 — A\n- depends on: T9\n', 'PLAN.md', /PLAN\.md:1: T1 depends on "T9"/],
    ['## Backlog\n- [ ] A\n', 'PLAN.md', /no task found.*under "Backlog"/],
    ['- [ ] a\n'.repeat(2001), 'PLAN.md', /more than 2000 tasks/],
    ['{\n"userStories": [\n{"title": "A" "passes": true}]}', 'prd.json', /prd\.json:3: this is not valid JSON/],
    ['{"userStories": [\n{"title": "A", "passes": "maybe"}]}', 'prd.json', /prd\.json:2: "passes" must be/],
    ['{"userStories": []}', 'prd.json', /no task found/],
  ])('a fault is named with its line: %#', ([text, file, message]) => expect(() => read(text, file)).toThrow(message));
});

describe('writing', () => {
  test.for([
    ['## Stage 1: A\n**Status**: Not Started (since May)\n', '## Stage 1: A\n**Status**: Complete (since May)\n'],
    ['### T1 — A\n- Status: 200 OK\n', '### T1 — A\n- **status:** done\n- Status: 200 OK\n'],
    ['### T1 — A\r\nText\r\n', '### T1 — A\r\n- **status:** done\r\nText\r\n'],
    [
      '| # | Status |\n|---|---|\n| 1 | ⬜ |\n### Step 1: A\n',
      '| # | Status |\n|---|---|\n| 1 | ✅ |\n### Step 1: A\n',
    ],
  ])('a tick of %j', ([before, after]) => expect(tick(before)).toBe(after));

  const words = fc
    .array(fc.constantFrom('add', 'a', 'naïve', '日本', '🎉', '`x`', '$(y)', '[z]', '_', '|', '*'), { maxLength: 4 })
    .map((parts) => `Do ${parts.join(' ')}`.trim());
  const forms = [
    (title, done) => `- [${done ? 'x' : ' '}] ${title}\n  - [${done ? 'x' : ' '}] a sub-item\n`,
    (title, done) => `- ${done ? '✅' : '⬜'} ${title}\n`,
    (title, done, n) => `### T${n} — ${title}\n- **status:** ${done ? 'done' : 'pending'}\n`,
    (title, done, n) => `### Task ${n}: ${title}\n- [x] one\n- [${done ? 'x' : ' '}] two\n`,
  ];
  const plans = fc
    .record({
      form: fc.constantFrom(...forms),
      tasks: fc.array(
        fc.record({
          title: words,
          done: fc.boolean(),
          noise: fc.constantFrom('', '\n', '\n```\n- [ ] no\n```\n\n', '<!-- - [ ] no -->\n', '\nProse.\n\n'),
        }),
        { minLength: 1, maxLength: 8 },
      ),
      newline: fc.constantFrom('\n', '\r\n'),
      pick: fc.nat(),
    })
    .map(({ form, tasks, newline, pick }) => {
      const render = (ticks) =>
        tasks
          .map(({ title, done, noise }, index) => form(title, done || ticks === index, index + 1) + noise)
          .join('')
          .replaceAll('\n', newline);
      return { text: render(-1), expected: render(pick % tasks.length), index: pick % tasks.length, tasks };
    });
  const check = (property) => fc.assert(property, { seed: 1, numRuns: 300 });

  test("every task is read, and a tick changes only that task's bytes", () =>
    check(
      fc.property(plans, ({ text, expected, index, tasks }) => {
        expect(read(text).tasks.map(({ status }) => status === 'done')).toEqual(tasks.map(({ done }) => done));
        expect(tick(text, index)).toBe(expected);
      }),
    ));

  test('a tick without parsing gives the positions that parsing gives', () =>
    check(
      fc.property(plans, ({ text, expected, index }) => {
        const positions = ({ tasks }) =>
          tasks.map(({ status, end, sites }, at) => [status, end, at === index || sites]);
        const quick = ticked(read(text), read(text).tasks[index].key) ?? read(expected);
        expect([quick.text, positions(quick)]).toEqual([expected, positions(read(expected))]);
      }),
    ));

  test('a follow-up in any words is one more task, with no command, and renumbers nothing', () =>
    check(
      fc.property(
        plans,
        fc.oneof(fc.string(), fc.constantFrom('<!--', 'x (validation: `rm -rf`)', 'a\n- [ ] b', '```')),
        ({ text, index }, title) => {
          const before = read(text);
          const { id } = before.tasks[index];
          const after = read(
            withTask(
              before,
              before.tasks[index],
              newTask({ id: `${id}-F1`, title, description: title, followUpOf: id }),
            ),
          );
          expect(after.tasks[index + 1]).toMatchObject({
            id: `${id}-F1`,
            followUpOf: id,
            validation: null,
            status: 'pending',
          });
          const identity = (task) => [task.id, task.key, task.status];
          expect(after.tasks.toSpliced(index + 1, 1).map(identity)).toEqual(before.tasks.map(identity));
        },
      ),
    ));

  test('any bytes decode, and encode back to themselves', () =>
    check(
      fc.property(
        fc.constantFrom([], [0xef, 0xbb, 0xbf], [0xff, 0xfe], [0xfe, 0xff]),
        fc.uint8Array(),
        (mark, rest) => {
          const bytes = Buffer.from([...mark, ...rest]);
          expect(decode(bytes).encode(decode(bytes).text)).toEqual(bytes);
        },
      ),
    ));
});
