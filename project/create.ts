import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Run } from '../activities/step/run.ts';
import { UsageError } from '../core/errors.ts';
import { isLive } from '../core/status.ts';
import { branchOf, type RunRecord, writeRecord } from '../store/definition.ts';
import { blankFacts } from '../store/facts.ts';
import { makeHome, runDirectory } from '../store/home.ts';
import { Journal } from '../store/journal.ts';
import { lastOwner, type Owner, withWorkspace } from '../store/ownership.ts';
import { isInside } from '../system/disk/paths.ts';
import { git, splitZero } from '../system/git/git.ts';
import { sortDirt } from './dirt.ts';
import type { Draft } from './draft.ts';
import { checkAgents, checkCommands, checkConfinement, checkGit, checkWritable } from './preflight.ts';
import { moveToWorktree } from './worktrees.ts';

const MAX_FILES_WITHOUT_GIT = 20_000;

/** Checks that the run can work, takes the workspace, and puts the run on disk. It calls no agent. `whenChecked` may still refuse it. */
export async function createRun(home: string, draft: Draft, whenChecked?: () => Promise<void>): Promise<RunRecord> {
  const { record } = draft;
  for (const directory of [record.workdir, record.files.logs, home]) checkWritable(directory);
  checkAgents(home, record);
  checkCommands(record, draft.tasks);
  makeHome(home);
  const directory = runDirectory(home, record.key);
  try {
    if (record.options.worktree && !record.job.planOnly) {
      await checkGit(record);
      await checkConfinement(home, { ...record, options: { ...record.options, devcontainer: false } });
      await whenChecked?.();
      const moved = await moveToWorktree(record, join(directory, 'worktree'), branchOf(record), record.start.sha);
      if (record.options.devcontainer) await checkConfinement(home, moved);
      return await establish(home, { ...draft, record: moved }, {});
    }
    return await withWorkspace(home, record.repo, async (take) => {
      const last = lastOwner(home, record.repo);
      if (last && isLive(last.view.status.state)) throw ownedBy(last);
      await Promise.all([checkGit(record), checkConfinement(home, record)]);
      const dirt = record.repo.kind === 'user' && !record.job.planOnly ? await sortDirt(record, last) : null;
      record.foreign = dirt?.foreign ?? [];
      await whenChecked?.();
      // The note comes first: it counts only once the record exists, so a crash between the two leaves no owner.
      take(record.key);
      return establish(home, draft, dirt?.adopted ?? {});
    });
  } catch (error) {
    rmSync(directory, { recursive: true, force: true });
    throw error;
  }
}

export function ownedBy({ record: { name, workdir }, view }: Owner): UsageError {
  const doing = view.status.state === 'escalated' ? 'is waiting for a person' : 'has not ended';
  return new UsageError(
    `The run ${name} owns ${workdir}, and ${doing}.\nFollow or continue it with \`ralph resume ${name}\`, end it with \`ralph stop ${name}\`, replace it with --force, or work beside it with --worktree.`,
  );
}

async function establish(home: string, { record, notes }: Draft, adopted: object): Promise<RunRecord> {
  const directory = runDirectory(home, record.key);
  mkdirSync(directory, { recursive: true });
  if (isInside(record.repo.root, home)) record.foreign.push(home);
  const run = new Run(home, record, new Journal(directory, record.files.logs));
  if (record.repo.kind === 'shadow') await makeShadow(run);
  record.start = await run.repo.head();
  run.storeFacts({ ...blankFacts(record.job.tasks), ...adopted });
  writeRecord(home, record);
  for (const note of notes) run.warn(note);
  return record;
}

/** A folder without git gets a repository out of sight, so that guards, snapshots and parking work the same. */
async function makeShadow({ repo, tree, record }: Run): Promise<void> {
  await git(['init', '-q', '--bare', '--template=', repo.info.gitDir], { cwd: record.workdir });
  for (const setting of [
    ['core.bare', 'false'],
    ['commit.gpgSign', 'false'],
    ['core.hooksPath', '/dev/null'],
  ]) {
    await git(['config', '--file', join(repo.info.gitDir, 'config'), ...setting], { cwd: record.workdir });
  }
  const files = splitZero(
    await repo.git(['ls-files', '-z', '--others', '--exclude-standard', '-x', 'node_modules', '-x', '.venv']),
  );
  if (files.length > MAX_FILES_WITHOUT_GIT) {
    throw new UsageError(
      `${record.workdir} has no git and more than ${MAX_FILES_WITHOUT_GIT} files. Work in the project's own folder, or list what to leave out in .gitignore.`,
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
