import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, vi } from 'vitest';
import { lease } from '../../checkouts/pool.ts';
import { findRepo, Repo } from '../../system/git/repo.ts';

export const git = (cwd, ...args) => execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
export const sh = (cwd, script) => execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
export const read = (...path) => (existsSync(join(...path)) ? readFileSync(join(...path), 'utf8') : null);

export function write(root, files, mode = 0o644) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode });
  }
}

export function commit(root, files = {}) {
  write(root, files);
  git(root, 'add', '-A');
  git(root, 'commit', '-q', '--allow-empty', '-m', 'a commit');
  return git(root, 'rev-parse', 'HEAD');
}

/** Gives each test of a file its own HOME, RALPH_HOME and git configuration. */
export function useMachine() {
  const machine = {
    top: '',
    home: '',
    repository(name = 'app', files = { 'a.txt': 'a\n' }, ...flags) {
      const root = join(machine.top, 'src', name);
      mkdirSync(root, { recursive: true });
      git(root, 'init', '-q', '-b', 'main', ...flags);
      commit(root, files);
      return root;
    },
    async project(root, more = {}) {
      const repo = more.repo ?? new Repo(await findRepo(root));
      const rest = { branch: 'main', withheld: [], holdouts: null, commands: [], options: {} };
      return { home: machine.home, repo, workdir: root, ...rest, ...more };
    },
    /** A clone at the repository's HEAD. */
    async clone(root, more = {}, holder = { run: 'run', purpose: 'work' }) {
      const project = await machine.project(root, more);
      const clone = await lease(project, holder);
      await clone.moveTo((await project.repo.head()).sha);
      return clone;
    },
  };
  beforeEach(() => {
    machine.top = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-clones-')));
    machine.home = join(machine.top, 'home/.ralph');
    write(machine.top, {
      'home/.gitconfig': '[user]\nname = Person\nemail = person@example.com\n[protocol "file"]\nallow = always\n',
    });
    for (const name of Object.keys(process.env)) if (/^(GIT_|XDG_|RALPH_)/.test(name)) vi.stubEnv(name, undefined);
    vi.stubEnv('HOME', join(machine.top, 'home'));
    vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
  });
  afterEach(() => {
    vi.unstubAllEnvs();
    rmSync(machine.top, { recursive: true, force: true });
  });
  return machine;
}
