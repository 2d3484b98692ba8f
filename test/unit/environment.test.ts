import { existsSync, linkSync, mkdirSync, rmSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { show } from '../../checkouts/checkout.ts';
import { equip, spoil } from '../../checkouts/environment/index.ts';
import { ownIgnored } from '../../checkouts/environment/own.ts';
import { release } from '../../checkouts/pool.ts';
import { commit, git, read, sh, useMachine, write } from '../support/clones.ts';
import { contentsOf, equipped, runIn } from '../support/equipped.ts';

const machine = useMachine();
const TRIAL = { run: 'run', purpose: 'trial' };
const FRESH = { run: 'run', purpose: 'fresh' };

async function ready(root, more = {}, holder = undefined) {
  const clone = await machine.clone(root, more, holder);
  expect((await equipped(clone)).failure).toBeNull();
  return clone;
}

function link(root, links) {
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(target, join(root, path));
  }
}

/** Puts a program on PATH. */
function provide(name, script) {
  write(machine.top, { [`bin/${name}`]: `#!/bin/sh\n${script}\n` }, 0o755);
  vi.stubEnv('PATH', `${machine.top}/bin:${process.env.PATH}`);
}

/** A project whose `npm` installs the text of the lockfile. */
function nodeProject(more = {}) {
  provide(
    'npm',
    'grep -q broken package-lock.json && exit 1; mkdir -p node_modules; cp package-lock.json node_modules/x',
  );
  return machine.repository('app', {
    '.gitignore': 'node_modules\n',
    'package.json': '{"dependencies": {"x": "1"}}',
    'package-lock.json': 'one',
    ...more,
  });
}

test("a checkout can read all of a person's files, and change none", async () => {
  const root = machine.repository('app', {
    '.gitignore': 'data\nnode_modules\nstore\n.env\n',
    'package.json': '{}',
    'packages/a/index.js': 'theirs',
  });
  const out = dirname(root);
  const theirs = ['data/own', 'node_modules/x/index.js', '../disk/photo', '../lib/index.js', '../mount/db', '../key'];
  write(root, { ...Object.fromEntries(theirs.map((path) => [path, 'theirs'])), '.env': `DATA=${root}/data\n` });
  link(root, {
    committed: join(out, 'mount'),
    'committed-file': join(out, 'key'),
    'committed-own': join(root, 'data'),
  });
  commit(root);
  linkSync(join(out, 'key'), join(root, 'data/hard'));
  link(root, {
    store: join(out, 'disk'),
    'data/absolute': join(root, 'packages/a'),
    'data/chain': 'far',
    'data/far': '../../disk',
    'data/loop': 'loop',
    'node_modules/@scope/a': '../../packages/a',
    'node_modules/lib': join(out, 'lib'),
    '../lib/back': root,
    '../lib/self': '.',
  });
  const ways = [
    ...['data/own', 'data/hard', 'data/absolute/index.js', 'data/chain/photo', 'store/photo'],
    ...['x', '@scope/a', 'lib', 'lib/self', 'lib/back/packages/a'].map((path) => `node_modules/${path}/index.js`),
    ...['committed/db', 'committed-file', 'committed-own/own'],
  ];
  const before = contentsOf(out);
  const clone = await ready(root, {}, TRIAL);
  await equipped(clone);
  expect(ways.map((path) => [path, read(clone.workdir, path)])).toEqual(ways.map((path) => [path, 'theirs']));
  sh(
    clone.workdir,
    `. ./.env; for way in ${ways.join(' ')} "$DATA/own"; do echo spoilt > "$way"; done; rm -r store/* committed/*`,
  );
  await clone.moveTo(git(root, 'rev-parse', 'HEAD'));
  await equipped(clone);
  expect([read(clone.workdir, 'store/photo'), contentsOf(out)]).toEqual(['theirs', before]);
});

test("nothing is written or removed through a link that took a copied folder's place", async () => {
  const root = machine.repository('app', { '.gitignore': 'data\n*.db\n', 'sub/a': '' });
  write(root, { 'data/a': 'one', 'sub/x.db': 'one', '../victim/a': 'mine', '../victim/x.db': 'mine' });
  for (const holder of [undefined, TRIAL]) {
    const clone = await ready(root, {}, holder);
    sh(clone.workdir, `rm -r data sub; ln -s ${root}/../victim data; ln -s ${root}/../victim sub`);
    write(root, { 'data/a': `two ${holder}`, 'data/b': 'new', 'sub/x.db': `two ${holder}` });
    await equipped(clone);
  }
  expect(sh(root, 'cd ../victim; grep -r . | sort')).toBe('a:mine\nx.db:mine');
});

test('what is too large, or holds the repository itself, is left out and named once', async () => {
  const root = machine.repository('app', { '.gitignore': 'videos\nsmall\ndist\nasked\n' });
  write(root, { 'videos/a': '', 'small/b': 'b', 'dist/c': '', '../far/d': '', 'asked/e': '' });
  for (const path of ['videos/a', 'dist/c', '../far/d']) truncateSync(join(root, path), 2 ** 30);
  link(root, { 'small/far': join(root, '../far'), 'small/up': dirname(root) });
  const clone = await machine.clone(root);
  const { warnings } = await equipped(clone);
  expect(warnings).toEqual([
    expect.stringMatching(/without videos, small\/(far, small\/up|up, small\/far), .*--share/),
  ]);
  expect(sh(clone.workdir, 'ls -d asked/* small/* videos dist 2>/dev/null || true')).toBe('asked/e\nsmall/b');
  expect((await equipped(clone)).warnings).toEqual([]);
});

test("where work is done its own files stay, and the person's later changes arrive", async () => {
  const root = machine.repository('app', { '.gitignore': '.env\nout\ndata\n*.log\nlogs\n' });
  write(root, { '.env': 'A=1', 'data/kept': 'theirs', 'data/gone': '', 'logs/run': 'withheld', 'notes/a.log': '' });
  const clone = await ready(root, { withheld: ['logs'] });
  write(clone.workdir, { 'data/kept': 'agent', 'out/deep/results': 'agent', 'data/new': '', 'notes/source.js': '' });
  write(clone.workdir, { 'data/__pycache__/a.pyc': '', 'data/node_modules/x': '' });
  write(root, { '.env': 'A=2' });
  rmSync(join(root, 'data/gone'));
  await equipped(clone);
  const files = ['.env', 'data/kept', 'data/gone', 'out/deep/results', 'logs/run'];
  expect(files.map((path) => read(clone.workdir, path))).toEqual(['A=2', 'agent', null, 'agent', null]);
  expect((await ownIgnored(clone)).sort()).toEqual(['data/kept', 'data/new', 'out/']);
  expect(git(clone.workdir, 'status', '--porcelain')).toBe('?? notes/');
});

test.for(['trial', 'next holder'])(
  "for a %s the ignored files are the person's again, and only changed ones are copied",
  async (kind) => {
    const root = machine.repository('app', { '.gitignore': 'data\n*.tmp\n' });
    write(root, { 'data/same': '1', 'data/changed': '1', 'data/sub/deleted': '1' });
    let clone = await ready(root, {}, kind === 'trial' ? TRIAL : undefined);
    const copiedAt = () => statSync(join(clone.workdir, 'data/same')).ctimeMs;
    const first = copiedAt();
    sh(clone.workdir, 'printf 2 > data/changed; rm -r data/sub; touch data/sub left.tmp; mkdir -p data/more/x');
    if (kind === 'trial') await equipped(clone);
    else {
      await release(clone.project, clone.holder);
      clone = await ready(root);
    }
    expect(sh(clone.workdir, 'ls . data; cat data/changed data/sub/deleted')).toBe(
      '.:\ndata\n\ndata:\nchanged\nsame\nsub\n11',
    );
    expect([copiedAt(), await ownIgnored(clone)]).toEqual([first, []]);
  },
);

test('a fresh clone gets only the listed paths, and installs by the lockfile', async () => {
  const root = nodeProject({ '.gitignore': 'node_modules\n*.local\n' });
  write(root, { 'old.local': '', 'new.local': '', 'node_modules/undeclared': '' });
  const clone = await machine.clone(root, {}, FRESH);
  const { ran } = await equipped(clone, { only: ['old.local', 'node_modules/'] });
  expect([ran, sh(clone.workdir, 'ls *.local node_modules/*')]).toEqual([
    [expect.stringMatching(/^npm ci/)],
    'node_modules/x\nold.local',
  ]);
});

test('--share links a path, and --copy takes what is untracked but never what another commit tracks', async () => {
  const root = machine.repository('app', { '.gitignore': 'big/\n', 'fixtures/old': '' });
  const start = git(root, 'rev-parse', 'HEAD');
  commit(root, { 'fixtures/later': '' });
  write(root, { 'big/model': 'theirs', 'fixtures/untracked': '', 'notes/a': '' });
  const clone = await machine.clone(root, { options: { share: ['big'], copy: ['fixtures', 'notes'] } }, TRIAL);
  await clone.moveTo(start);
  await equipped(clone);
  await equipped(clone);
  expect(sh(clone.workdir, 'readlink big; ls fixtures/* notes/*; git status --porcelain')).toBe(
    `${root}/big\nfixtures/old\nfixtures/untracked\nnotes/a`,
  );
  expect(await ownIgnored(clone)).toEqual([]);
  await release(clone.project, clone.holder);
  const next = await ready(root, {}, TRIAL);
  expect([sh(next.workdir, 'ls -F'), read(root, 'big/model')]).toEqual(['big/\nfixtures/', 'theirs']);
});

test.for([
  ['a.txt', /--share a.txt: git tracks it/],
  ['nothing', /--share nothing: there is no .*app\/nothing/],
])('--share %s is refused', async ([path, message]) => {
  const clone = await machine.clone(machine.repository(), { options: { share: [path] } });
  await expect(equipped(clone)).rejects.toThrow(message);
});

test("the person's commands find their untracked scripts and the paths beside the repository", async () => {
  const root = machine.repository();
  const start = git(root, 'rev-parse', 'HEAD');
  commit(root, { 'work/T1': '' });
  write(root, { 'my tools/check.sh': 'echo one', '../agent.sh': 'echo agent', 'draft.txt': '' });
  const command = 'sh "my tools/check.sh" && sh ../agent.sh >>../calls.txt && test ! -f work/T1';
  const clone = await machine.clone(root, { commands: [command] });
  await clone.moveTo(start);
  await equipped(clone);
  write(root, { 'my tools/check.sh': 'echo two' });
  await equipped(clone);
  write(clone.workdir, { 'my tools/check.sh': 'echo tampered' });
  await equipped(clone);
  expect(await runIn(clone, command)).toMatchObject({ green: true, output: 'two' });
  expect([read(root, '../calls.txt'), read(clone.workdir, 'draft.txt'), git(clone.workdir, 'status', '-s')]).toEqual([
    'agent\n',
    null,
    '',
  ]);
});

test('a sibling that a manifest names is copied with those that it names, and no other folder is', async () => {
  const root = machine.repository('app', { 'go.mod': 'replace lib => ../lib\nreplace keys => ../keys\n' });
  write(root, {
    '../lib/go.mod': 'replace base => ../base',
    '../lib/a.go': 'theirs',
    '../base/go.mod': '',
    '../keys/id': '',
  });
  const clone = await ready(root);
  write(clone.workdir, { '../lib/a.go': 'agent', '../lib/b.go': '' });
  await equipped(clone);
  expect(sh(clone.workdir, 'cd ..; echo * lib/*; cat lib/a.go')).toBe('app base lib lib/a.go lib/go.mod\ntheirs');
});

test("dependencies follow the commit, and the person's stay as they are", async () => {
  const root = nodeProject();
  const start = git(root, 'rev-parse', 'HEAD');
  const changed = commit(root, { 'package-lock.json': 'two' });
  const scripted = commit(root, { 'package.json': '{"dependencies": {"x": "1"}, "scripts": {"test": "true"}}' });
  const broken = commit(root, { 'package-lock.json': 'broken' });
  git(root, 'reset', '-q', '--hard', start);
  write(root, { 'node_modules/x': 'one' });
  const clone = await machine.clone(root, {}, TRIAL);
  const seen = [];
  for (const at of [start, changed, changed, scripted, broken, broken, start]) {
    await clone.moveTo(at);
    const { ran, failure } = await equipped(clone);
    seen.push(`${ran.length} ${failure?.summary ?? read(clone.workdir, 'node_modules/x')}`);
  }
  expect(seen).toEqual(['0 one', '1 two', '0 two', '0 two', '1 exit 1', '1 exit 1', '1 one']);
  expect(read(root, 'node_modules/x')).toBe('one');
});

test('dependencies that the person has yet to update are updated in the checkout', async () => {
  const root = nodeProject();
  write(root, { 'node_modules/x': 'old', 'node_modules/.package-lock.json': '' });
  sh(root, 'touch -t 202001010000 node_modules/.package-lock.json');
  expect(read((await ready(root)).workdir, 'node_modules/x')).toBe('one');
});

test('a failed install is only a warning where the person has nothing installed, and is not repeated', async () => {
  const clone = await machine.clone(nodeProject({ 'package-lock.json': 'broken' }));
  expect(await equipped(clone)).toMatchObject({ failure: null, warnings: [expect.stringMatching(/npm ci.*failed/)] });
  expect(await equipped(clone)).toMatchObject({ ran: [], warnings: [] });
});

test('dependencies that were tampered with are made anew when spoilt, and for the next holder', async () => {
  const root = nodeProject({ '.gitignore': '' });
  write(root, { 'node_modules/x': 'one' });
  const clone = await ready(root);
  expect(git(clone.workdir, 'status', '-s')).toBe('');
  write(clone.workdir, { 'node_modules/x': 'bad' });
  spoil(clone);
  await equipped(clone);
  expect(read(clone.workdir, 'node_modules/x')).toBe('one');
  commit(root, { '.gitignore': 'node_modules\n' });
  await clone.moveTo(git(root, 'rev-parse', 'HEAD'));
  write(clone.workdir, { 'node_modules/x': 'bad' });
  await release(clone.project, clone.holder);
  expect(read((await ready(root)).workdir, 'node_modules/x')).toBe('one');
});

test('shared dependencies are never installed into', async () => {
  const root = nodeProject();
  write(root, { 'node_modules/x': 'theirs' });
  const clone = await ready(root, { options: { share: ['node_modules'] } });
  write(clone.workdir, { 'package-lock.json': 'two' });
  expect([(await equipped(clone)).ran, read(clone.workdir, 'node_modules/x')]).toEqual([[], 'theirs']);
});

test('--setup takes the place of the install. What it generates stays, and is in no commit', async () => {
  const root = nodeProject({ 'a.txt': 'a' });
  const setup = 'echo made > generated; echo changed > a.txt';
  const clone = await machine.clone(root, { options: { setup } }, TRIAL);
  expect(await equipped(clone)).toMatchObject({ ran: [setup], warnings: [expect.stringContaining('changed a.txt')] });
  await clone.moveTo(git(root, 'rev-parse', 'HEAD'));
  expect([(await equipped(clone)).ran, sh(clone.workdir, 'git status -s; cat generated a.txt')]).toEqual([
    [],
    'made\na',
  ]);
  rmSync(join(clone.workdir, 'generated'));
  expect([(await equipped(clone)).ran, existsSync(join(clone.workdir, 'generated'))]).toEqual([[setup], true]);
  const failing = await machine.clone(root, { options: { setup: 'exit 3' } });
  expect((await equipped(failing)).failure).toMatchObject({ command: 'exit 3', summary: 'exit 3' });
});

test('after a kill during an install, that same install is waited for and its files are left alone', async () => {
  const clone = await machine.clone(nodeProject(), {}, TRIAL);
  const names = [];
  const killed = equip(clone, async (_place, name) => {
    names.push(name);
    write(clone.workdir, { 'node_modules/half': '', 'package.json': 'rewritten' });
    throw new Error('killed');
  });
  await expect(killed).rejects.toThrow('killed');
  await equip(clone, async (_place, name) => {
    names.push(name);
    return { green: true, interrupted: false, summary: '', output: '' };
  });
  expect([names[1], read(clone.workdir, 'node_modules/half'), read(clone.workdir, 'package.json')]).toEqual([
    names[0],
    '',
    '{"dependencies": {"x": "1"}}',
  ]);
});

test("a path of the person's folder on PATH leads to the checkout", async () => {
  const root = machine.repository();
  write(root, { 'bin/where': '#!/bin/sh\necho "$0"' }, 0o755);
  commit(root);
  vi.stubEnv('PATH', `${root}/bin:${process.env.PATH}`);
  const clone = await ready(root);
  expect((await runIn(clone, 'where')).output).toBe(join(clone.workdir, 'bin/where'));
});

test("a submodule's ignored files are copied, and restored", async () => {
  const root = machine.repository();
  git(root, 'submodule', 'add', '-q', machine.repository('lib', { '.gitignore': '*.so\n' }), 'lib');
  commit(root);
  write(root, { 'lib/built.so': 'theirs' });
  const clone = await ready(root, {}, TRIAL);
  write(clone.workdir, { 'lib/built.so': 'changed', 'lib/left.so': '' });
  await equipped(clone);
  expect(sh(clone.workdir, 'ls lib; cat lib/*')).toBe('built.so\ntheirs');
});

test("a copied environment that names the person's folder through a link is pointed at the checkout", async () => {
  const root = machine.repository('app', { '.gitignore': '.venv\n' });
  link(root, { '../../alias': dirname(root) });
  write(root, { '.venv/pyvenv.cfg': '', '.venv/bin/pip': `#!${machine.top}/alias/app/.venv/bin/python\n` });
  const clone = await ready(root);
  expect(read(clone.env.VIRTUAL_ENV, 'bin/pip')).toBe(`#!${clone.workdir}/.venv/bin/python\n`);
});

test("what only the person's uncommitted .gitignore hides is copied, stays, and is no part of the work", async () => {
  const root = machine.repository();
  write(root, { '.gitignore': 'data/\n', 'data/a': 'theirs' });
  const clone = await ready(root);
  await clone.moveTo(clone.commit);
  expect([read(clone.workdir, 'data/a'), git(clone.workdir, 'status', '-s')]).toEqual(['theirs', '']);
});

test('a project that the work in hand adds gets its dependencies, though git shows it as uncommitted', async () => {
  const root = nodeProject();
  const added = git(root, 'rev-parse', 'HEAD');
  git(root, 'rm', '-q', 'package.json', 'package-lock.json');
  const clone = await machine.clone(root, {}, TRIAL);
  const base = commit(root);
  await clone.fetch();
  await show(clone, added, base);
  await equipped(clone);
  expect(read(clone.workdir, 'node_modules/x')).toBe('one');
});

test("a tracked file that a check names is the work's, also in a submodule or behind a link", async () => {
  const root = machine.repository('app', { 'real/a': 'old' });
  git(root, 'submodule', 'add', '-q', machine.repository('lib', { b: 'old' }), 'lib');
  link(root, { alias: 'real' });
  commit(root);
  const clone = await ready(root, { commands: ['grep new lib/b alias/a'] });
  write(clone.workdir, { 'lib/b': 'new', 'real/a': 'new' });
  const { warnings } = await equipped(clone);
  expect([warnings, clone.excluded, sh(clone.workdir, 'cat lib/b alias/a')]).toEqual([[], [], 'newnew']);
});
