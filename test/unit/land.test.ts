import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isCheckedOut, tipOf } from '../../system/git/landing/land.ts';
import { Repo } from '../../system/git/repo.ts';
import { BASE, filesIn, scene } from '../support/landing.ts';

const LANDED = { kind: 'landed' };
const AFTER = { a: 'A\n', b: 'b\n', 'd/x': 'x\n', new: 'new\n' };
const STRIPS = `git config filter.f.clean "sed /output/d"; echo 'a filter=f' > .git/info/attributes`;
const SUBMODULE = (digit) => `mkdir -p sub; git update-index --add --cacheinfo 160000,${digit.repeat(40)},sub`;
const CONFLICT = 'git switch -qc side; echo side > b; git commit -qam side; git switch -q main';

/** What the person has done, their status after the landing, and how their files then differ from `AFTER`. */
test.each([
  ['nothing', {}],
  [
    'unrelated changes',
    { person: 'echo 1 > b; git add b; echo 2 > b; echo u > u', status: 'MM b\n?? u', files: { b: '2\n', u: 'u\n' } },
  ],
  ['the incoming version, untracked and changed', { person: 'echo new > new; echo A > a; rm gone' }],
  ['the incoming version, staged', { person: 'echo new > new; echo A > a; git add -A' }],
  ['the incoming version, ignored', { person: 'echo new > new; echo new > .git/info/exclude' }],
  ['settings for merges', { person: 'git config merge.autoStash true; git config branch.main.mergeOptions --squash' }],
  ['a split index', { person: 'git config core.splitIndex true; git update-index --split-index' }],
  [
    'a lock of a ref that a killed git left',
    { person: 'touch -t 202001010000 .git/HEAD.lock .git/refs/heads/main.lock' },
  ],
  ['an empty folder where a file comes', { person: 'mkdir -p new/empty' }],
  [
    'edits to what is kept',
    {
      person: 'echo 1 > a; git add a; echo 2 > gone',
      kept: ['a', 'gone'],
      files: { a: '1\n', gone: '2\n' },
      status: ' M a\n?? gone',
    },
  ],
  ['SHA-256 ids', { init: '--object-format=sha256' }],
  [
    'other line endings than git would write',
    { person: 'git config core.autocrlf true', files: { a: 'A\r\n', new: 'new\r\n' } },
  ],
  ['a disk without modes', { person: 'git config core.fileMode false; chmod +x a' }],
])('it lands beside %s', async (_name, { person = ':', status = '', files = {}, init, kept }) => {
  const it = await scene({ init });
  it.sh(person);
  expect(await it.land({ kept })).toEqual(LANDED);
  expect(it.sh('git rev-parse main')).toBe(it.landing.commit);
  expect(filesIn(it.root)).toEqual({ ...AFTER, ...files });
  expect(it.sh('git diff-files --name-only -- new')).toBe('');
  expect(it.status()).toBe(status);
  expect(it.saved).toEqual([]);
  expect(it.sh('ls .git')).not.toMatch(/lock|ralph/);
  expect(await it.land()).toEqual(LANDED);
});

test.each([
  ['nothing', ':'],
  ['a file into a folder, and a folder into a file', 'rm -r a d; mkdir a; echo 1 > a/x; echo 2 > d'],
  ['a folder into a link', 'rm -r d; ln -s . d'],
  ['a file into a link that leads nowhere', 'rm a; ln -s missing a'],
  ['a file into a link, and a mode', 'rm a; ln -s b a; chmod +x b'],
  ['only the case of names', 'git mv a A; git mv d D'],
  ['odd names', `echo 1 > 'ü *"\\.txt'; echo 2 > ':(top)'; echo 3 > ./-n; echo 4 > 'two\nlines'`],
  ['more files than fit a command line', 'for n in $(seq 250); do echo $n > d/$n; done'],
  ['line endings by new attributes', `echo '*.bat eol=crlf' > .gitattributes; echo 1 > d/run.bat`],
])('a commit that changes %s lands as a checkout would write it', async (_name, work) => {
  const it = await scene({ work });
  expect(await it.land()).toEqual(LANDED);
  it.sh('git clone -q . ../clone');
  expect(filesIn(it.root)).toEqual(filesIn(join(it.top, 'clone')));
  expect(it.status()).toBe('');
});

test.each([
  ['an edit', 'echo mine > a', 'changes to a are'],
  ['an edit of a file that goes', 'echo mine > gone', 'changes to gone are'],
  ['an edit that is only staged', 'echo mine > a; git add a; echo a > a', 'changes to a are'],
  ['a staged edit under the incoming version', 'echo mine > a; git add a; echo A > a', 'changes to a are'],
  ['a deletion', 'rm a', 'changes to a are'],
  ['a new mode', 'chmod +x a', 'changes to a are'],
  ['an untracked file', 'echo mine > new', 'changes to new are'],
  ['an ignored file', 'echo mine > new; echo new > .git/info/exclude', 'changes to new are'],
  ['an ignored folder', 'mkdir new; echo mine > new/x; echo new > .git/info/exclude', 'changes to new/x are'],
  ['a file that is only in the index', 'mkdir new; echo mine > new/x; git add new; rm -r new', 'changes to new/x are'],
  ['a file where a folder comes', 'echo mine > e', 'changes to e are', 'mkdir e; echo 1 > e/x'],
  ['a link in the place of a folder', 'mv d ../d; ln -s ../d d', 'changes to d/x, d are', 'echo 1 > d/x'],
  ...['skip-worktree', 'assume-unchanged'].map((mark) => [
    `an edit of the same size and time in a file marked ${mark}`,
    `git update-index --${mark} a; touch -r a ../time; echo z > a; touch -r ../time a`,
    'changes to a are',
  ]),
  [
    'a stash that conflicted',
    'echo 1 > a; git stash -q; echo 2 > a; git add a; git stash pop || true',
    'changes to a are',
  ],
  [
    'a name that is not UTF-8',
    ':',
    'not UTF-8',
    `git update-index --add --cacheinfo "100644,$(git rev-parse :a),$(printf 'caf\\351')"; git update-index --skip-worktree "$(printf 'caf\\351')"`,
  ],
  ['autoStash', 'git config merge.autoStash true; echo mine > a', 'changes to a are'],
  ['a merge', `${CONFLICT}; git merge --no-ff --no-commit side`, 'a merge is under way'],
  ['a cherry-pick', `${CONFLICT}; git cherry-pick side~ || true`, 'a cherry-pick is under way'],
  ['a rebase', 'GIT_SEQUENCE_EDITOR="echo break >" git rebase -i HEAD', 'a rebase is under way'],
  ['a bisect', 'git bisect start; git checkout -q --detach', 'a bisect is under way'],
  ['another worktree', 'git switch -qc other; git worktree add -q ../second main', /checked out in \S+second/],
  [
    'a rebase in another worktree',
    'git switch -qc other; git worktree add -q ../second main; cd ../second; GIT_SEQUENCE_EDITOR="echo break >" git rebase -i HEAD',
    /checked out in \S+second/,
  ],
  [
    'a filter that fails',
    `git config filter.f.smudge false; git config filter.f.clean cat; git config filter.f.required true; echo 'new filter=f' > .git/info/attributes`,
    'filter',
  ],
])('%s blocks it, and nothing changes', async (_name, person, why, work) => {
  const it = await scene({ work });
  it.sh(person);
  const before = it.state();
  const answer = await it.land();
  expect(answer).toMatchObject({ kind: 'blocked', isBrief: false });
  expect(answer.why).toMatch(why);
  expect(it.state()).toEqual(before);
  expect(it.sh('ls .git')).not.toMatch(/lock|ralph/);
});

test("somebody else's lock of the index is waited for", async () => {
  const it = await scene();
  it.sh('touch -t 202001010000 .git/index.lock');
  expect(await it.land()).toMatchObject({ kind: 'blocked', isBrief: true, why: expect.stringContaining('index.lock') });
  it.sh('rm .git/index.lock');
  expect(await it.land()).toEqual(LANDED);
});

test('a commit whose message is open goes through', async () => {
  const it = await scene();
  it.sh('echo mine > b; git add b');
  const env = { ...process.env, GIT_EDITOR: 'echo open; while [ ! -e ../go ]; do sleep 0.05; done; echo Mine >' };
  const git = spawn('git', ['commit', '-q'], { cwd: it.root, env });
  onTestFinished(() => git.kill());
  await once(git.stdout, 'data');
  const answer = await it.land();
  it.sh('touch ../go');
  expect(await once(git, 'exit')).toEqual([0, null]);
  expect(answer).toMatchObject({ kind: 'blocked', isBrief: true, why: expect.stringContaining('git commit') });
  expect(await it.land()).toEqual({ kind: 'moved' });
});

test('content that a filter leaves out is saved first', async () => {
  const it = await scene();
  it.sh(`${STRIPS}; echo output >> a`);
  expect(await it.land()).toEqual(LANDED);
  expect(it.saved).toEqual([['a', 'a\noutput\n']]);
});

test('a file that is saved in the middle of the landing stays, and the rest is undone', async () => {
  const it = await scene();
  it.sh(`git config filter.f.smudge "echo late > a; cat"; echo 'new filter=f' > .git/info/attributes`);
  const before = it.state();
  expect(await it.land()).toEqual({ kind: 'blocked', why: 'a is being edited', isBrief: true });
  expect(it.state()).toEqual({ ...before, files: { ...before.files, a: 'late\n' } });
});

test('marks in the index stay', async () => {
  const it = await scene({ work: 'echo A > a; echo B > b' });
  it.sh('git update-index --skip-worktree a; git update-index --assume-unchanged b');
  expect(await it.land()).toEqual(LANDED);
  expect(it.sh('git ls-files -v a b; cat a b')).toBe('S a\nh b\nA\nB');
});

test.each(['--no-sparse-index', '--sparse-index'])('a sparse checkout stays sparse (%s)', async (option) => {
  const it = await scene({
    base: `${BASE}; mkdir out; echo 1 > out/x; echo 1 > out/y`,
    work: 'echo 2 > out/x; rm out/y; echo 2 > out/z; echo 2 > d/z',
  });
  it.sh(`git sparse-checkout set --cone ${option} d`);
  expect(await it.land()).toEqual(LANDED);
  expect(Object.keys(filesIn(it.root))).toEqual(['a', 'b', 'd/x', 'd/z', 'gone']);
  expect(it.sh('git ls-files -t out')).toBe('S out/x\nS out/z');
  expect(it.status()).toBe('');
});

test("a submodule's pointer moves or goes, and its files stay", async () => {
  for (const work of [SUBMODULE('2'), 'git rm -q sub']) {
    const it = await scene({ base: SUBMODULE('1'), work });
    it.sh('echo mine > sub/file');
    expect(await it.land()).toEqual(LANDED);
    expect(it.sh('git diff --cached --name-only')).toBe('');
    expect(filesIn(it.root)).toEqual({ 'sub/file': 'mine\n' });
  }
});

test('no hook runs', async () => {
  const it = await scene();
  for (const hook of ['post-merge', 'post-checkout', 'reference-transaction', 'post-index-change'])
    it.sh(`printf '#!/bin/sh\\ntouch ${it.top}/ran' > .git/hooks/${hook}; chmod +x .git/hooks/${hook}`);
  expect(await it.land()).toEqual(LANDED);
  expect(existsSync(join(it.top, 'ran'))).toBe(false);
});

test('a branch that has moved, forwards or back, is left alone', async () => {
  const it = await scene({ base: `git commit -q --allow-empty -m first; ${BASE}` });
  for (const person of ['git commit -q --allow-empty -m mine', 'git reset -q --hard HEAD~2']) {
    it.sh(person);
    const before = it.state();
    expect(await it.land()).toEqual({ kind: 'moved' });
    expect(it.state()).toEqual(before);
  }
});

test('a commit that landed and was dropped does not come back', async () => {
  const it = await scene();
  await it.land();
  it.sh('git reset -q --hard HEAD~');
  const before = it.state();
  expect(await it.land()).toEqual(LANDED);
  expect(it.state()).toEqual(before);
});

test.each(['refs/heads/main', 'refs/heads/new/branch', 'refs/ralph/line'])(
  '%s moves alone when another branch is checked out',
  async (ref) => {
    const it = await scene();
    it.sh('git switch -qc other; echo mine > a');
    const { files } = it.state();
    expect(await isCheckedOut(it.landing.repo, ref)).toBe(false);
    expect(await it.land({ ref })).toEqual(LANDED);
    expect(await tipOf(it.landing.repo, ref)).toBe(it.landing.commit);
    expect(it.sh('git rev-parse HEAD')).toBe(it.landing.expected);
    expect(filesIn(it.root)).toEqual(files);
  },
);

test('a detached HEAD moves, unless it has been put on a branch', async () => {
  const it = await scene();
  expect(await tipOf(it.landing.repo, null)).toBe(null);
  expect(await it.land({ ref: null })).toEqual({ kind: 'moved' });
  it.sh('git checkout -q --detach');
  expect(await it.land({ ref: null })).toEqual(LANDED);
  expect(it.sh('git rev-parse HEAD main').split('\n')).toEqual([it.landing.commit, it.landing.expected]);
  expect(filesIn(it.root)).toEqual(AFTER);
});

test('a branch that is being rebased is still checked out, and where it was', async () => {
  const it = await scene();
  it.sh('git commit -q --allow-empty -m mine; GIT_SEQUENCE_EDITOR="echo break >" git rebase -i HEAD~');
  const { repo, ref } = it.landing;
  expect([await isCheckedOut(repo, ref), await isCheckedOut(repo, null)]).toEqual([true, false]);
  expect([await tipOf(repo, ref), await tipOf(repo, null)]).toEqual([it.sh('git rev-parse main'), null]);
});

test('a branch without commits is made, with its files', async () => {
  const it = await scene();
  it.sh('git switch -q --orphan first');
  expect(await it.land({ ref: 'refs/heads/first' })).toEqual(LANDED);
  expect([filesIn(it.root), it.status()]).toEqual([AFTER, '']);
});

test('it lands in a linked worktree, and in a folder whose repository is elsewhere', async () => {
  const it = await scene();
  const second = join(it.top, 'second');
  it.sh('git worktree add -q -b second ../second');
  const linked = new Repo({ ...it.landing.repo.info, root: second, gitDir: join(it.root, '.git/worktrees/second') });
  expect(await it.land({ repo: linked })).toMatchObject({ why: expect.stringContaining(`checked out in ${it.root} `) });
  expect(await it.land({ repo: linked, ref: 'refs/heads/second' })).toEqual(LANDED);
  expect(filesIn(second)).toEqual(AFTER);

  const gitDir = join(it.top, 'shadow');
  it.sh('git worktree remove ../second; mv .git ../shadow');
  const shadow = new Repo({ root: it.root, gitDir, commonDir: gitDir, hooksDir: gitDir, kind: 'shadow' });
  expect(await it.land({ repo: shadow })).toEqual(LANDED);
  expect([filesIn(it.root), it.sh('ls -A')]).toEqual([AFTER, 'a\nb\nd\nnew']);
});

test('of two runs that land at once, one lands and the other learns that the branch has moved', async () => {
  const it = await scene();
  const other = it.sh('echo B > b; git commit -qam other; git rev-parse HEAD; git reset -q --hard HEAD~');
  const persist = async (more) => {
    for (;;) {
      const answer = await it.land(more);
      if (!answer.isBrief) return answer.kind;
    }
  };
  const answers = await Promise.all([persist({}), persist({ commit: other, folder: join(it.top, 'other') })]);
  expect(answers.toSorted()).toEqual(['landed', 'moved']);
  expect(it.status()).toBe('');
});

test('a switch to the branch in the instant of its landing leaves no old files under the new commit', async () => {
  const it = await scene();
  const git = it.sh('git switch -qc other; mkdir ../bin; command -v git');
  const script = `#!/bin/sh\ncase "$*" in *update-ref*) ${git} switch -q main;; esac\nexec ${git} "$@"`;
  writeFileSync(join(it.top, 'bin/git'), script, { mode: 0o755 });
  vi.stubEnv('PATH', `${it.top}/bin:${process.env.PATH}`);
  expect(await it.land().finally(vi.unstubAllEnvs)).toEqual(LANDED);
  it.sh('git switch -q main');
  expect([filesIn(it.root), it.status()]).toEqual([AFTER, '']);
});
