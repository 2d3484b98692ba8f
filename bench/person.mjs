// A scripted person who works in a repository beside a run, and remembers all that they wrote. The oracle at the end
// asks only git, the files and the command line.
import { execFile } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/** Each task changes its own line of `app.txt`. Git merges a line at the end with all of them but the last. */
export const personsFiles = (tasks) => ({
  'app.txt': Array.from({ length: tasks }, (_, index) => `.\n.\n.\nT${index + 1} to do\n`).join(''),
  'notes.txt': 'notes\n',
  'SPEC.md': 'The spec.\n',
  '.gitignore': '*.local\n',
});

const EDITS = { edit: 'notes.txt', spec: 'SPEC.md', editApp: 'app.txt' };
const OFTEN = [...Object.keys(EDITS), 'untracked', 'ignored', 'stage', 'commit', 'commitApp', 'commitAll', 'stash'];
export const ACTS = [...OFTEN, ...OFTEN, 'amend', 'drop', 'uncommit', 'rebase', 'switch'];

const TOKEN = /person-wrote-\d+-here/g;
const tokensAddedBy = (patch) => (patch.match(/^\+.*/gm) ?? []).flatMap((line) => line.match(TOKEN) ?? []);
const NAME = 'Person';

export class Person {
  tokens = [];
  /** The branch on which each line was committed. */
  committed = new Map();
  commits = 0;
  /** The commits that they took off `main` with their changes. */
  dropped = [];
  /** How often they took back work of the run's, by a drop or in a conflict. */
  tasksDropped = [];
  branch = 'main';
  stashes = 0;

  constructor(repo) {
    this.repo = repo;
    this.env = { ...repo.env, GIT_COMMITTER_NAME: NAME, GIT_EDITOR: 'true' };
  }

  /** Appends a line that stands nowhere else. */
  write(path) {
    const token = `person-wrote-${this.tokens.length}-here`;
    mkdirSync(dirname(join(this.repo.dir, path)), { recursive: true });
    appendFileSync(join(this.repo.dir, path), `${token}\n`);
    this.tokens.push(token);
    return token;
  }

  /** Tries again while git is locked, and in the end deletes a lock that a kill left, as git advises. Null if it fails. */
  async git(...args) {
    for (let tries = 0; tries < 40; tries++, await sleep(100)) {
      try {
        return (await promisify(execFile)('git', args, { cwd: this.repo.dir, env: this.env })).stdout.trim();
      } catch ({ stderr }) {
        const lock = /Unable to create '(.+\.lock)'/.exec(stderr)?.[1];
        if (!lock) return null;
        if (tries > 20 && this.nothingRuns) rmSync(lock, { force: true });
      }
    }
    return null;
  }

  async lines(...args) {
    return (await this.git(...args))?.split('\n').filter(Boolean) ?? [];
  }

  async commit(...args) {
    const made = await this.git('-c', 'core.abbrev=40', 'commit', ...args);
    const sha = /^\[.* (\w{40})\]/.exec(made ?? '')?.[1];
    if (!sha) return;
    this.commits++;
    for (const token of tokensAddedBy(await this.git('show', '--format=', '--first-parent', sha)))
      if (!this.committed.has(token)) this.committed.set(token, this.branch);
  }

  async commitLine(path, ...flags) {
    const token = this.write(path);
    await this.git('add', path);
    await this.commit(...(flags.length > 0 ? flags : ['-m', token]), '--', path);
  }

  async commitAll() {
    await this.commit('-am', 'mine: all that is tracked');
  }

  /** Takes the last commit off the branch, whoever made it. */
  async reset(mode) {
    if (
      (await this.lines('rev-list', '-n', '2', 'HEAD')).length < 2 ||
      (await this.git('reset', mode, 'HEAD~')) === null
    )
      return;
    for (const sha of await this.lines('rev-list', 'ORIG_HEAD', '^ORIG_HEAD~')) {
      const patch = await this.git('log', '-p', '--format=', `${sha}~..${sha}`);
      const remaining = (await this.git('grep', '-h', 'person-wrote', `${sha}~`)) ?? '';
      const tokens = tokensAddedBy(patch).filter((token) => !remaining.includes(token));
      for (const token of tokens) this.committed.delete(token);
      if (this.branch === 'main') this.tasksDropped.push(...(patch.match(/(?<=^\+\+\+ b\/work\/)\S+/gm) ?? []));
      this.dropped.push({ sha, branch: this.branch, tokens: mode === '--keep' ? tokens : [] });
    }
  }

  /** As `git pull --rebase` does after somebody else has pushed. It rewrites every commit since the last time. */
  async rebase() {
    const base =
      (await this.git('rev-parse', '-q', '--verify', 'upstream')) ?? (await this.lines('rev-list', 'HEAD')).at(-1);
    const pushed = await this.git('commit-tree', '-p', base, '-m', 'upstream', `${base}^{tree}`);
    await this.git('branch', '-f', 'upstream', pushed);
    const stashes = (await this.lines('stash', 'list')).length;
    if ((await this.git('rebase', '--autostash', 'upstream')) === null) await this.git('rebase', '--abort');
    if ((await this.resolve()) && (await this.lines('stash', 'list')).length > stashes) await this.git('stash', 'drop');
  }

  /** Settles conflicts: in `app.txt` a task's line is done if it is on either side, and every other line is kept. */
  async resolve() {
    const paths = await this.lines('diff', '--name-only', '--diff-filter=U');
    for (const file of paths.map((path) => join(this.repo.dir, path)).filter(existsSync)) {
      const text = readFileSync(file, 'utf8').replace(/^(<{7}|={7}|>{7}).*\n/gm, '');
      const isStale = (line, at, all) =>
        all.includes(line.replace(' to do', ' done'), 0) &&
        (line.endsWith(' to do') || (/^T\d/.test(line) && all.indexOf(line) < at));
      writeFileSync(
        file,
        text
          .split('\n')
          .filter((...line) => !isStale(...line))
          .join('\n'),
      );
    }
    if (paths.length > 0) await this.git('add', '--', ...paths);
    return paths.length > 0;
  }

  async act(act, nothingRuns) {
    this.nothingRuns = nothingRuns;
    const fresh = `file-${this.tokens.length}`;
    if (act in EDITS) this.write(EDITS[act]);
    if (act === 'ignored') this.write(`${fresh}.local`);
    if (act === 'untracked' || act === 'stage') this.write(fresh);
    if (act === 'stage') await this.git('add', fresh);
    if (act === 'stash' && (await this.git('stash', 'push', '-m', this.write('notes.txt')))?.startsWith('Saved'))
      this.stashes++;
    if (act === 'switch' && (await this.git('switch', '-c', fresh)) !== null) this.branch = fresh;
    if (act === 'commit' || act === 'switch') await this.commitLine(`mine/${fresh}`);
    if (act === 'commitApp') await this.commitLine('app.txt');
    if (act === 'commitAll') await this.commitAll();
    if (act === 'amend' && (await this.lines('rev-list', '-n', '2', 'HEAD')).length > 1)
      await this.commitLine(`mine/${fresh}`, '--amend', '--no-edit');
    if (act === 'drop') await this.reset('--keep');
    if (act === 'uncommit') await this.reset('--mixed');
    if (act === 'rebase' && this.branch === 'main') await this.rebase();
  }

  /** Goes back to `main`, and takes up what they stashed. Gives a fault if someone else has left their branch for them. */
  async comeBack() {
    const { branch } = this;
    const now = await this.git('branch', '--show-current');
    if (branch !== 'main') await this.commitAll();
    if (branch !== 'main' && (await this.git('switch', 'main')) !== null) this.branch = 'main';
    for (; this.stashes > 0; this.stashes--)
      if ((await this.git('stash', 'pop')) === null && (await this.resolve())) await this.git('stash', 'drop');
    return now === branch ? [] : [`was switched from ${branch} to ${now}`];
  }

  /** Does what the reason of an escalation says, short of `resume`. */
  async follow(reason) {
    const [, command, merge] = /`git (merge|cherry-pick) (\S+)`/.exec(reason) ?? [];
    const lock = /locked by (\S+\.lock)/.exec(reason)?.[1];
    if (lock) rmSync(lock, { force: true });
    if (/in the way/.test(reason) || merge) {
      await this.git('add', '-A');
      await this.commitAll();
    }
    let isOver = !merge || (await this.git(command, '--no-edit', merge)) !== null;
    while (!isOver && (await this.resolve())) isOver = (await this.git(command, '--continue')) !== null;
  }

  async faults() {
    const faults = [];
    for (const branch of new Set(this.committed.values())) {
      const text = (await this.git('grep', '-h', 'person-wrote', branch, '--')) ?? '';
      for (const [token, on] of this.committed)
        if (on === branch && !text.includes(token)) faults.push(`the commit of ${token} was undone on ${branch}`);
    }
    // They take a commit of `upstream` back themselves, with their next rebase.
    const upstream = await this.lines('rev-list', 'upstream');
    for (const { sha, branch } of this.dropped.filter(({ sha }) => !upstream.includes(sha)))
      if ((await this.git('merge-base', '--is-ancestor', sha, branch)) !== null)
        faults.push(`the dropped commit ${sha} came back`);

    // Also the commits that the person has since amended, rebased or dropped.
    const everOnMain = new Set(await this.lines('reflog', 'show', '--format=%H', 'main'));
    for (const line of await this.lines('log', '--format=%H %cn', '--no-merges', '--branches', ...everOnMain, '--')) {
      const [sha, committer] = line.split(' ');
      if (committer === NAME) continue;
      for (const token of tokensAddedBy(await this.git('show', '--format=', sha)))
        faults.push(`${token} is in the run's commit ${sha}`);
    }

    const stashes = await this.lines('stash', 'list', '--format=%H');
    const found =
      this.filesText() +
      (await this.git(
        'grep',
        '-h',
        'person-wrote',
        ...(await this.lines('branch', '--format=%(refname)')),
        ...stashes,
        '--',
      ));
    const givenUp = this.dropped.flatMap(({ tokens }) => tokens);
    const lost = this.tokens.filter((token) => !found.includes(token) && !givenUp.includes(token));
    return [...faults, ...lost.map((token) => `${token} is lost`)];
  }

  /** The content of the person's own files. A log of the engine's that quotes them does not count. */
  filesText() {
    return readdirSync(this.repo.dir, { recursive: true })
      .filter((path) => /^(mine\/|file-)/.test(path) || path in personsFiles(0))
      .map((path) => readFileSync(join(this.repo.dir, path), 'utf8'))
      .join('\n');
  }
}
