import { mkdirSync, rmSync } from 'node:fs';
import { UsageError } from '../../core/errors.ts';
import { isLive } from '../../core/status/status.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { createDefinition, landingBranch } from '../../store/definition.ts';
import { makeHome, runDirectory } from '../../store/home.ts';
import { Journal } from '../../store/journal.ts';
import { lastOwner, withOwnershipLock } from '../../store/ownership.ts';
import type { StoredRun } from '../../store/runs.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { blankSnapshot, loadSnapshot, writeSnapshot } from '../../store/snapshot.ts';
import { unlessDamaged } from '../../system/disk/json.ts';
import { isCheckedOut } from '../../system/git/landing/refs.ts';
import { Repo } from '../../system/git/repo.ts';
import { ticksIn } from '../commits/committed-plan.ts';
import { makeShadow } from '../commits/shadow.ts';
import { checkNotifying } from '../notifications/notifying.ts';
import { billingNotes, checkAcpAgent, checkAgents } from './agent-checks.ts';
import type { Draft } from './draft.ts';
import { describeMode } from './draft.ts';
import { checkCommands, checkConfinement, checkGit, checkInPlace, checkWritable } from './preflight.ts';
import { inheritMemories, placeRecords } from './records.ts';

/**
 * Checks that the run can work, takes its branch, and puts the run on disk. It calls no agent. `whenChecked` may still
 * refuse it.
 */
export async function createRun(home: string, draft: Draft, whenChecked?: () => Promise<void>): Promise<RunDefinition> {
  const { definition } = draft;
  for (const directory of [definition.workdir, definition.files.logs, home]) checkWritable(directory);
  checkAgents(home, definition, draft.tasks);
  checkCommands(definition, draft.tasks);
  await checkNotifying(definition);
  makeHome(home);
  try {
    return await withOwnershipLock(home, definition, async (take) => {
      const last = definition.after ? null : lastOwner(home, definition);
      if (last && isLive(last.state())) throw ownedByError(last);
      await Promise.all([checkGit(definition), checkConfinement(home, definition)]);
      if (definition.options.inPlace && !definition.after)
        definition.excludedPaths.push(...(await checkInPlace(definition)));
      await checkAcpAgent(home, definition);
      await whenChecked?.();
      // The owner file comes first: it counts only once the definition exists, so a crash between the two leaves no
      // owner.
      if (!definition.after) take(definition.key);
      return writeRunToDisk(home, draft, last);
    });
  } catch (error) {
    rmSync(runDirectory(home, definition.key), { recursive: true, force: true });
    throw error;
  }
}

export function ownedByError(owner: StoredRun): UsageError {
  const { name, workdir } = owner.definition;
  const branch = landingBranch(owner.definition);
  const doing = owner.state() === 'escalated' ? 'is waiting for a person' : 'has not ended';
  const what = branch ? `${branch} in ${workdir}` : workdir;
  return new UsageError(
    `The run ${name} owns ${what}, and ${doing}.\nFollow or continue it with \`ralph resume ${name}\`, end it with \`ralph stop ${name}\`, replace it with --force, work beside it with --worktree, or queue this with --after ${name}.`,
  );
}

async function writeRunToDisk(
  home: string,
  { definition, notes, tasks }: Draft,
  last: StoredRun | null,
): Promise<RunDefinition> {
  const { job } = definition;
  const directory = runDirectory(home, definition.key);
  const repo = new Repo(definition.repo);
  mkdirSync(directory, { recursive: true });
  if (repo.info.kind === 'shadow') {
    await makeShadow(definition);
    definition.start = await repo.head();
  }
  const snapshot = blankSnapshot(definition.start.sha, job.tracker ? tasks : job.tasks);
  if (!definition.after) await takeBranch(home, definition, snapshot, last);
  writeSnapshot(home, definition, snapshot);
  createDefinition(home, definition);
  const journal = new Journal(directory, definition.files.logs);
  journal.add('mode', 0, { type: 'section', text: describeMode(definition) });
  for (const text of billingNotes(definition)) journal.add(`billing/${text}`, 0, { type: 'decision', text });
  for (const note of notes) journal.warn(note);
  return definition;
}

/** Makes the branch if need be, and sets the definition and the snapshot up for work on it. `last` was its owner. */
export async function takeBranch(
  home: string,
  definition: RunDefinition,
  snapshot: Snapshot,
  last: StoredRun | null,
): Promise<void> {
  const {
    job,
    options,
    start: { ref, sha },
  } = definition;
  const repo = new Repo(definition.repo);
  if (ref && !(await repo.resolve(ref))) await repo.git(['update-ref', ref, sha, '']);
  if (!job.reviewSince) definition.files = await placeRecords(home, definition);
  if (options.records === 'local') inheritMemories(definition);
  if (!job.planOnly) await takeOver(definition, snapshot, last);
}

/** Starts a run with what has been paid for: the tasks that its branch has ticked, and what its last run left. */
async function takeOver(definition: RunDefinition, snapshot: Snapshot, last: StoredRun | null): Promise<void> {
  const repo = new Repo(definition.repo);
  if (!(await isCheckedOut(repo, definition.start.ref)))
    for (const key of await ticksIn(definition, definition.start.sha))
      snapshot.tasks[key] = { done: { commit: null, evidence: null, isTickDue: true } };

  const isSameLine = last?.definition.start.ref === definition.start.ref && repo.info.kind !== 'shadow';
  if (!last || !isSameLine || definition.job.build || last.state() === 'done') return;
  const left = unlessDamaged(() => loadSnapshot(last.home, last.definition));
  if (!left || !(await repo.resolve(left.line.tip))) return;
  if (left.line.tip !== left.line.landed) snapshot.line = { ...left.line, obstacle: null, keptAt: null };
  for (const [key, { candidate, done }] of Object.entries(left.tasks)) {
    if (done?.isTickDue) snapshot.tasks[key] = { done };
    else if (candidate && (await repo.resolve(candidate.commit))) snapshot.tasks[key] = { candidate };
  }
}
