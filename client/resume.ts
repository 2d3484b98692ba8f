import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../core/errors.ts';
import { parseGiven, parseRemote } from '../core/option-sources.ts';
import { FIXED_OPTIONS, flagOf, type GivenOptions, mergeOptions, type ParsedOptions } from '../core/options.ts';
import { isActive, isLive } from '../core/status.ts';
import { resolveOptions } from '../project/config.ts';
import { ownedByError } from '../project/create.ts';
import { checkAgents, checkConfinement, checkWritable } from '../project/preflight.ts';
import { workspaceExists } from '../store/checkout.ts';
import { branchOf, writeDefinition } from '../store/definition.ts';
import { lastOwner, withOwnershipLock } from '../store/ownership.ts';
import type { StoredRun } from '../store/runs.ts';
import { isRunning } from '../system/process/identity.ts';
import { endWorker, ensureWorker, launchServer, readWorker, workflowStart } from '../worker/index.ts';
import { findLocal, type RunRef, refOf } from './runs.ts';
import { checkMessage, signal } from './signal.ts';
import { status } from './status.ts';

const START_PATIENCE_MS = 60_000;

export interface ResumeOptions extends GivenOptions {
  note?: string;
}

/** Continues a run after a crash, a stop, an escalation or a cap, and returns once it is going again. */
export async function resume(
  run: RunRef | string,
  { note, json: _json, detach: _detach, ...flags }: ResumeOptions = {},
): Promise<RunRef> {
  const local = findLocal(run);
  checkMessage({ note }, local);
  if (!local) return resumeRemote(run, note, flags);
  const { home, definition } = local;
  const changes = parseGiven(flags);
  const fixed = FIXED_OPTIONS.find((option) => option in changes);
  if (fixed) throw new UsageError(`${flagOf(fixed)} cannot change once a run has started.`);
  const state = local.state();
  const hasWorker = isRunning(readWorker(home, definition.queue)?.process);
  if (state !== 'done') await reconfigure(local, changes);
  if (isActive(state)) {
    if (definition.cluster === null) await launchServer(home);
    await ensureWorker(home, definition);
    // After a crash, a new worker is enough. The signal is for a note, for new options, or to end a wait.
    if (note || Object.keys(changes).length > 0 || (hasWorker && state === 'waiting'))
      await signal(definition, 'resume', { note });
    return refOf(definition);
  }
  if (state !== 'escalated') await letClose(local);
  if (state === 'done') return refOf(definition);
  await withOwnershipLock(home, definition.repo, async (take) => {
    const owner = lastOwner(home, definition.repo);
    if (owner && owner.definition.key !== definition.key && isLive(owner.state())) throw ownedByError(owner);
    take(definition.key);
    await restart(local, note);
  });
  return refOf(definition);
}

async function reconfigure({ home, definition }: StoredRun, changes: ParsedOptions): Promise<void> {
  if (!workspaceExists(definition)) {
    const fix =
      definition.workdir === definition.origin
        ? 'If it was moved, move it back, or start there anew with `ralph run --force`'
        : `Its commits are on the branch ${branchOf(definition)}: switch to that, and \`ralph run\``;
    throw new UsageError(`${definition.name} worked in ${definition.workdir}, which is gone. ${fix}.`);
  }
  definition.given = mergeOptions(definition.given, changes);
  definition.options = resolveOptions(definition.origin, definition.given);
  checkWritable(definition.workdir);
  if (definition.ownWorker) {
    checkAgents(home, definition);
    await checkConfinement(home, definition, definition.options);
  }
  writeDefinition(home, definition);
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
  const { type, options } = workflowStart(definition);
  const { withClient } = await import('./temporal.ts');
  await withClient(definition.cluster, (client) =>
    client.workflow.signalWithStart(type, { ...options, signal: 'resume', signalArgs: [{ note }] }),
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
