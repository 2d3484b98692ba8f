import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Run } from '../activities/step/run.ts';
import { UsageError } from '../core/errors.ts';
import { isLive } from '../core/status.ts';
import { branchOf, type RunDefinition, writeDefinition } from '../store/definition.ts';
import { blankFacts } from '../store/facts.ts';
import { makeHome, runDirectory } from '../store/home.ts';
import { Journal } from '../store/journal.ts';
import { lastOwner, type Owner, withOwnershipLock } from '../store/ownership.ts';
import { isInside } from '../system/disk/paths.ts';
import { git, splitZero } from '../system/git/git.ts';
import type { Draft } from './draft.ts';
import { checkAgents, checkCommands, checkConfinement, checkGit, checkWritable } from './preflight.ts';
import { classifyUncommitted } from './uncommitted.ts';
import { moveToWorktree } from './worktrees.ts';

const MAX_FILES_WITHOUT_GIT = 20_000;

/** Checks that the run can work, takes the workspace, and puts the run on disk. It calls no agent. `whenChecked` may still refuse it. */
export async function createRun(home: string, draft: Draft, whenChecked?: () => Promise<void>): Promise<RunDefinition> {
  const { definition } = draft;
  for (const directory of [definition.workdir, definition.files.logs, home]) checkWritable(directory);
  checkAgents(home, definition);
  checkCommands(definition, draft.tasks);
  makeHome(home);
  const directory = runDirectory(home, definition.key);
  try {
    if (definition.options.worktree && !definition.job.planOnly) {
      await checkGit(definition);
      await checkConfinement(home, { ...definition, options: { ...definition.options, devcontainer: false } });
      await whenChecked?.();
      const moved = await moveToWorktree(
        definition,
        join(directory, 'worktree'),
        branchOf(definition),
        definition.start.sha,
      );
      if (definition.options.devcontainer) await checkConfinement(home, moved);
      return await writeRunToDisk(home, { ...draft, definition: moved }, {});
    }
    return await withOwnershipLock(home, definition.repo, async (take) => {
      const last = lastOwner(home, definition.repo);
      if (last && isLive(last.view.status.state)) throw ownedByError(last);
      await Promise.all([checkGit(definition), checkConfinement(home, definition)]);
      const dirt =
        definition.repo.kind === 'user' && !definition.job.planOnly
          ? await classifyUncommitted(definition, last)
          : null;
      definition.foreign = dirt?.foreign ?? [];
      await whenChecked?.();
      // The note comes first: it counts only once the record exists, so a crash between the two leaves no owner.
      take(definition.key);
      return writeRunToDisk(home, draft, dirt?.adopted ?? {});
    });
  } catch (error) {
    rmSync(directory, { recursive: true, force: true });
    throw error;
  }
}

export function ownedByError({ definition: { name, workdir }, view }: Owner): UsageError {
  const doing = view.status.state === 'escalated' ? 'is waiting for a person' : 'has not ended';
  return new UsageError(
    `The run ${name} owns ${workdir}, and ${doing}.\nFollow or continue it with \`ralph resume ${name}\`, end it with \`ralph stop ${name}\`, replace it with --force, or work beside it with --worktree.`,
  );
}

async function writeRunToDisk(home: string, { definition, notes }: Draft, adopted: object): Promise<RunDefinition> {
  const directory = runDirectory(home, definition.key);
  mkdirSync(directory, { recursive: true });
  if (isInside(definition.repo.root, home)) definition.foreign.push(home);
  const run = new Run(home, definition, new Journal(directory, definition.files.logs));
  if (definition.repo.kind === 'shadow') await makeShadow(run);
  definition.start = await run.repo.head();
  run.storeFacts({ ...blankFacts(definition.job.tasks), ...adopted });
  writeDefinition(home, definition);
  for (const note of notes) run.warn(note);
  return definition;
}

/** A folder without git gets a repository out of sight, so that guards, snapshots and parking work the same. */
async function makeShadow({ repo, tree, definition }: Run): Promise<void> {
  await git(['init', '-q', '--bare', '--template=', repo.info.gitDir], { cwd: definition.workdir });
  for (const setting of [
    ['core.bare', 'false'],
    ['commit.gpgSign', 'false'],
    ['core.hooksPath', '/dev/null'],
  ]) {
    await git(['config', '--file', join(repo.info.gitDir, 'config'), ...setting], { cwd: definition.workdir });
  }
  const files = splitZero(
    await repo.git(['ls-files', '-z', '--others', '--exclude-standard', '-x', 'node_modules', '-x', '.venv']),
  );
  if (files.length > MAX_FILES_WITHOUT_GIT) {
    throw new UsageError(
      `${definition.workdir} has no git and more than ${MAX_FILES_WITHOUT_GIT} files. Work in the project's own folder, or list what to leave out in .gitignore.`,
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
