import { execFile } from 'node:child_process';
import { rmSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { oneLine } from '../../core/text.ts';
import { type Finished, ShellPool, type ShortCommand } from '../process/shell-pool.ts';
import { withoutHooks } from './hooks.ts';

export interface GitCall {
  cwd: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
  /** Whether a lock file that git runs into may be removed once nobody seems to hold it. */
  mayUnlock?: (path: string) => boolean;
  /** Keeps the repository's own setting for hooks. It is for commands that only read that setting. */
  seesHooks?: boolean;
  /** Keeps the newline at the end of the output. */
  isExact?: boolean;
}

export class GitError extends Error {
  override name = 'GitError';
}

/** Has git flush objects and refs to the disk. */
const FLUSH = 'core.fsync=committed,reference';
/** The settings of a git command that does run hooks. */
export const WITH_HOOKS = [FLUSH, 'gc.auto=0', 'maintenance.auto=false', 'core.fsmonitor=false'].flatMap((setting) => [
  '-c',
  setting,
]);

/** Settings of the user's that would change what the engine reads, or leave a process behind. */
const NEUTRAL = [
  'core.quotePath=false',
  'core.fsmonitor=false',
  'core.ignoreStat=false',
  'core.safecrlf=false',
  'color.ui=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'log.showSignature=false',
  FLUSH,
].flatMap((setting) => ['-c', setting]);
const LOCK_PATIENCE_MS = 5000;
const ABANDONED_MS = 1500;
const MAX_OUTPUT = 256 * 1024 * 1024;

/** The environment without what points git at another repository, as inside a hook. */
export function withoutGitState(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { GIT_DIR: _dir, GIT_WORK_TREE: _tree, GIT_INDEX_FILE: _index, GIT_PREFIX: _prefix, ...rest } = env;
  return rest;
}

let shells: ShellPool | null = null;

/** For a process that runs git all the time, and whose environment no longer changes. */
export function startGitThroughShells(): void {
  shells ??= new ShellPool(withoutGitState(process.env), MAX_OUTPUT);
}

export async function git(args: readonly string[], call: GitCall): Promise<string> {
  const command = {
    argv: ['git', ...NEUTRAL, ...(call.seesHooks ? [] : withoutHooks(call.cwd)), ...args],
    cwd: call.cwd,
    env: { GIT_LITERAL_PATHSPECS: '1', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C', ...call.env },
    input: call.input,
  };
  for (const started = performance.now(); ; await sleep(100)) {
    const { error, stdout, stderr } = await (shells?.run(command) ?? execute(command));
    if (!error) return call.isExact ? stdout : stdout.replace(/\n$/, '');
    const lock = /Unable to create '(.+\.lock)': File exists/.exec(stderr)?.[1];
    if (!lock) throw new GitError(`git ${args[0]} failed: ${oneLine(stderr || stdout || error.message, 1000)}`);
    const age = Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (age > ABANDONED_MS && call.mayUnlock?.(lock)) rmSync(lock, { force: true });
    else if (performance.now() - started > LOCK_PATIENCE_MS) throw new GitError(lockAdvice(lock));
  }
}

/** Not execa, whose loading and per-process set-up are on the path of every command and every iteration. */
function execute({ argv, cwd, env, input }: ShortCommand): Promise<Finished> {
  const options = { cwd, env: { ...withoutGitState(process.env), ...env }, maxBuffer: MAX_OUTPUT };
  return new Promise((resolve) => {
    const child = execFile('git', argv.slice(1), options, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    );
    // A git that fails early closes its input, and its exit status tells why.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

export function lockAdvice(lock: string): string {
  return `git is locked by ${lock}. If no git command is running, delete that file.`;
}

/** Gives null if the git command fails. It is for commands that answer with their exit status. */
export async function orNull<T>(answer: Promise<T>): Promise<T | null> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof GitError) return null;
    throw error;
  }
}

export function splitZero(output: string): string[] {
  return output.split('\0').filter(Boolean);
}
