import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { isLive } from '../core/status.ts';
import { openWorkspace } from '../store/checkout.ts';
import { branchOf, createDefinition, type RunDefinition, trackerFiles } from '../store/definition.ts';
import { blankFacts, type Facts, writeFacts } from '../store/facts.ts';
import { makeHome, runDirectory } from '../store/home.ts';
import { Journal } from '../store/journal.ts';
import { lastOwner, withOwnershipLock } from '../store/ownership.ts';
import type { StoredRun } from '../store/runs.ts';
import { isInside } from '../system/disk/paths.ts';
import { billingNotes, checkAcpAgent, checkAgents } from './agent-checks.ts';
import { type Draft, describeMode } from './draft.ts';
import { checkNotifying } from './notifying.ts';
import { checkCommands, checkConfinement, checkGit, checkWritable } from './preflight.ts';
import { inheritMemories } from './records.ts';
import { makeShadow } from './shadow.ts';
import { classifyUncommitted } from './uncommitted.ts';
import { makeWorktree } from './worktrees.ts';

/**
 * Checks that the run can work, takes the workspace, and puts the run on disk. It calls no agent. `whenChecked` may
 * still refuse it.
 */
export async function createRun(home: string, draft: Draft, whenChecked?: () => Promise<void>): Promise<RunDefinition> {
  const { definition } = draft;
  for (const directory of [definition.workdir, definition.files.logs, home]) checkWritable(directory);
  checkAgents(home, definition, draft.tasks);
  checkCommands(definition, draft.tasks);
  await checkNotifying(definition);
  makeHome(home);
  const directory = runDirectory(home, definition.key);
  try {
    if (definition.options.worktree && !definition.job.planOnly) {
      await checkGit(definition);
      await checkConfinement(home, definition, { ...definition.options, devcontainer: false });
      await checkAcpAgent(home, definition);
      await whenChecked?.();
      const worktree = await makeWorktree(
        home,
        definition,
        {
          directory: join(directory, 'worktree'),
          branch: branchOf(definition),
          start: definition.start.sha,
          copy: definition.options.copy ?? [],
        },
        (text) => draft.notes.push({ text }),
      );
      if (definition.options.devcontainer) await checkConfinement(home, worktree, definition.options);
      return await writeRunToDisk(home, { ...draft, definition: { ...definition, ...worktree } }, {});
    }
    return await withOwnershipLock(home, definition.repo, async (take) => {
      const last = lastOwner(home, definition.repo);
      if (last && isLive(last.state())) throw ownedByError(last);
      await Promise.all([checkGit(definition), checkConfinement(home, definition, definition.options)]);
      const uncommitted =
        definition.repo.kind === 'user' && !definition.job.planOnly
          ? await classifyUncommitted(definition, last)
          : null;
      definition.foreign = uncommitted?.foreign ?? [];
      await checkAcpAgent(home, definition);
      await whenChecked?.();
      // The owner file comes first: it counts only once the definition exists, so a crash between the two leaves no
      // owner.
      take(definition.key);
      return writeRunToDisk(home, draft, uncommitted?.adopted ?? {});
    });
  } catch (error) {
    rmSync(directory, { recursive: true, force: true });
    throw error;
  }
}

export function ownedByError(owner: StoredRun): UsageError {
  const { name, workdir } = owner.definition;
  const doing = owner.state() === 'escalated' ? 'is waiting for a person' : 'has not ended';
  return new UsageError(
    `The run ${name} owns ${workdir}, and ${doing}.\nFollow or continue it with \`ralph resume ${name}\`, end it with \`ralph stop ${name}\`, replace it with --force, or work beside it with --worktree.`,
  );
}

async function writeRunToDisk(
  home: string,
  { definition, notes, tasks }: Draft,
  adopted: Partial<Facts>,
): Promise<RunDefinition> {
  const directory = runDirectory(home, definition.key);
  mkdirSync(directory, { recursive: true });
  if (isInside(definition.repo.root, home)) definition.foreign.push(home);
  definition.foreign.push(...trackerFiles(definition));
  const journal = new Journal(directory, definition.files.logs);
  const workspace = openWorkspace(home, definition, definition, {
    folder: directory,
    warn: (warning) => journal.warn(warning),
  });
  if (definition.repo.kind === 'shadow') await makeShadow(workspace);
  definition.start = await workspace.repo.head();
  writeFacts(home, definition, { ...blankFacts(definition.job.tracker ? tasks : definition.job.tasks), ...adopted });
  createDefinition(home, definition);
  if (definition.files.areLocal) {
    const folders = [definition.workdir, dirname(definition.files.plan ?? definition.files.reviews)];
    inheritMemories(definition.files, [
      ...folders.map((one) => join(one, 'MEMORIES.md')),
      join(definition.workdir, '.wgm', 'memories.md'),
    ]);
  }
  journal.add('mode', 0, { type: 'section', text: describeMode(definition) });
  for (const text of billingNotes(definition)) journal.add(`billing/${text}`, 0, { type: 'decision', text });
  for (const note of notes) journal.warn(note);
  return definition;
}
