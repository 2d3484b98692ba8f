import { execFileSync } from 'node:child_process';
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { land } from '../../system/git/landing/land.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';

Object.assign(process.env, {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_AUTHOR_NAME: 'Pat',
  GIT_AUTHOR_EMAIL: 'pat@example.com',
  GIT_COMMITTER_NAME: 'Pat',
  GIT_COMMITTER_EMAIL: 'pat@example.com',
});

export const BASE = 'echo a > a; echo b > b; echo gone > gone; mkdir d; echo x > d/x';
export const WORK = 'echo A > a; echo new > new; rm gone';

/** A person's repository, whose one commit the script `base` makes, and on top of it a commit that `work` makes. */
export async function scene({ base = BASE, work = WORK, init = '' } = {}) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-land-')));
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  const root = join(top, 'person');
  mkdirSync(root);
  const sh = (script, cwd = root) =>
    execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  const [expected, commit] = sh(`
    git init -q -b main ${init}
    (${base}) >&2; git add -A; git commit -q --allow-empty -m base
    git worktree add -q --detach ../work; cd ../work
    (${work}) >&2; git add -A; git commit -q --allow-empty -m work; git update-ref refs/ralph/work HEAD
    git rev-parse HEAD~ HEAD; cd ../person; rm -rf ../work .git/worktrees`).split('\n');
  const saved = [];
  const landing = {
    repo: new Repo(await findRepo(root)),
    ref: 'refs/heads/main',
    expected,
    commit,
    folder: join(top, 'run'),
    save: (paths) => saved.push(...paths.map((path) => [path, readFileSync(join(root, path), 'utf8')])),
  };
  return {
    top,
    root,
    sh,
    saved,
    landing,
    land: (more = {}) => land({ ...landing, ...more }),
    status: () => sh('git --no-optional-locks status --porcelain -uall --no-renames'),
    /** Everything that a landing could change. */
    state: () => ({
      files: filesIn(root),
      git: sh('git ls-files -s -v; git for-each-ref; git rev-parse HEAD || true'),
    }),
  };
}

/** Each file's content by its path. An executable's begins with "+x", and a link's with "->". */
export function filesIn(root, folder = '') {
  const entries = readdirSync(join(root, folder)).flatMap((name) => {
    const path = join(folder, name);
    const stat = lstatSync(join(root, path));
    if (name === '.git') return [];
    if (stat.isDirectory()) return Object.entries(filesIn(root, path));
    if (stat.isSymbolicLink()) return [[path, `->${readlinkSync(join(root, path))}`]];
    return [[path, (stat.mode & 0o100 ? '+x' : '') + readFileSync(join(root, path), 'utf8')]];
  });
  return Object.fromEntries(entries);
}
