import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { git, splitZero } from '../system/git/git.ts';
import type { Workspace } from '../system/workspace.ts';

const MAX_FILES_WITHOUT_GIT = 20_000;

/** A folder without git gets a repository in RALPH_HOME, so that guards, snapshots and parking work the same. */
export async function makeShadow({ repo, tree, workdir }: Workspace): Promise<void> {
  await git(['init', '-q', '--bare', '--template=', repo.info.gitDir], { cwd: workdir });
  for (const setting of [
    ['core.bare', 'false'],
    ['commit.gpgSign', 'false'],
    ['core.hooksPath', '/dev/null'],
  ]) {
    await git(['config', '--file', join(repo.info.gitDir, 'config'), ...setting], { cwd: workdir });
  }
  const files = splitZero(
    await repo.git(['ls-files', '-z', '--others', '--exclude-standard', '-x', 'node_modules', '-x', '.venv']),
  );
  if (files.length > MAX_FILES_WITHOUT_GIT) {
    throw new UsageError(
      `${workdir} has no git and more than ${MAX_FILES_WITHOUT_GIT} files. Work in the project's own folder, or list what to leave out in .gitignore.`,
    );
  }
  const snapshot = await tree.snapshot();
  await repo.git([
    'update-ref',
    'HEAD',
    await repo.git(['commit-tree', '-m', 'The folder as the run found it', snapshot]),
  ]);
  await repo.git(['read-tree', '--reset', snapshot]);
}
