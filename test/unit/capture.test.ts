import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { InPlace } from '../../checkouts/in-place.ts';
import { isFile, walk } from '../../system/disk/files.ts';
import { capture } from '../../system/git/capture.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';

const edits = fc.array(
  fc.record({
    path: fc.constantFrom('a', 'b', 'a/inner', 'b/c/deep', 'ü *.txt'),
    content: fc.option(fc.uint8Array({ maxLength: 12 })),
    mode: fc.constantFrom(0o644, 0o755),
  }),
  { maxLength: 4 },
);

function apply(root, list) {
  for (const { path, content, mode = 0o644 } of list) {
    for (let parent = dirname(path); parent !== '.'; parent = dirname(parent))
      if (isFile(join(root, parent))) rmSync(join(root, parent));
    rmSync(join(root, path), { force: true, recursive: true });
    if (!content) continue;
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
    chmodSync(join(root, path), mode);
  }
}

const filesIn = (root) =>
  walk(root)
    .filter((path) => !path.includes('/.git/'))
    .map((path) => `${relative(root, path)} ${readFileSync(path, 'hex')} ${statSync(path).mode & 0o100}`)
    .sort();

const RULES = { skips: () => false, allows: () => false };

async function repository(files) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-capture-')));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const root = join(scratch, 'repo');
  mkdirSync(root);
  const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' }).trim();
  git('init', '-q');
  git('config', 'user.name', 'Test');
  git('config', 'user.email', 'test@localhost');
  apply(root, files);
  git('add', '-A');
  git('commit', '-q', '--allow-empty', '-m', 'start');
  return {
    root,
    git,
    repo: new Repo(await findRepo(root)),
    folder: join(scratch, 'notes'),
    head: git('rev-parse', 'HEAD'),
  };
}

test('a folder that is reset in place gets exactly the commit, and what it had can be brought back', async () => {
  const property = fc.asyncProperty(edits, edits, async (first, second) => {
    const { root, git, repo, folder, head } = await repository(first);
    const committed = filesIn(root);
    apply(root, second);
    const edited = filesIn(root);
    const run = { ...RULES, folder, keptRef: 'refs/ralph/kept', saveUnfit: async (changes) => changes };
    const place = new InPlace({ workdir: root, repo, confinement: { kind: 'none' } }, run);
    await place.moveTo(head);
    expect([filesIn(root), git('status', '--porcelain')]).toEqual([committed, '']);
    await place.moveTo((await repo.resolve(run.keptRef)) ?? head);
    expect([filesIn(root), git('rev-parse', 'HEAD')]).toEqual([edited, head]);
  });
  await fc.assert(property, { seed: 22, numRuns: 25 });
});

test('a capture sees what the index hides, and leaves out caches, secret names and other repositories', async () => {
  const { root, git, repo, folder, head } = await repository([{ path: 'a', content: '1' }]);
  await capture({ repo, folder }, head, RULES);
  git('update-index', '--assume-unchanged', 'a');
  const paths = ['a', 'new', '.env', 'web/node_modules/x/i.js', 'inner/file'];
  apply(
    root,
    paths.map((path) => ({ path, content: 'changed' })),
  );
  git('init', '-q', 'inner');
  const { tree, withheld, caches } = await capture({ repo, folder }, head, RULES);
  expect((await repo.changes(head, tree)).map(({ path }) => path)).toEqual(['a', 'new']);
  expect([withheld.map(({ path }) => path), caches]).toEqual([['.env', 'inner'], ['web/node_modules']]);
});
