import { execFileSync } from 'node:child_process';
import { existsSync, linkSync, mkdirSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readText, walk } from '../../system/disk/files.ts';
import { makePrivateCheckout } from '../../system/git/private-checkout.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { addWorktree } from '../../system/git/worktree.ts';
import { world } from '../support/world.ts';

const { repo } = world();

const KINDS = {
  'private checkout': async (r, directory) =>
    makePrivateCheckout(new Repo(await findRepo(r.dir)), directory, { head: 'HEAD', tree: 'HEAD', withheld: [] }),
  worktree: async (r, directory, copy) =>
    addWorktree(new Repo(await findRepo(r.dir)), {
      directory,
      branch: 'other',
      start: 'HEAD',
      copy: copy.map((path) => join(r.dir, path)),
      hide: null,
    }),
};

function link(r, links) {
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(r.dir, path)), { recursive: true });
    symlinkSync(target, join(r.dir, path));
  }
}

test.for(Object.keys(KINDS))("a %s can read all of a person's files, and change none", async (kind) => {
  const r = repo({ '.gitignore': 'data\nnode_modules\nstore\n.env\n', 'packages/a/index.js': 'theirs' });
  const theirs = ['data/own', 'node_modules/x/index.js', '../disk/photo', '../lib/index.js', '../mount/db', '../key'];
  r.write({ ...Object.fromEntries(theirs.map((path) => [path, 'theirs'])), '.env': `DATA=${r.dir}/data\n` });
  link(r, {
    committed: join(r.out, 'mount'),
    'committed-file': join(r.out, 'key'),
    'committed-own': join(r.dir, 'data'),
  });
  r.commit();
  linkSync(join(r.out, 'key'), join(r.dir, 'data/hard'));
  link(r, {
    store: join(r.out, 'disk'),
    'data/absolute': join(r.dir, 'packages/a'),
    'data/chain': 'far',
    'data/far': '../../disk',
    'data/loop': 'loop',
    'node_modules/@scope/a': '../../packages/a',
    'node_modules/lib': join(r.out, 'lib'),
    '../lib/back': r.dir,
    '../lib/self': '.',
  });
  const ways = [
    ...['data/own', 'data/hard', 'data/absolute/index.js', 'data/chain/photo', 'store/photo'],
    ...['x', '@scope/a', 'lib', 'lib/self', 'lib/back/packages/a'].map((path) => `node_modules/${path}/index.js`),
    ...['committed/db', 'committed-file', 'committed-own/own'],
  ];
  const files = () => walk(r.out).filter((path) => !/\/(\.git|deep)\//.test(path));
  const contents = () => files().map((path) => [path, readText(path)]);
  const before = contents();
  const directory = join(r.out, 'deep', 'checkout');
  const { leftOut } = await KINDS[kind](r, directory, ['data', 'node_modules', 'store', '.env']);
  expect([leftOut, ways.map((path) => readText(join(directory, path)))]).toEqual([[], ways.map(() => 'theirs')]);
  const script = `. ./.env; for way in ${ways.join(' ')} "$DATA/own"; do echo spoilt > "$way"; done; rm -r store/* committed/*`;
  execFileSync('sh', ['-ec', script], { cwd: directory });
  expect(contents()).toEqual(before);
});

test('what is too large, or holds the repository itself, is left out and named, and dependencies have no limit', async () => {
  const r = repo({ '.gitignore': 'videos\nsmall\nnode_modules\ndist\n' });
  r.write({ 'videos/a': '', 'small/b': 'b', 'dist/c': '', '../far/d': '' });
  r.write(Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`node_modules/dist/${n}`, ''])));
  for (const path of ['videos/a', 'dist/c', '../far/d']) truncateSync(join(r.dir, path), 2 ** 30);
  link(r, { 'small/far': join(r.out, 'far'), 'small/up': r.out });
  const directory = join(r.out, 'checkout');
  const { copied, leftOut } = await KINDS['private checkout'](r, directory);
  expect({ copied, leftOut: leftOut.sort() }).toEqual({
    copied: ['node_modules', 'small'],
    leftOut: ['dist', 'small/far', 'small/up', 'videos'],
  });
  expect([
    leftOut.filter((path) => existsSync(join(directory, path))),
    walk(join(directory, 'node_modules')).length,
  ]).toEqual([[], 2100]);
});

test('a worktree whose committed link was replaced has no change for git', async () => {
  const r = repo({ a: '' });
  r.write({ '../key': 'theirs' });
  link(r, { key: join(r.out, 'key'), alias: './a', nothing: '/dev/null' });
  r.commit();
  const directory = join(r.out, 'checkout');
  const { replacedLinks } = await KINDS.worktree(r, directory, ['alias']);
  expect([
    replacedLinks,
    r.git('-C', directory, 'status', '--porcelain'),
    readFileSync(join(directory, 'key'), 'utf8'),
  ]).toEqual([['key'], '', 'theirs']);
});
