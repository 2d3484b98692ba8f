import { execFileSync, spawnSync } from 'node:child_process';
import {
  appendFileSync,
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
import { filesUnder, isFile, readText, walk } from '../../system/disk/files.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';
import { WorkingTree } from '../../system/git/tree.ts';
import { Overwriter } from '../../system/overwriter.ts';
import { SavedCopies } from '../../system/saved.ts';

const edit = fc.record({
  path: fc.constantFrom('a', 'b', 'a/inner', 'b/c/deep', 'ü *.txt'),
  content: fc.option(fc.uint8Array({ maxLength: 12 })),
  mode: fc.constantFrom(0o600, 0o644, 0o755),
});
const edits = fc.array(edit, { maxLength: 4 });

function apply(root, list) {
  for (const { path, content, mode } of list) {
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
    .map((path) => `${relative(root, path)} ${readFileSync(path, 'hex')} ${statSync(path).mode.toString(8)}`)
    .sort();

async function workspaceIn(folder) {
  const rules = { skips: () => false, logFolders: [], isOutside: () => false, allows: () => true };
  const root = join(folder, 'repo');
  execFileSync('git', ['init', '-q', root]);
  const tree = new WorkingTree(new Repo(await findRepo(root)), folder, rules);
  const overwriter = new Overwriter({
    copies: new SavedCopies(join(folder, 'saved')),
    root,
    fallbackRoot: root,
    run: 'r',
    key: 'r',
    announce() {},
  });
  return { root, tree, overwriter };
}

test('undoing loses no byte and no mode, whatever has changed since the changes were seen', async () => {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-overwriter-')));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const property = fc.asyncProperty(edits, edits, edits, async (first, agents, persons) => {
    const folder = mkdtempSync(join(scratch, 'case-'));
    const { root, tree, overwriter } = await workspaceIn(folder);
    apply(root, first);
    const before = await tree.snapshot();
    apply(root, agents);
    const changes = await tree.changes(before, await tree.snapshot());
    apply(root, persons);
    const present = filesIn(root);
    const copy = await overwriter.undo(tree, changes, { why: 'a test' });
    if (persons.length === 0) expect(await tree.snapshot()).toBe(before);
    if (copy) overwriter.restore(copy, copy.files, { why: 'a test' });
    expect(filesIn(root)).toEqual(expect.arrayContaining(present));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a file that a person commits after it was judged a leftover stays', async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-overwriter-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { root, tree, overwriter } = await workspaceIn(folder);
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@localhost', ...args], {
      cwd: root,
      encoding: 'utf8',
    }).trim();
  git('commit', '-q', '--allow-empty', '-m', 'start');
  const since = git('rev-parse', 'HEAD');
  for (const name of ['mine', 'leftover']) writeFileSync(join(root, name), name);
  const changes = await tree.changes(since, await tree.snapshot());
  git('add', 'mine');
  git('commit', '-qm', 'mine');
  await overwriter.undo(tree, changes, { why: 'a test', since });
  expect({ dirt: git('status', '--porcelain'), mine: readText(join(root, 'mine')) }).toEqual({
    dirt: '',
    mine: 'mine',
  });
});

test.for([
  ['commits', ['commit', '-qam', 'mine']],
  ['stages', ['add', 'shared']],
])(
  'a person who %s a file at any moment of its being put back never has git hold what the tree lacks',
  async ([, command]) => {
    for (const moment of ['before', 'during']) {
      const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-overwriter-')));
      onTestFinished(() => rmSync(folder, { recursive: true }));
      const { root, tree, overwriter } = await workspaceIn(folder);
      const git = (...args) =>
        spawnSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@localhost', ...args], {
          cwd: root,
          encoding: 'utf8',
        });
      writeFileSync(join(root, 'shared'), 'old\n');
      git('add', 'shared');
      git('commit', '-qm', 'start');
      const since = git('rev-parse', 'HEAD').stdout.trim();
      writeFileSync(join(root, 'shared'), 'old\nnew\n');
      const changes = await tree.changes(since, await tree.snapshot());
      // What git holds beyond the file, right after each write. The person's next edit would build on that file.
      let lacking = '';
      const put = tree.put.bind(tree);
      tree.put = async (...args) => {
        if (moment === 'during') git(...command);
        await put(...args);
        lacking += git('diff').stdout;
      };
      if (moment === 'before') git(...command);
      await overwriter.undo(tree, changes, { why: 'a test', since, sparesStaged: true });
      expect({ moment, lacking, locked: isFile(tree.repo.indexLock) }).toEqual({ moment, lacking: '', locked: false });
    }
  },
);

test('a line that a person appends while a file is being put back is in the saved copy', async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-overwriter-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { root, tree, overwriter } = await workspaceIn(folder);
  writeFileSync(join(root, 'draft'), 'old\n');
  const before = await tree.snapshot();
  appendFileSync(join(root, 'draft'), 'first\n');
  const changes = await tree.changes(before, await tree.snapshot());
  const git = tree.repo.git.bind(tree.repo);
  tree.repo.git = (args, call) => {
    if (args[0] === 'checkout-index') appendFileSync(join(root, 'draft'), 'late\n');
    return git(args, call);
  };
  const copy = await overwriter.undo(tree, changes, { why: 'a test' });
  expect({
    now: readText(join(root, 'draft')),
    saved: readText(overwriter.copies.contentOf(copy, copy.files[0])),
  }).toEqual({
    now: 'old\n',
    saved: 'old\nfirst\nlate\n',
  });
});

test("only the overwriter has git or the working tree replace a workspace's files", () => {
  const destructive = /'--hard'|\['clean'|'checkout-index'|\.put\(/;
  const sources = JSON.parse(readFileSync('tsconfig.json', 'utf8')).include.flatMap(filesUnder);
  expect(sources.filter((file) => destructive.test(readText(file))).sort()).toEqual([
    // It cleans only the checkout that the engine made for its own checks, which is nobody's workspace.
    'system/git/private-checkout.ts',
    'system/git/tree.ts',
    'system/overwriter.ts',
  ]);
});
