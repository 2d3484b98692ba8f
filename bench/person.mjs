// A scripted person who works in a repository beside a run, and remembers all that they wrote. The oracle at the end
// asks only git, the files and the command line.
import { appendFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const PERSONS_FILES = {
  'notes.txt': 'notes\n',
  'draft.txt': 'draft\n',
  'SPEC.md': 'The spec.\n',
  '.gitignore': '*.local\n',
};
export const ACTS = ['commit', 'commit', 'edit', 'spec', 'untracked', 'ignored', 'stash', 'stage'];

export class Person {
  tokens = [];
  commits = [];
  /** Untracked files that were made while nothing ran. No commit of the engine's may hold one. */
  unrelated = [];
  branch = 'main';

  constructor(repo) {
    this.repo = repo;
  }

  /** Appends a line that stands nowhere else. */
  write(path) {
    const token = `person-wrote-${this.tokens.length}-here`;
    mkdirSync(dirname(join(this.repo.dir, path)), { recursive: true });
    appendFileSync(join(this.repo.dir, path), `${token}\n`);
    this.tokens.push(token);
    return token;
  }

  /** Tries again while git is locked, as a person would. Null if the command fails. */
  async git(...args) {
    for (let tries = 0; tries < 20; tries++, await sleep(50)) {
      try {
        return this.repo.git(...args);
      } catch (error) {
        if (!/lock/.test(`${error.stderr}`)) return null;
      }
    }
    return null;
  }

  async commit() {
    const path = `mine/${this.tokens.length % 2 ? 'shared' : this.tokens.length}`;
    const token = this.write(path);
    await this.git('add', path);
    const made = await this.git('-c', 'core.abbrev=40', 'commit', '-m', token, '--', path);
    const [, branch, sha] = /^\[(\S+) (\w{40})\]/.exec(made ?? '') ?? [];
    if (sha && (await this.git('show', `${sha}:${path}`))?.includes(token))
      this.commits.push({ sha, branch, path, token });
  }

  async act(act, nothingRuns) {
    const fresh = `file-${this.tokens.length}`;
    if (act === 'edit') this.write('notes.txt');
    if (act === 'spec') this.write('SPEC.md');
    if (act === 'ignored') this.write(`${fresh}.local`);
    if (act === 'untracked' || act === 'stage') this.write(fresh);
    if (act === 'untracked' && nothingRuns) this.unrelated.push(fresh);
    if (act === 'stage') await this.git('add', fresh);
    if (act === 'stash') await this.git('stash', 'push', '-m', this.write('draft.txt'), '--', 'draft.txt');
    if (act === 'switch' && (await this.git('switch', '-c', fresh)) !== null) this.branch = fresh;
    if (act === 'commit' || act === 'switch') await this.commit();
  }

  /** Goes back to `main`. Gives a fault if someone else has left the person's branch for them. */
  async switchBack() {
    const { branch } = this;
    if (branch === 'main') return [];
    const now = await this.git('branch', '--show-current');
    if ((await this.git('switch', 'main')) !== null) this.branch = 'main';
    return now === branch ? [] : [`was switched from ${branch} to ${now}`];
  }

  /** What is lost. `said` is everything that the engine has printed or logged. */
  async losses(said) {
    const faults = [];
    for (const { sha, branch, path, token } of this.commits) {
      if ((await this.git('merge-base', '--is-ancestor', sha, branch)) === null)
        faults.push(`the commit ${token} left ${branch}`);
      else if (!(await this.git('show', `${branch}:${path}`))?.includes(token))
        faults.push(`the commit ${token} was reversed`);
    }
    const engines = await this.git('log', '--branches', '--grep=^Ralph-Run:', '--name-only', '--format=');
    for (const path of this.unrelated.filter((one) => engines.split('\n').includes(one)))
      faults.push(`${path} was committed`);

    const stash = (await this.git('stash', 'list', '--format=%H')).split('\n').filter(Boolean);
    let found = this.filesText() + (await this.git('log', '-p', '-m', '--format=', '--branches', ...stash));
    const missing = () => this.tokens.filter((token) => !found.includes(token));
    const inPlace = this.tokens.length - missing().length;
    const listed = missing().length > 0 ? await this.repo.ralph('saved', '--json') : { code: 1 };
    for (const { id } of listed.code === 0 ? JSON.parse(listed.stdout).saved : []) {
      if (missing().length === 0 || !said.includes(`ralph restore ${id}`)) continue;
      await this.repo.ralph('restore', id);
      found += this.filesText();
    }
    return {
      faults: [...faults, ...missing().map((token) => `${token} is lost`)],
      restored: this.tokens.length - missing().length - inPlace,
    };
  }

  /** The content of the person's own files. A log of the engine's that quotes them does not count. */
  filesText() {
    return readdirSync(this.repo.dir, { recursive: true })
      .filter((path) => /^(mine\/|file-)/.test(path) || path in PERSONS_FILES)
      .map((path) => readFileSync(join(this.repo.dir, path), 'utf8'))
      .join('\n');
  }
}
