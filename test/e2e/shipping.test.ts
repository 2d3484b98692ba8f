import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { plan, ROOT, world } from '../support/world.ts';

const { repo, env } = world();

function onGitHub(files) {
  const r = repo(files);
  r.git('init', '-q', '--bare', '../remote.git');
  r.git('remote', 'add', 'origin', '../remote.git');
  r.write({
    '../bin/gh': '#!/bin/sh\nexec node "$OUT/gh.mjs" "$@"\n',
    '../gh.mjs': readFileSync(join(ROOT, 'test/support/gh.mjs')),
  });
  r.env.PATH = `${r.out}/bin:${env.PATH}`;
  return { ...r, pulls: () => JSON.parse(r.noted('github.json')).pulls };
}

describe.concurrent('shipping', () => {
  test('a pull request per run, and a warning of CI that is only on another branch', async () => {
    const r = onGitHub({ 'PLAN.md': plan(2) });
    r.git('checkout', '-qb', 'ci');
    r.write({ '.github/workflows/lint.yml': 'on: push\n' });
    r.commit();
    r.git('checkout', '-q', 'main');
    const result = await r.run('work', '--pr');
    expect(r.pulls()).toMatchObject([{ baseRefName: 'main', headRefName: `ralph/${result.workflowId}` }]);
    expect(r.git('ls-remote', 'origin')).toBe(`${r.git('rev-parse', 'HEAD')}\trefs/heads/ralph/${result.workflowId}`);
    expect(result.log).toMatch(/Pull request: https[\s\S]*lint\.yml on ci/);
  });

  test('a pull request per task, stacked, and at the limit the next task is to land them', async () => {
    const r = onGitHub({ 'PLAN.md': plan(3) });
    const result = await r.run(
      'if told "Land or rebase"; then [ $nth = 3 ] || gh pr merge 1; else work; fi',
      '--pr',
      'task',
      '--max-open-prs',
      '2',
    );
    expect([result.state, r.calls('implement').map(({ task }) => task)]).toEqual([
      'done',
      ['T1', 'T2', 'LAND-1', 'LAND-1', 'T3'],
    ]);
    const [first, second, third] = r.pulls();
    expect([first.baseRefName, second.baseRefName, third.title]).toEqual([
      'main',
      first.headRefName,
      'feat: make part 3',
    ]);
  });

  test('unless a limit is given, no agent is told to merge, however many are open', async () => {
    const r = onGitHub({ 'PLAN.md': plan(4) });
    await r.run('work', '--pr', 'task', '--review', 'off', '--max-iterations', '4');
    expect([r.calls().map(({ task }) => task), r.pulls().length]).toEqual([['T1', 'T2', 'T3', 'T4'], 4]);
  });

  test('a red deploy blocks the run until it is green', async () => {
    const r = onGitHub({ 'PLAN.md': plan(1) });
    const deploys = (...conclusions) =>
      r.write({
        '../github.json': JSON.stringify({
          runs: conclusions.map((conclusion) => ({ workflow: 'deploy.yml', conclusion, url: 'u' })),
        }),
      });
    deploys('', 'failure');
    expect(await r.run('work', '--deploy-workflow', '.github/workflows/deploy.yml')).toMatchObject({
      code: 3,
      reason: expect.stringContaining('deploy.yml is red'),
    });
    expect([r.read('PROGRESS.md'), (await r.json('resume')).code]).toEqual([
      expect.stringContaining('Blockers: the deploy'),
      3,
    ]);
    deploys('success', 'failure');
    expect([(await r.json('resume')).state, r.calls('implement').length]).toEqual(['done', 1]);
  });
});
