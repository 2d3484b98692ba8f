import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { statOf } from '../disk/files.ts';
import { splitZero } from './git.ts';
import { copyIndex } from './index-file.ts';
import type { Repo } from './repo.ts';

// Git does not look at a file that is marked skip-worktree or assume-unchanged.

/** Copies a repository's index without those marks, but for files that a sparse checkout leaves out. Gives the paths. */
export async function copyUnmarked(repo: Repo, index: string): Promise<string[]> {
  copyIndex(repo.index, index);
  const env = { GIT_INDEX_FILE: index };
  const marked = splitZero(await repo.git(['ls-files', '-z', '-v'], { env }))
    .filter((line) => /^[Ssh]/.test(line))
    .map((line) => line.slice(2))
    .filter((path) => statOf(join(repo.info.root, path)));
  for (const option of marked.length > 0 ? ['--no-skip-worktree', '--no-assume-unchanged'] : [])
    await repo.git(['update-index', option, '-z', '--stdin'], { env, input: `${marked.join('\0')}\0` });
  return marked;
}

/** The files whose edits such a mark hides. */
export async function hiddenEdits(repo: Repo): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), 'ralph-index-'));
  try {
    const env = { GIT_INDEX_FILE: join(folder, 'index') };
    const marked = new Set(await copyUnmarked(repo, env.GIT_INDEX_FILE));
    if (marked.size === 0) return [];
    return splitZero(await repo.git(['ls-files', '-z', '--modified'], { env })).filter((path) => marked.has(path));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
