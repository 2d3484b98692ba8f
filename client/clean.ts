import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { release } from '../checkouts/pool.ts';
import { projectOf } from '../checkouts/project.ts';
import { loopsOf, refsOf } from '../store/definition.ts';
import type { StoredRun } from '../store/runs.ts';
import { removeIfEmpty } from '../system/disk/remove.ts';
import { Repo } from '../system/git/repo.ts';
import { removeOldWorktrees } from '../worker/migration/index.ts';

/** Refs that may hold the only copy of some work. The others hold drafts of what is there, or has been committed. */
const KEPT_REF = /\/((parked|undeclared|superseded|by-a-person)-\w+|before-reset)$/;

/**
 * Removes a run's logs and state, and the refs of its drafts, and gives its checkouts back. Commits, the plan and the
 * records stay, and so do branches and refs with work that exists nowhere else.
 */
export async function removeRun(
  { home, definition, directory }: StoredRun,
  say: (text: string) => void,
): Promise<void> {
  const { repo: info, files } = definition;
  await removeOldWorktrees(home, definition.key, say);
  for (const loop of [definition, ...loopsOf(home, definition.key)])
    for (const purpose of ['work', 'trial', 'fresh'] as const)
      await release(projectOf(home, loop), { run: loop.key, purpose });
  if (info.kind !== 'shadow' && existsSync(info.gitDir) && existsSync(info.root)) {
    const repo = new Repo(info);
    const refs = (await repo.git(['for-each-ref', '--format=%(refname)', refsOf(definition)]))
      .split('\n')
      .filter(Boolean);
    const input = refs.flatMap((ref) => (KEPT_REF.test(ref) ? [] : `delete ${ref}\n`)).join('');
    await repo.git(['update-ref', '--stdin'], { input });
    for (const ref of refs.filter((one) => KEPT_REF.test(one)))
      say(`kept ${ref}, which may hold the only copy of some work. Delete it with: git update-ref -d ${ref}`);
  }
  rmSync(files.logs, { recursive: true, force: true });
  removeIfEmpty(dirname(files.logs));
  rmSync(directory, { recursive: true, force: true });
}
