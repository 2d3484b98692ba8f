import { join } from 'node:path';
import { orNull } from './git.ts';
import type { Repo } from './repo.ts';

/**
 * Packs the loose objects of the commits from `start` to `tip`, unless the user has turned git's own housekeeping off. Loose,
 * each commit holds a whole copy of the plan, so the room that they take grows with the square of their number.
 * Unlike `git gc`, this deletes only loose copies of what is in a pack.
 */
export async function packCommitsSince(repo: Repo, start: string, tip: string): Promise<void> {
  // The engine's own settings come last, and turn it off.
  const users = async (name: string, type: string): Promise<string | undefined> =>
    (await orNull(repo.git(['config', `--type=${type}`, '--get-all', name])))?.split('\n').at(-2);
  if ((await users('gc.auto', 'int')) === '0' || (await users('maintenance.auto', 'bool')) === 'false') return;
  const flags = ['-q', '--revs', '--incremental', '--local', '--non-empty', '--delta-base-offset'];
  const packs = join(repo.info.commonDir, 'objects', 'pack', 'pack');
  await orNull(repo.git(['pack-objects', ...flags, packs], { input: `${tip}\n^${start}\n` }));
  await orNull(repo.git(['prune-packed', '-q']));
}
