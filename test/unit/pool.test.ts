import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { execa } from 'execa';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { emptyPool, lease, leased, release } from '../../checkouts/pool.ts';
import { git, read, useMachine, write } from '../support/clones.ts';

const machine = useMachine();
const work = (run) => ({ run, purpose: 'work' });
const slotsIn = (clone) => readdirSync(dirname(clone.slot)).filter((name) => !name.includes('.'));
const later = (days) => vi.setSystemTime(Date.now() + days * 24 * 60 * 60_000);
const makeRun = (name) => mkdirSync(join(machine.home, 'runs', name), { recursive: true });
afterEach(() => vi.useRealTimers());

/** Leases a `work` clone in a process of its own, which prints its folder. */
function leaser(project) {
  const code = `import { lease } from './checkouts/pool.ts'; import { Repo } from './system/git/repo.ts';
    const project = ${JSON.stringify(project)};
    lease({ ...project, repo: new Repo(project.repo.info) }, { run: process.argv[2], purpose: 'work' }).then(({ slot }) => console.log(slot));`;
  const outfile = join(machine.top, 'lease.cjs');
  const resolveDir = fileURLToPath(new URL('../..', import.meta.url));
  const options = { bundle: true, platform: 'node', mainFields: ['module', 'main'], outfile };
  buildSync({
    ...options,
    stdin: { contents: code, resolveDir },
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
  });
  return (run, env) => execa(process.execPath, [outfile, run], { env, reject: false });
}

test('a holder gets its own clone again, untouched, and a new one if that was removed', async () => {
  const clone = await machine.clone(machine.repository());
  const { project, holder } = clone;
  write(clone.workdir, { 'a.txt': 'in hand' });
  clone.setEnv({ A: 'b' });
  vi.stubEnv('RALPH_CHECKOUTS', join(machine.top, 'elsewhere'));
  later(0.5);
  const again = await lease(project, holder);
  expect([read(again.workdir, 'a.txt'), again.env, again.commit]).toEqual(['in hand', { A: 'b' }, clone.commit]);
  expect([leased(project, holder).workdir, leased(project, work('other'))]).toEqual([clone.workdir, null]);
  rmSync(clone.workdir, { recursive: true });
  expect(leased(project, holder)).toBe(null);
  expect(await lease(project, holder)).toMatchObject({ commit: null, env: {} });
  expect(existsSync(clone.slot)).toBe(false);
});

test('runs in several processes never get one clone', async () => {
  const free = await machine.clone(machine.repository());
  await release(free.project, free.holder);
  const start = leaser(free.project);
  const slots = (await Promise.all(['a', 'b', 'c', 'a'].map((run) => start(run)))).map(({ stdout }) => stdout);
  expect([new Set(slots).size, slots[0], slots.includes(free.slot)]).toEqual([3, slots[3], true]);
});

test('a clone that was cut off while it was made is not taken for whole', async () => {
  const root = machine.repository();
  const project = await machine.project(root);
  write(machine.top, { 'bin/git': '#!/bin/sh\nkill -9 $PPID\n' }, 0o755);
  const killed = await leaser(project)('run', { PATH: `${machine.top}/bin:${process.env.PATH}` });
  expect([killed.signal, leased(project, work('run'))]).toEqual(['SIGKILL', null]);
  const clone = await machine.clone(root);
  expect([read(clone.workdir, 'a.txt'), slotsIn(clone).length]).toEqual(['a\n', 1]);
});

test('a fresh clone was never used, and is deleted on release', async () => {
  const root = machine.repository();
  const warm = await machine.clone(root);
  await release(warm.project, warm.holder);
  const fresh = await machine.clone(root, {}, { run: 'run', purpose: 'fresh' });
  expect(fresh.slot).not.toBe(warm.slot);
  await release(fresh.project, fresh.holder);
  expect([slotsIn(warm), existsSync(fresh.folder)]).toEqual([[basename(warm.slot)], false]);
});

test('a new repository at the same path gets none of the old one’s files', async () => {
  const old = await machine.clone(machine.repository());
  await release(old.project, old.holder);
  rmSync(old.project.workdir, { recursive: true });
  expect((await machine.clone(machine.repository())).slot).not.toBe(old.slot);
});

describe('where clones lie', () => {
  test('no dot folder is in the path, the pool is private, and there is room beside the clone', async () => {
    const clone = await machine.clone(machine.repository('.hidden/app'));
    expect(clone.workdir).toBe(join(machine.top, 'home/ralph-checkouts', basename(clone.slot), 'src/_hidden/app'));
    expect(statSync(dirname(clone.slot)).mode & 0o777).toBe(0o700);
  });

  test('a RALPH_HOME under a folder that others can write to is passed over', async () => {
    mkdirSync(join(machine.top, 'shared'));
    chmodSync(join(machine.top, 'shared'), 0o777);
    const clone = await machine.clone(machine.repository(), { home: join(machine.top, 'shared/ralph') });
    expect(dirname(clone.slot)).toBe(join(machine.top, 'home/ralph-checkouts'));
  });

  test('RALPH_CHECKOUTS is obeyed, and what else is there stays', async () => {
    write(machine.top, { 'disk/0123abcd/mine': 'mine' });
    vi.stubEnv('RALPH_CHECKOUTS', join(machine.top, 'disk'));
    const clone = await machine.clone(machine.repository());
    await release(clone.project, clone.holder);
    await emptyPool(machine.home, null);
    expect([dirname(clone.slot), readdirSync(dirname(clone.slot))]).toEqual([join(machine.top, 'disk'), ['0123abcd']]);
  });

  test.for([
    ['src/app/pool', 'would lie inside'],
    ['sticky', 'Other users'],
    ['src/file/pool', 'cannot be made'],
  ])('RALPH_CHECKOUTS=%s is refused', async ([path, problem]) => {
    write(machine.top, { 'src/file': '', 'sticky/theirs': '' });
    chmodSync(join(machine.top, 'sticky'), 0o1777);
    vi.stubEnv('RALPH_CHECKOUTS', join(machine.top, path));
    await expect(machine.clone(machine.repository())).rejects.toThrow(problem);
  });

  test('a repository that is HOME has its clones in a RALPH_HOME outside it', async () => {
    const root = join(machine.top, 'home');
    git(root, 'init', '-q');
    git(root, 'commit', '-q', '--allow-empty', '-m', 'start');
    await expect(machine.clone(root)).rejects.toThrow('Set RALPH_CHECKOUTS');
    const clone = await machine.clone(root, { home: join(machine.top, 'state') });
    expect(dirname(clone.slot)).toBe(join(machine.top, 'state/checkouts'));
  });
});

describe('disk', () => {
  test('a build keeps its loops’ clones while it runs, and three stay afterwards', async () => {
    const project = await machine.project(machine.repository());
    const loops = ['a', 'b', 'c', 'd', 'e'].map((name) => work(`build/${name}`));
    const own = await lease(project, work('build'));
    for (const loop of loops) await lease(project, loop);
    for (const loop of loops) await release(project, loop);
    expect(slotsIn(own)).toHaveLength(6);
    await release(project, own.holder);
    expect(slotsIn(own)).toHaveLength(3);
  });

  test('a clone goes when it is idle for a week or its repository or run is gone, but for work in hand', async () => {
    const [root, gone] = [machine.repository(), machine.repository('gone')];
    for (const name of ['stopped', 'deleted']) makeRun(name);
    const clones = {
      work: await machine.clone(root, {}, work('stopped')),
      trial: await machine.clone(root, {}, { run: 'stopped', purpose: 'trial' }),
      deleted: await machine.clone(root, {}, work('deleted')),
      rehearsal: await machine.clone(root, {}, work('rehearsal')),
      free: await machine.clone(root, {}, work('free')),
      gone: await machine.clone(gone, {}, work('gone')),
    };
    write(clones.work.workdir, { 'a.txt': 'a person’s edit' });
    for (const { project, holder } of [clones.free, clones.gone]) await release(project, holder);
    for (const folder of [gone, join(machine.home, 'runs/deleted')]) rmSync(folder, { recursive: true });
    const other = await machine.project(machine.repository('other'));
    const left = async (run) => {
      await lease(other, work(run));
      return Object.keys(clones).filter((name) => existsSync(clones[name].slot));
    };
    expect(await left('one')).toEqual(['work', 'trial', 'rehearsal', 'free']);
    later(8);
    expect(await left('two')).toEqual(['work']);
  });

  test('the clones of a deleted RALPH_HOME go', async () => {
    const root = machine.repository();
    const old = await machine.clone(root);
    rmSync(machine.home, { recursive: true });
    expect(slotsIn(await machine.clone(root))).not.toContain(basename(old.slot));
  });

  test('emptyPool deletes the free clones of a repository, and tells their size', async () => {
    const [root, other] = [machine.repository(), machine.repository('other')];
    const held = await machine.clone(root, {}, work('held'));
    const free = [await machine.clone(root), await machine.clone(other)];
    write(free[0].workdir, { big: 'x'.repeat(2 ** 20) });
    for (const { project, holder } of free) await release(project, holder);
    const { bytes, count } = await emptyPool(machine.home, root);
    expect([bytes > 2 ** 20, count, slotsIn(held).length]).toEqual([true, 1, 2]);
    expect([(await emptyPool(machine.home, null)).count, slotsIn(held)]).toEqual([1, [basename(held.slot)]]);
  });
});
