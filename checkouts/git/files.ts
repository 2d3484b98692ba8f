import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { isUnder } from '../../system/disk/paths.ts';
import { openFolders } from '../../system/disk/remove.ts';
import { GitError, orNull, splitZero } from '../../system/git/git.ts';
import type { Repo } from '../../system/git/repo.ts';
import { remove } from './folder.ts';
import type { Tracked } from './tracked.ts';

const MOST_ARGUMENTS = 500;

const topOf = (path: string): string => path.slice(0, path.includes('/') ? path.indexOf('/') : undefined);

/** Keeps paths out of `git status` and `git add`, until the git folder is restored. */
export function ignore({ info }: Repo, paths: readonly string[]): void {
  mkdirSync(join(info.gitDir, 'info'), { recursive: true });
  appendFileSync(join(info.gitDir, 'info/exclude'), `\n${paths.map((path) => `${patternFor(path)}\n`).join('')}`);
}

/** A line of an ignore file that matches one path. */
function patternFor(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}

/** Makes the index and the files those of HEAD, which has `tracked`. What is ignored stays, and so does what is under `kept`. */
export async function checkOut(repo: Repo, tracked: Tracked, kept: readonly string[]): Promise<void> {
  const shielded = new Set(kept);
  ignore(repo, kept);
  const attempt = async (): Promise<void> => {
    await shield(repo, tracked, shielded);
    // It takes half the time of `read-tree --reset -u`.
    await repo.git(['checkout', '--quiet', '--force', '--no-recurse-submodules']);
    // Only a pattern on the command line outranks a `!` in a `.gitignore`, and there is no room there for thousands.
    const clean = ['clean', '-ffd', ...kept.slice(0, MOST_ARGUMENTS).map((path) => `--exclude=${patternFor(path)}`)];
    // What an untracked `.gitignore` hid is untracked once that file is gone.
    while (/\.gitignore"?$/m.test(await repo.git(clean)));
  };
  await attempt().catch(async (error: unknown) => {
    if (!(error instanceof GitError)) throw error;
    await openFolders(repo.info.root);
    remove(repo.index);
    await attempt();
  });
  // `git clean` does not see a repository that was made in a tracked folder.
  for (const folder of tracked.folders) {
    const nested = join(repo.info.root, folder, '.git');
    if (folder !== '.' && existsSync(nested) && !isUnder(shielded, folder)) remove(nested);
  }
}

/**
 * Prepares the index so that a checkout passes over the kept paths, and over no others: their entries are already the
 * commit's, and are marked skip-worktree.
 */
async function shield(repo: Repo, tracked: Tracked, kept: ReadonlySet<string>): Promise<void> {
  const wanted = new Map([...kept].flatMap((one) => tracked.under(one)).map((path) => [path, tracked.entryOf(path)]));
  const tops = new Set([...kept].map(topOf));
  const patterns = join(repo.info.gitDir, 'info/sparse-checkout');
  const isSparse =
    existsSync(patterns) && (await orNull(repo.git(['config', '--type=bool', 'core.sparseCheckout']))) === 'true';
  const unshielded = new Set(wanted.keys());
  const dropped: string[] = [];
  for (const line of splitZero(await repo.git(['ls-files', '-z', '--stage', '-v']))) {
    if (line[0] === 'H' && !tops.has(topOf(line.slice(line.indexOf('\t') + 1)))) continue;
    const [, flag, entry = '', path = ''] = /^(.) (\d+ \w+) \d\t(.*)$/s.exec(line) ?? [];
    if (flag === 'S' && wanted.get(path) === entry) unshielded.delete(path);
    else if (isUnder(kept, path) || !(flag === 'H' || (flag === 'S' && isSparse)))
      dropped.push(`0 ${entry.slice(7)}\t${path}\0`);
  }
  const input = [...dropped, ...[...unshielded].map((path) => `${wanted.get(path)}\t${path}\0`)].join('');
  if (input) await repo.git(['update-index', '-z', '--replace', '--index-info'], { input });
  await skipInWorktree(repo, [...unshielded]);
  if (!isSparse || wanted.size === 0) return;
  // A sparse checkout sets the marks anew from its patterns.
  appendFileSync(patterns, [...wanted.keys()].map((path) => `\n!${patternFor(path)}`).join(''));
  await repo.git(['config', 'core.sparseCheckoutCone', 'false']);
}

/** Has git take these tracked paths for unchanged, whatever is there. */
export async function skipInWorktree(repo: Repo, paths: readonly string[]): Promise<void> {
  if (paths.length > 0)
    await repo.git(['update-index', '--skip-worktree', '-z', '--stdin'], { input: `${paths.join('\0')}\0` });
}
