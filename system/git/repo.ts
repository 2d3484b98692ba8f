import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { digest } from '../disk/digest.ts';
import { listDirectory, readText } from '../disk/files.ts';
import { patternFor } from './exclude.ts';
import { type GitCall, git, orNull, splitZero } from './git.ts';
import { configuredHooks } from './hooks.ts';
import { isGitRunningIn } from './locks.ts';

export const repoInfoSchema = z.object({
  root: z.string(),
  gitDir: z.string(),
  commonDir: z.string(),
  hooksDir: z.string(),
  /** `checkout` is a clone that the engine made. `shadow` is a repository in RALPH_HOME for a folder that has no git. */
  kind: z.enum(['user', 'checkout', 'shadow']),
});
export type RepoInfo = z.infer<typeof repoInfoSchema>;

export const headSchema = z.object({
  sha: z.string(),
  /** Null when detached. */
  ref: z.string().nullable(),
});
export type Head = z.infer<typeof headSchema>;

/** A file's mode and object id, as `update-index --index-info` takes them. Null for a file that is not there. */
export const gitEntrySchema = z.string().nullable();
export type GitEntry = z.infer<typeof gitEntrySchema>;

export const changeSchema = z.object({ path: z.string(), before: gitEntrySchema, after: gitEntrySchema });
export type Change = z.infer<typeof changeSchema>;

export async function findRepo(directory: string): Promise<RepoInfo | null> {
  const asked = ['--show-toplevel', '--absolute-git-dir', '--git-common-dir', '--git-path', 'hooks'];
  const [root, gitDir, commonDir = '', hooksDir = ''] =
    (await orNull(git(['rev-parse', ...asked], { cwd: directory, seesHooks: true })))?.split('\n') ?? [];
  if (!root || !gitDir) return null;
  // A folder that the repository above it ignores is no part of that repository.
  const probe = { cwd: root, env: { GIT_LITERAL_PATHSPECS: '0' } };
  if (root !== directory && (await orNull(git(['check-ignore', '-q', `${directory}/`], probe))) !== null) return null;
  return {
    root,
    gitDir,
    commonDir: resolve(directory, commonDir),
    hooksDir: resolve(directory, hooksDir),
    kind: 'user',
  };
}

const SHADOW_IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) => [
    [`GIT_${who}_NAME`, 'durable-ralph'],
    [`GIT_${who}_EMAIL`, 'ralph@localhost'],
  ]),
);

/** A git repository with one working tree. Paths are relative to its root. */
export class Repo {
  constructor(readonly info: RepoInfo) {}

  get env(): NodeJS.ProcessEnv {
    const { kind, gitDir, root } = this.info;
    return kind === 'shadow' ? { GIT_DIR: gitDir, GIT_WORK_TREE: root, ...SHADOW_IDENTITY } : {};
  }

  get index(): string {
    return join(this.info.gitDir, 'index');
  }

  get indexLock(): string {
    return join(this.info.gitDir, 'index.lock');
  }

  git(args: readonly string[], call: Partial<GitCall> = {}): Promise<string> {
    return git(args, {
      cwd: this.info.root,
      // A person can hold the index for as long as their editor is open. Every other lock is held for an instant.
      mayUnlock: (lock) => lock !== this.indexLock || (this.info.kind !== 'user' && !isGitRunningIn(this.info.root)),
      ...call,
      env: { ...this.env, ...call.env },
    });
  }

  path(absolute: string): string {
    return relative(this.info.root, absolute);
  }

  get hasHooks(): boolean {
    if (this.info.kind === 'shadow') return false;
    // An agent's `npm install` may have pointed git at new hooks since the run began.
    return (
      this.hooks.length > 0 ||
      /hookspath/i.test(readText(join(this.info.commonDir, 'config'))) ||
      configuredHooks(this.info.root).length > 0
    );
  }

  get hooks(): string[] {
    const names = listDirectory(this.info.hooksDir).filter((name) => !name.endsWith('.sample'));
    return names.map((name) => join(this.info.hooksDir, name));
  }

  /** The sha is empty on a branch with no commits. */
  async head(): Promise<Head> {
    // An iteration asks this several times, and a loose ref answers it without starting a process.
    const pointer = readText(join(this.info.gitDir, 'HEAD')).trim();
    const ref = pointer.startsWith('ref: ') ? pointer.slice(5) : null;
    const sha = ref ? readText(join(this.info.commonDir, ref)).trim() : pointer;
    if (/^[0-9a-f]{40,64}$/.test(sha)) return { sha, ref };
    return { sha: (await this.resolve('HEAD')) ?? '', ref: await orNull(this.git(['symbolic-ref', '-q', 'HEAD'])) };
  }

  resolve(revision: string): Promise<string | null> {
    return orNull(this.git(['rev-parse', '-q', '--verify', `${revision}^{commit}`]));
  }

  async contains(descendant: string, ancestor: string): Promise<boolean> {
    return (
      descendant === ancestor ||
      (await orNull(this.git(['merge-base', '--is-ancestor', ancestor, descendant]))) !== null
    );
  }

  /** The merge, rebase or the like that is under way, if any. */
  async operation(): Promise<string | null> {
    const has = (mark: string): boolean => existsSync(join(this.info.gitDir, mark));
    // With a reftable, these two marks are no files.
    if (has('reftable') && (await this.resolve('CHERRY_PICK_HEAD'))) return 'cherry-pick';
    if (has('reftable') && (await this.resolve('REVERT_HEAD'))) return 'revert';
    const marks = {
      MERGE_HEAD: 'merge',
      CHERRY_PICK_HEAD: 'cherry-pick',
      REVERT_HEAD: 'revert',
      'rebase-merge': 'rebase',
      'rebase-apply': 'rebase',
    };
    return Object.entries(marks).find(([mark]) => has(mark))?.[1] ?? null;
  }

  async changes(from: string, to: string): Promise<Change[]> {
    if (from === to) return [];
    return parseChanges(await this.git(['diff-tree', '-r', ...RAW_DIFF, from, to]));
  }

  /** How the index differs from a commit. */
  async staged(commit: string): Promise<Change[]> {
    return parseChanges(await this.git(['diff-index', '--cached', ...RAW_DIFF, commit]));
  }

  /** The paths that differ from HEAD, staged or not, and those that git neither tracks nor ignores. */
  async uncommitted(...args: string[]): Promise<string[]> {
    const flags = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=none'];
    return splitZero(await this.git(['--no-optional-locks', 'status', ...flags, ...args])).map((entry) =>
      entry.slice(3),
    );
  }

  /** The files at or under these paths that a commit has. */
  async tracked(commit: string, paths: readonly string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    return splitZero(await this.git(['ls-tree', '-r', '-z', '--name-only', commit, '--', ...paths]));
  }

  /** What git ignores. An ignored folder is one entry, which ends in a slash. So is each of `unopened`. */
  async ignored(unopened: readonly string[] = []): Promise<string[]> {
    return splitZero(await this.git([...listingOfIgnored(unopened), '--directory']));
  }

  treeOf(commit: string): Promise<string> {
    return this.git(['rev-parse', `${commit}^{tree}`]);
  }

  /** Stores a commit that is on no branch. It runs no hook, and is not signed. */
  commit(tree: string, parents: readonly string[], message: string): Promise<string> {
    const args = ['commit-tree', '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), `${tree}^{tree}`];
    return this.git(args, { input: message });
  }

  /** A commit's tree with some files changed. It touches neither the working tree nor its index. */
  treeWith(commit: string, changes: readonly Change[]): Promise<string> {
    if (changes.length === 0) return this.treeOf(commit);
    const absent = `0 ${'0'.repeat(commit.length)}`;
    const input = changes.map(({ path, after }) => `${after ?? absent}\t${path}\0`).join('');
    return this.inScratch(commit, async (env) => {
      await this.git(['update-index', '-z', '--replace', '--index-info'], { env, input });
      return this.git(['write-tree'], { env });
    });
  }

  /** Runs `use` on a folder that has a commit's files under `path`. `stored` gives the commit's tree with them as they then are. */
  withFilesOf<T>(
    commit: string,
    path: string,
    use: (root: string, stored: () => Promise<string>) => Promise<T>,
  ): Promise<T> {
    return this.inScratch(commit, async (index, cwd) => {
      const call = { cwd, env: { ...index, GIT_DIR: this.info.gitDir, GIT_WORK_TREE: cwd } };
      await this.git(['checkout', '-q', '--', path], call);
      return use(cwd, async () => {
        await this.git(['add', '--update', '--', path], call);
        return this.git(['write-tree'], call);
      });
    });
  }

  /** Runs `use` with a temporary index that holds a commit, and an empty folder. */
  private async inScratch<T>(commit: string, use: (env: NodeJS.ProcessEnv, folder: string) => Promise<T>): Promise<T> {
    const folder = mkdtempSync(join(tmpdir(), 'ralph-tree-'));
    try {
      const env = { GIT_INDEX_FILE: join(folder, 'index') };
      mkdirSync(join(folder, 'files'));
      await this.git(['read-tree', '--no-sparse-checkout', commit], { env });
      return await use(env, join(folder, 'files'));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /** The text of a file in a commit. Empty if it has none there. */
  async fileAt(commit: string, path: string): Promise<string> {
    return (await orNull(this.git(['cat-file', 'blob', `${commit}:${path}`]))) ?? '';
  }

  async sizeOf(entry: GitEntry): Promise<number> {
    return entry && !isSubmodule(entry) ? Number(await this.git(['cat-file', '-s', entry.slice(7)])) : 0;
  }

  /** Every path in a commit or a tree. */
  async paths(tree: string): Promise<string[]> {
    return splitZero(await this.git(['ls-tree', '-r', '-z', '--name-only', tree]));
  }

  async content(entry: GitEntry): Promise<string> {
    return entry && !isSubmodule(entry) ? this.git(['cat-file', 'blob', entry.slice(7)]) : '';
  }

  /** A patch of at most `limit` characters, of some paths or all but some. */
  async patch(from: string, to: string, pathspecs: readonly string[], limit: number): Promise<string> {
    const args = [
      '-c',
      'core.bigFileThreshold=1m',
      'diff-tree',
      '-r',
      '-p',
      '-M',
      '--stat=120',
      '--no-ext-diff',
      from,
      to,
      '--',
      ...pathspecs,
    ];
    const patch = await this.git(args, { env: { GIT_LITERAL_PATHSPECS: '0' } });
    return patch.length > limit ? `${patch.slice(0, limit)}\n… (cut at ${limit} characters)` : patch;
  }
}

/**
 * The command that lists what git ignores, without a look inside the `unopened` folders. It is for the logs, which ignore
 * themselves from within, so that git would list the folder of every iteration.
 */
export function listingOfIgnored(unopened: readonly string[]): string[] {
  const rules = unopened.map((folder) => `--exclude=${patternFor(folder)}/`);
  return ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', ...rules];
}

const RAW_DIFF = ['-z', '--no-renames', '--ignore-submodules=none'];

function parseChanges(raw: string): Change[] {
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g)].map(
    ([, oldMode, newMode, oldId, newId, path = '']) => ({
      path,
      before: Number(oldMode) ? `${oldMode} ${oldId}` : null,
      after: Number(newMode) ? `${newMode} ${newId}` : null,
    }),
  );
}

export function isSubmodule(entry: GitEntry): boolean {
  return entry?.startsWith('160000') ?? false;
}

/** Identifies a set of changes by their paths and new contents. */
export function fingerprint(changes: readonly Change[]): string {
  return digest(changes.map(({ path, after }) => `${path}\0${after}`).join('\0'));
}

export function inverseOf({ path, before, after }: Change): Change {
  return { path, before: after, after: before };
}

/** The name of a ref under `refs/heads/`. Null for any other, and for a detached HEAD. */
export function branchName(ref: string | null): string | null {
  return ref?.startsWith('refs/heads/') ? ref.slice('refs/heads/'.length) : null;
}
