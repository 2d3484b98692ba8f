import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { installAgents, useAgent } from '../support/agents.ts';
import { scriptedModel } from '../support/model.ts';
import { hasTools, TOOLCHAIN_ENV } from '../support/toolchains.ts';
import { world } from '../support/world.ts';
import { cargo } from './ordinary/cargo.ts';
import { go } from './ordinary/go.ts';
import { jest } from './ordinary/jest.ts';
import { maven } from './ordinary/maven.ts';
import { pnpm } from './ordinary/pnpm.ts';
import { uv } from './ordinary/uv.ts';

// Ordinary repositories with their real tools, the real Claude Code, and a scripted model that is always right.
// `npm run bench:ordinary` runs all six in a checkout, and two in other ways. Otherwise two are run, and the first
// task of the one with hooks.

const REPOSITORIES = { pnpm, jest, uv, go, cargo, maven };
const CASES = process.env.ALL_REPOSITORIES
  ? [...Object.keys(REPOSITORIES).map((name) => [name, 'no flag']), ['jest', '--worktree'], ['go', '--in-place']]
  : [
      ['pnpm', 'no flag', 1],
      ['go', '--in-place'],
    ];
/** Markdown that every formatter and linter would rewrite. */
const LESSON = `Lesson: *keep*   __this__ <b>in</b> mind | see http://example.com ${'and so on '.repeat(15)}`;

const { repo, env } = world();
const rows = [];
beforeAll(installAgents);
afterAll(() => {
  const head = [
    'Repository',
    'Where',
    'Tasks',
    'Implement calls',
    'Review calls',
    'Gates found',
    'Ending',
    'Own checks afterwards',
  ];
  if (process.env.ALL_REPOSITORIES)
    process.stdout.write(
      [head, head.map(() => '---'), ...rows.sort()].map((row) => `| ${row.join(' | ')} |\n`).join(''),
    );
});

test.concurrent.for(CASES)(
  '%s, %s: each task takes one implement call and one review',
  { timeout: 900_000 },
  async ([name, where, most], { skip }) => {
    const { needs, files, setup, checks, tasks, history = [], subjects = /^[a-z]+: / } = REPOSITORIES[name];
    skip(!hasTools(needs), `needs ${needs.join(', ')}`);
    const titles = Object.keys(tasks).slice(0, most);
    const r = repo({ ...files, 'PLAN.md': `# Plan\n\n${titles.map((title) => `- [ ] ${title}\n`).join('')}` });
    const failedTools = [];
    const model = await scriptedModel(({ prompt, turn, body }) => {
      const results = body.messages.flatMap(({ content }) => content).filter((part) => part.is_error);
      failedTools.push(...results.map(({ content }) => content));
      if (prompt.includes('You review one task'))
        return { text: '{"verdict": "RUGGED", "why": "It does *what*  was asked."}' };
      return (
        Object.values(tasks)[Number(/## The task: T(\d)/.exec(prompt)[1]) - 1].flat()[turn] ?? {
          text: `Done.\n${LESSON}`,
        }
      );
    });
    Object.assign(r.env, TOOLCHAIN_ENV);
    useAgent(r, 'claude', model.url);
    const shell = (command, more = {}) =>
      execa('sh', ['-c', command], {
        cwd: r.dir,
        env: { ...env, ...r.env, ...more },
        extendEnv: false,
        all: true,
        reject: false,
        stdin: 'ignore',
      });
    const made = await shell([...setup, 'git add -A', 'git commit -q --no-verify --amend --no-edit'].join(' && '));
    expect(made.exitCode, made.all).toBe(0);
    for (const subject of history) r.commit(subject);
    const start = r.git('rev-parse', 'HEAD');

    const result = await r.json('run', '--allow-install', ...(where === 'no flag' ? [] : [where])).finally(model.close);
    const branch = result.branch === 'main' ? null : result.branch;
    const install = { pnpm: 'pnpm install --frozen-lockfile', jest: 'npm ci' }[name] ?? 'true';
    const after = await shell(`${branch ? `git merge -q ${branch} && ` : ''}${install} && ${checks}`, { START: start });
    const calls = (role) => r.ledger().filter((call) => call.role === role).length;
    const gates = /own checks are the gates: (.*)\. To have/.exec(result.log)?.[1].split('; ') ?? [];
    rows.push([
      name,
      where,
      titles.length,
      calls('implement'),
      calls('review'),
      gates.length,
      result.state,
      after.failed ? 'red' : 'green',
    ]);

    expect(
      { state: result.state, failedTools, implement: calls('implement'), review: calls('review') },
      result.log,
    ).toEqual({
      state: 'done',
      failedTools: [],
      implement: titles.length,
      review: titles.length,
    });
    expect(after.exitCode, after.all).toBe(0);
    expect(
      { dirt: r.dirt(), stash: r.git('stash', 'list'), warnings: result.handoff.includes('Warnings:') },
      result.log,
    ).toEqual({
      dirt: '',
      stash: '',
      warnings: false,
    });
    // The ticks of neighbouring lines have a commit of their own.
    expect(r.git('log', '--format=%s', `${start}..`).split('\n')).toEqual(
      Array(titles.length + Number(titles.length > 1)).fill(expect.stringMatching(subjects)),
    );
    // The rehearsal, and each commit.
    if (name === 'pnpm') expect(r.noted('hook')).toBe('ran\n'.repeat(titles.length + 1 + Number(titles.length > 1)));
  },
);
