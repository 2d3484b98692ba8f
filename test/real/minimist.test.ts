import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { installAgents, MODULES, useAgent } from '../support/agents.ts';
import { scriptedModel } from '../support/model.ts';
import { world } from '../support/world.ts';

const { repo } = world();
beforeAll(installAgents);

/** For each test file that fails on 1.2.0: a task, and the replacements in index.js that do it. */
const TASKS = [
  [
    'bool',
    'Fix a boolean flag followed by a word with "true" in it',
    [['/true|false/.test(args[i+1])', '/^(true|false)$/.test(args[i+1])']],
  ],
  ['dash', 'Fix a lone dash as the value of a long option', [['!/^-/.test(next)', '!/^(-|--)[^-]/.test(next)']]],
  [
    'kv_short',
    'Fix short options with an equals sign',
    [
      ['/=/.test(next)', "next[0] === '='"],
      ["next.split('=')[1]", 'next.slice(1)'],
    ],
  ],
  [
    'parse',
    'Fix string options with several aliases',
    [
      [
        'flags.strings[aliases[key]] = true;',
        'aliases[key].forEach(function (alias) { flags.strings[alias] = true; });',
      ],
    ],
  ],
  [
    'proto',
    'Prevent prototype pollution',
    [
      [
        'var o = obj;\n        keys.slice(0,-1).forEach(function (key) {\n            if',
        'if (reachesPrototype(obj, keys)) return;\n        var o = obj;\n        keys.slice(0,-1).forEach(function (key) {\n            if',
      ],
      [
        'function hasKey',
        `function reachesPrototype (obj, keys) {
    var o = obj;
    return keys.some(function (key, index) {
        var unsafe = key === '__proto__' || (key === 'constructor' && typeof o[key] === 'function');
        if (!unsafe && o[key] === undefined && index < keys.length - 1) o[key] = {};
        o = o[key];
        return unsafe;
    });
}

function hasKey`,
      ],
    ],
  ],
];

test.runIf(process.env.ALL_CASES)(
  'the real Claude Code takes minimist 1.2.0 to the tests of 1.2.8, one commit per task',
  async () => {
    const section = ([file, title], index) =>
      `### T${index + 1} — ${title}\n- **files/areas:** \`index.js\`\n- **validation:** \`node test/${file}.js\`\n- **status:** pending\n`;
    const r = repo({ 'PLAN.md': TASKS.map(section).join('\n'), '.gitignore': 'node_modules\n' });
    cpSync(join(MODULES, 'minimist-old'), r.dir, { recursive: true });
    cpSync(join(MODULES, 'minimist-new', 'test'), join(r.dir, 'test'), { recursive: true });
    symlinkSync(MODULES, join(r.dir, 'node_modules'));
    r.write({ 'package.json': r.read('package.json').replace('tap test', 'tape test') });
    r.git('add', '-A');
    r.git('commit', '-q', '--amend', '--no-edit');
    const passes = (...args) => !execaSync(args[0], args.slice(1), { cwd: r.dir, reject: false }).failed;
    expect(TASKS.map(([file]) => passes('node', `test/${file}.js`))).toEqual([false, false, false, false, false]);

    const model = await scriptedModel(({ prompt, turn, cwd }) => {
      const source = join(cwd, 'index.js');
      if (prompt.includes('You review one task')) return { text: '{"verdict": "RUGGED", "why": "a scripted verdict"}' };
      const [file, , edits] = TASKS[Number(/## The task: T(\d)/.exec(prompt)[1]) - 1];
      // The first attempt at T3 makes only one of its two edits, and says that it is done.
      const chosen =
        file !== 'kv_short' ? edits : prompt.includes('This check is red') ? edits.slice(1) : edits.slice(0, 1);
      const steps = [
        { tool: 'Read', input: { file_path: source } },
        ...chosen.map(([from, to]) => ({
          tool: 'Edit',
          input: { file_path: source, old_string: from, new_string: to },
        })),
        { tool: 'Bash', input: { command: `node test/${file}.js` } },
      ];
      return steps[turn] ?? { text: 'Fixed. The tests pass.' };
    });
    const flags = ['--agent', 'claude', '--model', useAgent(r, 'claude', model.url)];
    const result = await r.json('run', ...flags).finally(model.close);
    if (process.env.SAVE_OUTPUT) writeFileSync(process.env.SAVE_OUTPUT, result.log);

    expect(result, result.log).toMatchObject({ code: 0, state: 'done', iterations: 6, verified: true });
    expect(result.costUsd).toBeGreaterThan(0);
    expect([r.subjects().length, r.dirt(), passes('npm', 'test')]).toEqual([5, '', true]);
    expect(r.git('diff', '--name-only', 'HEAD~5', '--', 'test', 'package.json')).toBe('');
  },
);
