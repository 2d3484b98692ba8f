import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UsageError } from '../core/errors.ts';
import { parseGiven, parseRemote } from '../core/option-sources.ts';
import { FIXED_OPTIONS, flagOf, type GivenOptions, mergeOptions, type ParsedOptions } from '../core/options.ts';
import { isActive, isLive } from '../core/status.ts';
import { checkAcpAgent, checkAgents } from '../project/agent-checks.ts';
import { resolveOptions } from '../project/config.ts';
import { ownedByError } from '../project/create.ts';
import { checkNotifying } from '../project/notifying.ts';
import { checkConfinement, checkWritable } from '../project/preflight.ts';
import { changeDefinition, type RunDefinition } from '../store/definition.ts';
import { lastOwner, withOwnershipLock } from '../store/ownership.ts';
import { listRuns, type StoredRun } from '../store/runs.ts';
import { loadSnapshot } from '../store/snapshot.ts';
import { isDirectory } from '../system/disk/files.ts';
import { branchName, Repo } from '../system/git/repo.ts';
import { isRunning, type ProcessId } from '../system/process/identity.ts';
import {
  endWorker,
  ensureWorker,
  launchServer,
  messageFor,
  privacyOnRestart,
  readWorker,
  workflowStart,
} from '../worker/index.ts';
import { findToInstruct, hasOldService, migrated } from './migrate.ts';
import { type RunRef, refOf } from './runs.ts';
import { checkMessage, signal, storeForNotice } from './signal.ts';
import { status } from './status.ts';

const START_PATIENCE_MS = 60_000;

export interface ResumeOptions extends GivenOptions {
  note?: string;
}

/**
 * Continues a run after a crash, a stop, an escalation or a cap, and returns once it is going again. `asker` is for the
 * command line, where a person can answer the planner.
 */
export async function resume(
  run: RunRef | string,
  { note, json: _json, detach: _detach, ...flags }: ResumeOptions = {},
  asker: ProcessId | null = null,
): Promise<RunRef> {
  const local = await findToInstruct(run);
  checkMessage({ note }, local);
  if (!local) return resumeRemote(run, note, flags);
  const { home, definition } = local;
  if (local.state() === 'done') return refOf(definition);
  if (hasOldService(local))
    throw new UsageError(
      `The worker that serves ${definition.name} is of an earlier release. Start \`ralph worker\` again, then resume.`,
    );
  const changes = parseGiven(flags);
  const fixed = FIXED_OPTIONS.find((option) => option in changes);
  if (fixed) throw new UsageError(`${flagOf(fixed)} cannot change once a run has started.`);
  await reconfigure(local, changes, asker);
  // Of several commands at once, one restarts the run under this lock, and the others then find it going.
  const wasActive =
    isActive(local.state()) || (await withOwnershipLock(home, definition, (take) => reopen(local, note, take)));
  if (!wasActive) return refOf(definition);
  const endsWait = local.state() === 'waiting' && isRunning(readWorker(home, definition.queue)?.process);
  if (definition.cluster === null) await launchServer(home);
  await ensureWorker(home, definition);
  // After a crash, a new worker is enough. The signal is for a note, for new options, or to end a wait.
  if (note || Object.keys(changes).length > 0 || endsWait) await signal(definition, 'resume', { note });
  return refOf(definition);
}

/** Starts a run again that has ended or escalated. Gives true if it turns out to be going already. */
async function reopen(run: StoredRun, note: string | undefined, take: (key: string) => void): Promise<boolean> {
  const { home, definition } = run;
  if (isActive(run.state())) return true;
  const isOpen = run.state() === 'escalated';
  if (!isOpen) await letClose(run);
  if (run.state() === 'done') return false;
  const owner = lastOwner(home, definition);
  if (owner && owner.definition.key !== definition.key && isLive(owner.state())) throw ownedByError(owner);
  take(definition.key);
  if (!isOpen)
    Object.assign(
      definition,
      changeDefinition(home, definition.key, (stored) => privacyOnRestart(home, stored)),
    );
  await restart(run, note);
  return false;
}

/** What `resumeAll` did about one run. `error` says why it could not be brought back. */
export interface Resumed extends RunRef {
  error: string | null;
}

/** Brings back every run of this installation whose worker a crash or reboot ended. An escalated one goes on waiting. */
export async function resumeAll(): Promise<Resumed[]> {
  const results: Resumed[] = [];
  for (const run of listRuns().toReversed()) {
    const { home, definition } = run;
    if (!definition.ownWorker || !isLive(run.state()) || isRunning(readWorker(home, definition.queue)?.process))
      continue;
    const back =
      run.state() === 'escalated'
        ? migrated(run).then((one) => ensureWorker(home, one.definition))
        : resume(definition);
    results.push({ ...refOf(definition), error: await back.then(() => null, messageOf) });
  }
  return results;
}

async function reconfigure(
  { home, definition }: StoredRun,
  changes: ParsedOptions,
  asker: ProcessId | null,
): Promise<void> {
  if (!isDirectory(definition.workdir) || !isDirectory(definition.repo.gitDir))
    throw new UsageError(
      `${definition.name} worked in ${definition.workdir}, which is gone. If it was moved, move it back, or start there anew with \`ralph run --force\`.`,
    );
  await followRenaming(definition);
  const withChanges = (stored: RunDefinition): Partial<RunDefinition> => {
    const given = mergeOptions(stored.given, changes);
    const { start, baseBranch } = definition;
    const options = resolveOptions(stored.workdir, given);
    return { given, options, start, baseBranch, asker: asker && !isRunning(stored.asker) ? asker : stored.asker };
  };
  Object.assign(definition, withChanges(definition));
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

/** If the branch that the run began on has been renamed, the current one takes its place. */
async function followRenaming(definition: RunDefinition): Promise<void> {
  const repo = new Repo(definition.repo);
  const { start, baseBranch } = definition;
  if (!start.ref || branchName(start.ref) !== baseBranch || (await repo.resolve(start.ref))) return;
  const { ref } = await repo.head();
  if (ref && (await repo.contains(ref, start.sha)))
    Object.assign(definition, { start: { ...start, ref }, baseBranch: branchName(ref) });
}

/** Waits for the workflow to close. A crash can come after the ending is in the journal and before that. */
async function letClose({ home, definition }: StoredRun): Promise<void> {
  const { isWorkflowOpen, withClient } = await import('./temporal.ts');
  await withClient(definition.cluster, async (client) => {
    for (; await isWorkflowOpen(client, definition.workflowId); await sleep(100)) await ensureWorker(home, definition);
  });
}

async function restart(run: StoredRun, note: string | undefined): Promise<void> {
  const { home, definition } = run;
  const events = run.events('now');
  // The new worker gets this shell's environment, in which the person may have put a key right.
  if (definition.ownWorker) await endWorker(home, definition.queue);
  const body = await storeForNotice(run, 'resume', { note });
  const message = messageFor(definition, 'resume', definition.workflowId, body);
  const { type, options } = workflowStart(definition);
  const { withClient } = await import('./temporal.ts');
  await withClient(definition.cluster, (client) =>
    client.workflow.signalWithStart(type, { ...options, signal: 'resume', signalArgs: [message] }),
  );
  for (const started = performance.now(); performance.now() - started < START_PATIENCE_MS; await sleep(25)) {
    if ([...events.read()].some((event) => event.type === 'started' || event.type === 'ended')) return;
    await ensureWorker(home, definition);
  }
  throw new Error(`No worker has taken ${definition.name} up. It goes on as soon as one does.`);
}

async function resumeRemote(run: RunRef | string, note: string | undefined, options: object): Promise<RunRef> {
  parseRemote(options);
  const before = await status(run);
  if (!isLive(before.state))
    throw new UsageError(
      `The run ${before.name} has ended (${before.state}). Resume it on the machine that has its workspace.`,
    );
  await signal(run, 'resume', { note, options });
  for (let looks = 0; looks < 40 && (await status(run)).state === 'escalated'; looks++) await sleep(250);
  return { name: before.name, workflowId: before.workflowId };
}
