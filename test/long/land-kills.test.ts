import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { statOf } from '../../system/disk/files.ts';
import { filesIn, scene } from '../support/landing.ts';

let program = '';
beforeAll(() => {
  program = join(mkdtempSync(join(tmpdir(), 'ralph-land-')), 'land-once.mjs');
  buildSync({
    entryPoints: ['test/support/land-once.ts'],
    outfile: program,
    bundle: true,
    platform: 'node',
    format: 'esm',
  });
});
afterAll(() => rmSync(dirname(program), { recursive: true }));

async function wasKilled({ landing }, killAt) {
  const options = { detached: true, stdio: 'inherit' };
  const [code, signal] = await once(
    spawn(process.execPath, [program, JSON.stringify({ landing, killAt })], options),
    'exit',
  );
  expect(signal ?? code).toBeOneOf(['SIGKILL', 0]);
  return signal !== null;
}

const work = 'echo A > a; echo new > new; rm -r gone d; echo file > d';
const AFTER = { a: 'A\n', b: 'mine\n', d: 'file\n', new: 'new\n' };

test('a landing that is killed at any step loses nothing, whatever the person does next', async () => {
  const it = await scene({ work });
  it.sh('echo mine > b; git add b');
  const before = it.state();
  it.sh('cp -a person start', it.top);
  const restore = (name) => it.sh(`rm -rf person; cp -a ${name} person`, it.top);
  let halfDone = 0;
  for (let step = 1; await wasKilled(it, step); step++, restore('start')) {
    const hadMoved = it.sh('git rev-parse HEAD') === it.landing.commit;
    const isHalfDone = !hadMoved && JSON.stringify(it.state()) !== JSON.stringify(before);
    if (isHalfDone) it.sh('rm -rf killed; cp -a person killed', it.top);
    expect(await it.land(), `step ${step}`).toEqual({ kind: 'landed' });
    expect([filesIn(it.root), it.status()], `step ${step}`).toEqual([AFTER, 'M  b']);
    expect(it.sh('ls .git')).not.toMatch(/^(.*\.lock|ralph-landing)$/m);
    if (!isHalfDone) continue;

    restore('killed');
    if (halfDone++ % 2) {
      it.sh('echo edited > a');
      expect(await it.land(), `step ${step}`).toMatchObject({ kind: 'blocked' });
      expect(it.state(), `step ${step}`).toEqual({ ...before, files: { ...before.files, a: 'edited\n' } });
    } else {
      it.sh('rm .git/index.lock; git commit -qam mine');
      expect(await it.land(), `step ${step}`).toEqual({ kind: 'moved' });
      // What they did not commit of the landing is undone, and nothing that they committed is.
      expect(it.status(), `step ${step}`).toMatch(/^(\?\? (a|d\/x|gone)\n?)*$/);
      expect(it.sh('git show HEAD:b')).toBe('mine');
    }
  }
  expect(halfDone).toBeGreaterThan(10);
});

test('undoing a killed landing can be killed too', async () => {
  const it = await scene({ work });
  const before = it.state();
  it.sh('mkdir ../bin');
  const killer = `case "$*" in *update-ref*) : > .git/HEAD.lock; : > .git/refs/heads/main.lock; kill -9 0;; esac`;
  writeFileSync(join(it.top, 'bin/git'), `#!/bin/sh\n${killer}\nexec ${it.sh('command -v git')} "$@"`, { mode: 0o755 });
  const { PATH } = process.env;
  process.env.PATH = `${it.top}/bin:${PATH}`;
  expect(await wasKilled(it, 0).finally(() => Object.assign(process.env, { PATH }))).toBe(true);
  it.sh('echo edited > new; cp -a . ../killed');
  for (let step = 1, isCut = true; isCut; step++) {
    it.sh('rm -rf person; cp -a killed person', it.top);
    isCut = (await wasKilled(it, step)) && statOf(join(it.root, '.git/ralph-landing')) !== null;
    expect((await it.land()).why, `step ${step}`).toContain('changes to new are');
    expect(it.state(), `step ${step}`).toEqual({ ...before, files: { ...before.files, new: 'edited\n' } });
  }
  it.sh('rm new');
  expect(await it.land()).toEqual({ kind: 'landed' });
});

const PATHS = ['a', 'b', 'a/in', 'b/c', 'b/c/deep', 'ü *.txt', 'z'];
const edit = fc.record({ path: fc.constantFrom(...PATHS), content: fc.constantFrom(null, '1', '2', '+x1', '->z') });
const edits = (maxLength) => fc.array(edit, { maxLength });
const marking = fc.constantFrom('', '--skip-worktree', '--assume-unchanged');

function apply(root, list) {
  for (const { path, content } of list) {
    for (let parent = dirname(path); parent !== '.'; parent = dirname(parent))
      if (statOf(join(root, parent))?.isDirectory() === false) rmSync(join(root, parent));
    if (statOf(join(root, path))) rmSync(join(root, path), { recursive: true });
    if (!content) continue;
    mkdirSync(dirname(join(root, path)), { recursive: true });
    if (content.startsWith('->')) symlinkSync(content.slice(2), join(root, path));
    else writeFileSync(join(root, path), content.replace('+x', ''));
    if (content.startsWith('+x')) chmodSync(join(root, path), 0o755);
  }
}

test('any commit lands on any folder with all that is theirs intact, or changes nothing', async () => {
  const seen = { landed: 0, blocked: 0 };
  const property = fc.asyncProperty(edits(6), edits(3), edits(1), edits(2), marking, fc.boolean(), async (...given) => {
    const [base, change, staged, unstaged, mark, ignoresAll] = given;
    const it = await scene({ base: ':', work: ':' });
    const indexed = () =>
      Object.fromEntries(
        it
          .sh('git ls-files -sz')
          .split('\0')
          .filter(Boolean)
          .map((line) => line.split('\t').reverse()),
      );
    const commit = (list) => {
      apply(it.root, list);
      const sha = it.sh('git add -A; git commit -q --allow-empty -m edit; git rev-parse HEAD');
      return { sha, files: filesIn(it.root), index: indexed() };
    };
    const [from, to] = [commit(base), commit(change)];
    it.sh('git reset -q --hard HEAD~');
    apply(it.root, staged);
    it.sh(`git add -A; echo '${ignoresAll ? '*' : ''}' > .git/info/exclude`);
    if (
      mark === '--assume-unchanged' ||
      (mark && unstaged.length === 0) ||
      (mark && unstaged.every(({ path, content }) => content && path in from.files))
    )
      it.sh(`git ls-files -z | git update-index ${mark} -z --stdin`);
    apply(it.root, unstaged);
    const [before, theirs] = [it.state(), { files: filesIn(it.root), index: indexed() }];

    const { kind } = await it.land({ expected: from.sha, commit: to.sha });
    seen[kind]++;
    const differing = (one, other) => PATHS.filter((path) => one[path] !== other[path]);
    const touched = differing(from.files, to.files);
    if (kind === 'blocked') {
      const edited = [...differing(from.files, theirs.files), ...differing(from.index, theirs.index)];
      expect(
        edited.some((one) => touched.some((other) => `${one}/`.startsWith(`${other}/`) || other.startsWith(`${one}/`))),
      ).toBe(true);
      return void expect(it.state()).toEqual(before);
    }
    expect(it.sh('git rev-parse HEAD')).toBe(to.sha);
    for (const [part, now] of Object.entries({ files: filesIn(it.root), index: indexed() })) {
      const wanted = (path) =>
        (touched.includes(path) && theirs[part][path] === from[part][path] ? to : theirs)[part][path];
      expect(PATHS.map((path) => now[path])).toEqual(PATHS.map(wanted));
      expect(touched.map((path) => now[path])).toEqual(touched.map((path) => to[part][path]));
    }
  });
  await fc.assert(property, { seed: 22, numRuns: Number(process.env.LAND_RUNS ?? 60) });
  expect(Math.min(seen.landed, seen.blocked)).toBeGreaterThan(5);
});
