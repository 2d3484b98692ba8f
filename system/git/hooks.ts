import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { findProgram } from '../process/find.ts';

// Since 2.54, git takes hooks from its configuration too (`hook.NAME.event`), and `core.hooksPath` does not affect those.

/** The events that the engine's own git commands can cause. */
const EVENTS = ['reference-transaction', 'post-index-change', 'post-checkout', 'post-merge', 'pre-push'];
const REMEMBERED_MS = 5000;

const remembered = new Map<string, { at: number; settings: string[] }>();

/** Callers cannot wait, and these commands only read the configuration. Empty if git fails. */
function ask(directory: string, ...args: string[]): string {
  const { GIT_DIR: _dir, GIT_WORK_TREE: _tree, ...env } = process.env;
  return spawnSync('git', args, { cwd: directory, env, encoding: 'utf8' }).stdout ?? '';
}

/** The names of the hooks that git's configuration defines for a folder. */
export function configuredHooks(directory: string): string[] {
  const keys = ask(directory, 'config', '-z', '--name-only', '--get-regexp', '^hook\\..+\\.event$').split('\0');
  return keys.filter(Boolean).map((key) => key.slice('hook.'.length, -'.event'.length));
}

/** The command that runs a repository's hooks for an event, and is followed by their arguments. Null if it has none. */
export function hookCommand(
  { root, hooksDir, kind }: { root: string; hooksDir: string; kind: string },
  event: string,
): string[] | null {
  // A git that has no `hook list` takes no hooks from its configuration either.
  if (kind !== 'shadow' && configuredHooks(root).length > 0 && ask(root, 'hook', 'list', event))
    return ['git', 'hook', 'run', ...(event === 'pre-push' ? ['--to-stdin=/dev/stdin'] : []), event, '--'];
  const file = findProgram(join(hooksDir, event));
  return file ? [file] : null;
}

/**
 * The arguments with which git runs no hook in a folder. Hooks can be an agent's code, so they run only in commands that
 * are confined and can be stopped. Git 2.54 turns a hook off only by its name, and later ones also by its event.
 */
export function withoutHooks(directory: string): string[] {
  let known = remembered.get(directory);
  if (!known || performance.now() - known.at > REMEMBERED_MS) {
    const off = [...EVENTS, ...configuredHooks(directory)];
    const settings = ['core.hooksPath=/dev/null', ...off.map((name) => `hook.${name}.enabled=false`)];
    known = { at: performance.now(), settings };
    remembered.set(directory, known);
  }
  return known.settings.flatMap((setting) => ['-c', setting]);
}
