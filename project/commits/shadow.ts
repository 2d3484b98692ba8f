import { join } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { listSome } from '../../core/text.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { capture } from '../../system/git/capture.ts';
import { ignoreLocally } from '../../system/git/exclude.ts';
import { git, splitZero } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';

// A folder without git gets a repository in RALPH_HOME. Checkouts are cloned from it, and work lands through it.

const MAX_FILES_WITHOUT_GIT = 20_000;

export async function makeShadow(definition: RunDefinition): Promise<void> {
  const { repo: info, workdir } = definition;
  const repo = new Repo(info);
  await git(['init', '-q', '--bare', '--template=', info.gitDir], { cwd: workdir });
  for (const setting of [
    ['core.bare', 'false'],
    ['commit.gpgSign', 'false'],
    ['core.hooksPath', '/dev/null'],
  ]) {
    await git(['config', '--file', join(info.gitDir, 'config'), ...setting], { cwd: workdir });
  }
  const files = splitZero(
    await repo.git(['ls-files', '-z', '--others', '--exclude-standard', '-x', 'node_modules', '-x', '.venv']),
  );
  if (files.length > MAX_FILES_WITHOUT_GIT) {
    throw new UsageError(
      `${workdir} has no git and more than ${MAX_FILES_WITHOUT_GIT} files. Work in the project's own folder, or list what to leave out in .gitignore.`,
    );
  }
  const repositories = files.filter((path) => path.endsWith('/'));
  if (repositories.length > 0)
    throw new UsageError(
      `${workdir} is no git repository, but holds ${listSome(repositories)}, which git keeps by themselves. A run could not see work there. Start one in each with --workdir, or list them in .gitignore.`,
    );
  await repo.git([
    'update-ref',
    'HEAD',
    await repo.commit(await repo.git(['mktree'], { input: '' }), [], 'Nothing yet'),
  ]);
  await commitFolder(definition);
}

/** Commits the folder as it is now. Its owner cannot, so to a run their edits are a branch that has moved. */
export async function commitFolder(definition: RunDefinition): Promise<void> {
  const repo = new Repo(definition.repo);
  const { sha } = await repo.head();
  const outside = new Set(pathsOutsideWork(definition));
  const rules = { skips: (path: string) => isUnder(outside, path), allows: () => false };
  const { tree, withheld, caches } = await capture({ repo, folder: join(repo.info.gitDir, 'ralph') }, sha, rules);
  // A checkout gets a copy of what git ignores.
  ignoreLocally(repo.info, [...withheld.map(({ path }) => path), ...caches]);
  if (tree === (await repo.treeOf(sha))) return;
  await repo.git(['read-tree', '--reset', tree]);
  await repo.git(['update-ref', 'HEAD', await repo.commit(tree, [sha], 'The folder as the run found it')]);
}
