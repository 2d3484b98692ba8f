import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { git, orNull } from '../../system/git/git.ts';
import { type Pair, submoduleOf } from './folder.ts';

const FETCH = [
  ...['-c', 'protocol.version=2', '-c', 'protocol.file.allow=always', 'fetch', '--quiet', '--no-tags', '--no-prune'],
  ...['--no-write-fetch-head', '--no-write-commit-graph', '--no-recurse-submodules', '--no-auto-gc'],
];

/** Sets a ref of the person's to a commit of the clone. The commits of submodules go first, so that the ref never lacks them. */
export async function publish(pair: Pair, commit: string, ref: string, prefix = ''): Promise<void> {
  const { origin, clone } = pair;
  const known = ['--not', '--remotes', (await origin.head()).sha].filter(Boolean);
  const flags = ['-m', '--root', '--raw', '-z', '--no-abbrev', '--no-renames', '--ignore-submodules=none', '--format='];
  const changes = await clone.git(['log', ...flags, '--ignore-missing', commit, ...known, '--']);
  for (const [, pointer = '', path = ''] of changes.matchAll(/:\d+ 160000 \w+ (\w+) \w+\0([^\0]+)\0/g)) {
    const submodule = await submoduleOf(pair, path);
    const isKept = submodule && (await isOnARef(submodule.origin.info.root, pointer, 'refs'));
    const folder = join(clone.info.root, path);
    // Without a repository there, the pointer came with a commit and was not made here.
    if (isKept || !existsSync(join(folder, '.git')) || (await isOnARef(folder, pointer, 'refs/remotes'))) continue;
    const name = prefix + path;
    if (!submodule)
      throw new UsageError(
        `The work has a commit in the submodule ${name}, which is not checked out in ${origin.info.root}, so that commit has nowhere to go. Check it out with \`git submodule update --init\`, or push the commit from ${folder}.`,
      );
    await publish(submodule, pointer, `refs/ralph/commits/${pointer}`, `${name}/`).catch((error: Error) => {
      if (error instanceof UsageError) throw error;
      throw new UsageError(`The commit ${pointer} cannot be copied to your submodule ${name}: ${error.message}`);
    });
  }
  await origin.git([...FETCH, clone.info.gitDir, `+${commit}:${ref}`]);
}

async function isOnARef(cwd: string, commit: string, refs: string): Promise<boolean> {
  return Boolean(await orNull(git(['for-each-ref', '--count=1', '--contains', commit, refs], { cwd })));
}
