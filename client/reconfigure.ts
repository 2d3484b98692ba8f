import { formatDuration } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
import { FIXED_OPTIONS, flagOf, type GivenOptions, mergeOptions, type ParsedOptions } from '../core/options/options.ts';
import { parseGiven } from '../core/options/sources.ts';
import { reachedCap } from '../core/policy/policy.ts';
import { count, dollars } from '../core/text.ts';
import { checkNotifying } from '../project/notifications/notifying.ts';
import { resolveOptions } from '../project/settings/config.ts';
import { checkAcpAgent, checkAgents } from '../project/starting/agent-checks.ts';
import { checkConfinement, checkFollowing, checkWritable } from '../project/starting/preflight.ts';
import { changeDefinition, type RunDefinition } from '../store/definition.ts';
import type { StoredRun } from '../store/runs.ts';
import { loadSnapshot } from '../store/snapshot.ts';
import { isDirectory } from '../system/disk/files.ts';
import { branchName, Repo } from '../system/git/repo.ts';
import { isRunning, type ProcessId } from '../system/process/identity.ts';

// The options with which a run goes on.

export function parseChanges(flags: GivenOptions): ParsedOptions {
  const changes = parseGiven(flags);
  const fixed = FIXED_OPTIONS.find((option) => option in changes);
  if (fixed) throw new UsageError(`${flagOf(fixed)} cannot change once a run has started.`);
  return changes;
}

/** Throws if a cap would end the run again at once, with these changes to its options. */
export function checkRoom(run: StoredRun, changes: ParsedOptions): void {
  const { home, definition } = run;
  const { iterations, costUsd } = run.status();
  const elapsedMs = loadSnapshot(home, definition).workflow?.elapsedMs ?? 0;
  // In a build, the cap on iterations is each component's.
  const spent = { iterations: definition.job.build ? 0 : iterations, costUsd, elapsedMs };
  const capped = reachedCap(spent, resolveOptions(definition.workdir, mergeOptions(definition.given, changes)));
  if (!capped) return;
  const used = `${count(iterations, 'iteration')}, ${formatDuration(elapsedMs)}${costUsd === null ? '' : ` and ${dollars(costUsd)}`}`;
  throw new UsageError(
    `${definition.name} has ${capped.reason.replace(' with work left', '')}. It has used ${used}, so give a higher cap.`,
  );
}

export async function reconfigure(
  { home, definition }: StoredRun,
  changes: ParsedOptions,
  asker: ProcessId | null,
): Promise<void> {
  checkFolder(definition);
  const before = definition.start;
  await followRenaming(definition);
  const withChanges = (stored: RunDefinition): Partial<RunDefinition> => {
    const given = mergeOptions(stored.given, changes);
    // A live run may have moved to another branch meanwhile.
    const { start, baseBranch } = definition.start === before ? stored : definition;
    const options = resolveOptions(stored.workdir, given);
    return { given, options, start, baseBranch, asker: asker && !isRunning(stored.asker) ? asker : stored.asker };
  };
  Object.assign(definition, withChanges(definition));
  checkFollowing(definition);
  checkWritable(definition.workdir);
  loadSnapshot(home, definition);
  if (definition.ownWorker) {
    checkAgents(home, definition);
    if (changes.notify) await checkNotifying(definition);
    await checkConfinement(home, definition);
    if (changes.acpCmd) await checkAcpAgent(home, definition);
  }
  // The checks take a while, in which a live run may have learned something.
  Object.assign(definition, changeDefinition(home, definition.key, withChanges));
}

export function checkFolder({ name, workdir, repo }: RunDefinition): void {
  if (!isDirectory(workdir) || !isDirectory(repo.gitDir))
    throw new UsageError(
      `${name} worked in ${workdir}, which is gone. If it was moved, move it back, or start there anew with \`ralph run --force\`.`,
    );
}

/** If the branch that the run began on has been renamed, the current one takes its place. */
async function followRenaming(definition: RunDefinition): Promise<void> {
  const repo = new Repo(definition.repo);
  const { start, baseBranch } = definition;
  if (!start.ref || branchName(start.ref) !== baseBranch || (await repo.resolve(start.ref))) return;
  const { ref } = await repo.head();
  if (ref && (await repo.contains(ref, start.sha)))
    Object.assign(definition, { start: { ...start, ref }, baseBranch: branchName(ref) });
}
