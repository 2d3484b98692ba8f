// Feeds damaged input to each parser, and then long repetitions of its pieces. A finding is an error that is no message for
// the user, or input of ten times the size that takes over 30 times as long. Findings are saved in .cache/fuzz/.
//
//   npm run bench:fuzz -- [SECONDS for each parser] [SEED] [more sample plans…]
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { printTable } from './bed.mjs';
import { importSource, root } from './source.mjs';

const [seconds = 60, seed = 1] = process.argv.slice(2, 4).map(Number);
const LONGEST_MS = 20_000;
const scratch = mkdtempSync(join(tmpdir(), 'ralph-fuzz-'));
const found = join(root, '.cache', 'fuzz');
mkdirSync(found, { recursive: true });

const modules = [
  'agents/index',
  'agents/adapter',
  'core/answers/answers',
  'core/answers/doubts',
  'core/options/compose',
  'core/errors',
];
modules.push('plan/index', 'plan/explain', 'plan/context', 'project/runners/index', 'system/disk/yaml-file');
const engine = await importSource('parsers', modules);

const json = (value) => JSON.stringify(value, null, 1);
const lines = (...events) => events.map((event) => JSON.stringify(event)).join('\n');
const story = { id: 'US-1', title: 'A', passes: false, dependsOn: [], validation: 'npm test' };
const usage = { input_tokens: 9, output_tokens: 2 };
const TARGETS = {
  Plans: {
    samples: [
      [
        'PLAN.md',
        '# P\n**Status:** open\n## Phase 1: A\n- [ ] 1.1 One (depends on: T2)\n  - validation: `a`\n\n**Notes:**\n- b\n- [x] Two\n<!-- c -->\n```sh\nx\n```\n## Future\n- ⬜ Three\n',
      ],
      [
        'PLAN.md',
        '| # | Status |\n|---|---|\n| 1 | ✅ |\n## Phase 1\n### Task 1: A\n- **files/areas:** `a.js`\n- [ ] step\n### 1.2 B\n## Steps\n1. C\n2. D\n',
      ],
      [
        '.kiro/specs/a/tasks.md',
        '- [ ] 1. A\n  - b\n  - [ ]* 1.1 Write tests\n  - [ ] 1.2 C\n    - _Requirements: 1_\n',
      ],
      ['specs/a/tasks.md', '## Phase 1\n- [ ] T001 [P] [US1] A in a/b.py\n- [X] T002 B (depends on T001)\n'],
      ['1.1.md', '# Story 1.1\nStatus: Draft\n## Tasks / Subtasks\n- [ ] A\n  - [ ] b\n## Dev Agent Record\nc\n'],
      ['prd.json', json({ project: 'p', phases: [{ name: 'n', tasks: [story] }] })],
      ['tasks.json', json({ master: { tasks: [{ id: 1, title: 'A', status: 'pending', subtasks: [story] }] } })],
      ['tasks.yaml', 'tasks:\n  - title: A\n    completed: false\n    parallel_group: 1\n'],
      ...process.argv.slice(4).map((file) => [file, readFileSync(file, 'utf8')]),
    ],
    parse(text, file) {
      const plan = engine.parsePlan(text, file);
      engine.explain(plan);
      engine.contextOf(plan, plan.tasks[0].key);
      engine.withStatus(plan, [plan.tasks[0].key], true);
    },
  },
  'Compose files': {
    samples: [
      [
        'c.yml',
        'components:\n  - name: a\n    task: |\n      Build.\n    depends_on: [b]\n  - &b { name: b, task: "B", validation: ! grep x }\n  - *b\nintegration:\n  validation: make\n',
      ],
    ],
    parse(text, file) {
      writeFileSync(join(scratch, file), text);
      engine.readYaml(join(scratch, file), ['components', 'depends_on']).parse(engine.composeSchema);
    },
  },
  "Runners' output": {
    samples: [
      [
        'node --test',
        'TAP version 13\n# Subtest: a\n    not ok 1 - b # SKIP\n  ---\n  error: x\n  ...\nok 1 - a\n1..1\n# tests 1\n# pass 1\n',
      ],
      [
        'go test',
        '=== RUN   TestA\n    --- FAIL: TestA/b (0.00s)\n--- PASS: TestA (0.00s)\nFAIL\tx/y\t0.1s\nok  \tx/z\t(cached)\n',
      ],
      [
        'cargo test',
        '     Running unittests src/lib.rs (target/debug/deps/a-1)\nrunning 2 tests\ntest a::b ... ok\ntest c ... FAILED\ntest result: FAILED. 1 passed; 1 failed\n        PASS [   0.1s] a b::c\n',
      ],
      [
        'python -m unittest',
        'test_a (m.C.test_a) ... ok\nFAIL: test_b (m.C.test_b)\nRan 2 tests in 0.1s\nFAILED (failures=1)\n',
      ],
      [
        'turbo test',
        'a:test: cache miss, executing 1\na:test: ok 1 - a\n> nx run b:test\nTAP version 13\n# a\nok 1 b\n',
      ],
    ],
    parse(output, text) {
      for (const runner of engine.RUNNERS)
        runner.read({
          text,
          workdir: scratch,
          reports: found,
          lines: output.split('\n').map((line) => line.slice(0, 2000)),
        });
      engine.withoutNoise(output);
    },
  },
  "Agents' streams": {
    samples: [
      [
        'claude',
        lines(
          { type: 'assistant', message: { id: 'm', usage, content: [{ type: 'text', text: 'a' }] } },
          { type: 'result', is_error: true, result: 'Try again in 2 hours', usage },
        ),
      ],
      [
        'codex',
        lines(
          { type: 'item.completed', item: { type: 'agent_message', text: 'a' } },
          { type: 'turn.completed', usage },
        ),
      ],
      [
        'gemini',
        lines(
          { type: 'message', role: 'assistant', content: 'a' },
          { type: 'result', status: 'success', stats: usage },
        ),
      ],
      [
        'opencode',
        lines({ type: 'text', part: { text: 'a' } }, { type: 'step_finish', part: { cost: 1, tokens: { input: 1 } } }),
      ],
      [
        'aider',
        'Applied edit to a.js\nTokens: 1.2k sent, 30 received. Cost: $0.01 message, $0.01 session.\nDoubt: I could not test it.\n```json\n{"verdict": "RUGGED", "why": "a"}\n```\nLesson: b\n',
      ],
    ],
    parse(stdout, agent) {
      const [adapter, output] = [engine.ADAPTERS[agent], engine.blankOutput()];
      const read = adapter.reader?.(output);
      for (const line of read ? stdout.split('\n') : []) {
        try {
          read(JSON.parse(line));
        } catch {
          // As in the engine, an event of an unknown shape is passed over.
        }
      }
      adapter.parseEnding?.(output, { exitCode: 1, stdout: read ? '' : stdout });
      for (const message of [output.message, stdout])
        [engine.readReview(message), engine.readLesson(message), engine.readDoubts(message)];
    },
  },
};

let state = seed;
function below(limit) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}
const pick = (list) => list[below(list.length)];
const ODD = [...'\0\r\n\t \u00a0[]{}()"\'`*_#|:,.-<>\\&!1', '\ud800', '✅', 'null', '1e999', '[]', '{}', '```', '<!--'];

/** The start, a piece and the end of a text. Half of the pieces are whole lines. */
function split(text) {
  const from = below(text.length);
  if (below(2)) return [text.slice(0, from), text.slice(from, from + 1 + below(12)), text.slice(from)];
  const rows = text.split(/(?<=\n)/);
  const at = below(rows.length);
  return [rows.slice(0, at), rows.slice(at, at + 1 + below(3)), rows.slice(at)].map((part) => part.join(''));
}

function damaged(text, samples) {
  const [start, piece, end] = split(text);
  return start + pick(['', pick(ODD), piece + piece, split(pick(samples)[1])[1]]) + end.slice(below(2) * piece.length);
}

/** Gives the time that it took, and what went wrong. */
function attempt(parse, text, name) {
  const started = process.cpuUsage();
  let fault = null;
  try {
    runInNewContext('run()', { run: () => parse(text, name) }, { timeout: LONGEST_MS });
  } catch (error) {
    if (!(error instanceof engine.UsageError)) fault = String(error.stack).split('\n').slice(0, 2).join(' ');
  }
  return { ms: process.cpuUsage(started).user / 1000, fault };
}

const rows = [['Parser', 'Damaged inputs', 'Repetitions', 'Findings']];
for (const [title, { samples, parse }] of Object.entries(TARGETS)) {
  const faults = new Set();
  const report = (fault, text, name) => {
    if (!fault || faults.has(fault)) return;
    const file = join(found, `${rows.length}-${faults.add(fault).size}.txt`);
    writeFileSync(file, text);
    console.error(`${title}, as ${name}: ${fault.slice(0, 300)} (${file})`);
  };
  const counts = [0, 0];
  for (const end = Date.now() + seconds * 500; Date.now() < end; counts[0]++) {
    let [name, text] = pick(samples);
    for (let times = 1 + below(6); times > 0; times--) text = damaged(text, samples);
    report(attempt(parse, text, name).fault, text, name);
  }
  for (const end = Date.now() + seconds * 500; Date.now() < end; counts[1]++) {
    const [name, text] = pick(samples);
    const [start, part, rest] = split(text);
    const piece = below(4) && part ? part : pick(ODD);
    const [small, large] = [10_000, 100_000].map((size) => start + piece.repeat(size / piece.length) + rest);
    const [usual, tenfold] = [small, large].map((one) => attempt(parse, one, name));
    const isSlow = tenfold.ms > 500 && tenfold.ms > 30 * usual.ms;
    report(
      tenfold.fault ?? (isSlow && `slow with many ${JSON.stringify(piece)} after ${JSON.stringify(start.slice(-20))}`),
      large,
      name,
    );
  }
  rows.push([title, ...counts, faults.size]);
}
rmSync(scratch, { recursive: true });
printTable(rows);
