import { expect, test } from 'vitest';
import { copiesIn, fatesOf } from '../../system/git/rewritten.ts';
import { scene } from '../support/landing.ts';

const MINE = 'echo mine >> app; git commit -qam mine';

/** Two tasks have added to one file. Each gives the subject of the commit that holds it in the end. */
test.each([
  ['commits on top', MINE, ['one', 'two']],
  ['drops the last', 'git reset -q --hard HEAD~', ['one', null]],
  ['drops both', 'git reset -q --hard HEAD~2', [null, null]],
  ['drops both, and edits their file', `git reset -q --hard HEAD~2; ${MINE}`, [null, null]],
  ['drops all but a tick', 'git reset -q HEAD~; git commit -qm ticks plan', ['one', null]],
  ['reverts the last', 'git revert --no-edit HEAD', ['one', null]],
  ['reverts it, and then the revert', 'git revert --no-edit HEAD; git revert --no-edit HEAD', ['one', 'two']],
  ['rewrites the last', 'echo other > app; git commit -qa --amend --no-edit', ['one', 'two']],
  ['rewords the last', 'git commit -q --amend -m better', ['one', 'better']],
  ['squashes both', 'git reset -q --soft HEAD~2; git commit -qm both', ['both', 'both']],
  ['rebases both', 'git rebase -q --onto "$(git commit-tree -p HEAD~2 -m up HEAD~2^{tree})" HEAD~2', ['one', 'two']],
])('a person %s', async (_name, person, wanted) => {
  const it = await scene({ base: 'echo start > app', work: ':' });
  const commits = ['one', 'two'].map((task) =>
    it.sh(`echo ${task} >> app; echo ${task} >> plan; git add -A; git commit -qm ${task}; git rev-parse HEAD`),
  );
  it.sh(person);
  const now = it.sh('git rev-parse HEAD');
  const fates = await fatesOf(it.landing.repo, commits, { old: commits[1], now, skips: (path) => path === 'plan' });
  const subjects = new Map(
    it
      .sh('git log --format="%H %s"')
      .split('\n')
      .map((line) => line.split(' ')),
  );
  const holders = commits.map((commit) => (fates.has(commit) ? fates.get(commit) : commit));
  expect(holders.map((commit) => commit && subjects.get(commit))).toEqual(wanted);
});

test.each([
  ['another run', 'echo 2 > a; git commit -qa -m same -m "Ralph-Run: two"'],
  ['other files', 'echo 2 > b; git commit -qa -m same -m "Ralph-Run: one"'],
])('a commit with the same time and subject, but of %s, is no copy', async (_name, other) => {
  const it = await scene();
  it.sh(`export GIT_AUTHOR_DATE='1700000000 +0000'
    echo 1 > a; git commit -qa -m same -m "Ralph-Run: one"; git switch -qc other HEAD~; ${other}`);
  expect(await copiesIn(it.landing.repo, 'other', 'main')).toEqual(new Map());
});
