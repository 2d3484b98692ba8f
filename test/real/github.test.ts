import { describe, expect, test } from 'vitest';
import { pullRequest, standInGitHub } from '../support/github.ts';
import { plan, world } from '../support/world.ts';

// The real `gh`, against a stand-in for GitHub.
const { repo } = world();

describe.concurrent('gh', () => {
  test("a stack lands on the branch below it, and a stranger's ralph/ branch is neither counted nor offered", async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const { pulls, addRemote } = await standInGitHub(r, { pulls: [pullRequest(1, 'stranger:ralph/gift', 'main')] });
    addRemote('origin', 'team');
    const land = `for n in $(sed -n 's/^- #\\([0-9]*\\) .*/\\1/p' "$P"); do gh api -X PUT repos/team/shop/pulls/$n/merge; done`;
    const result = await r.run(
      `if told "Land or rebase"; then ${land}; else work; fi`,
      '--pr',
      'task',
      '--max-open-prs',
      '2',
    );
    expect(
      r.calls('implement').map(({ task }) => task),
      result.log,
    ).toEqual(['T1', 'T2', 'LAND-1', 'T3']);
    expect(pulls, result.log).toMatchObject([
      { state: 'OPEN' },
      { state: 'MERGED', baseRefName: 'main' },
      { state: 'MERGED', baseRefName: 'main', body: expect.stringContaining('stacked on #2') },
      { state: 'OPEN', baseRefName: 'main' },
    ]);
  });

  test("from a fork, the head has the fork's owner, and the person's own pull requests count", async () => {
    const r = repo({ 'PLAN.md': plan(3) });
    const { pulls, addRemote } = await standInGitHub(r);
    addRemote('origin', 'me');
    addRemote('upstream', 'team');
    const result = await r.run('work', '--pr', 'task', '--max-open-prs', '2', '--max-iterations', '3');
    expect(
      r.calls('implement').map(({ task }) => task),
      result.log,
    ).toEqual(['T1', 'T2', 'LAND-1']);
    const fromFork = { headRepositoryOwner: { login: 'me' }, baseRefName: 'main' };
    expect(pulls).toMatchObject([fromFork, fromFork]);
  });

  test.for([
    ['main', 'failure', 'success', 'escalated'],
    ['main', 'success', 'failure', 'done'],
    ['feature', 'failure', 'success', 'escalated'],
  ])(
    'on %s, with a deploy of main that is a %s and a later %s elsewhere, a run is %s',
    async ([branch, own, other, state]) => {
      const r = repo({ 'PLAN.md': plan(1) });
      const runs = [
        { head_branch: 'experiment', conclusion: other },
        { head_branch: 'main', conclusion: own },
      ];
      (await standInGitHub(r, { runs })).addRemote('origin', 'team');
      r.git('checkout', '-qB', branch);
      const result = await r.run('work', '--deploy-workflow', 'deploy.yml');
      expect(result, result.log).toMatchObject({ state, reason: expect.not.stringContaining('could not be checked') });
    },
  );
});
