import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../core/errors.ts';
import { parseGiven, parseRemote } from '../core/option-sources.ts';
import { FIXED_OPTIONS, flagOf, type GivenOptions, mergeOptions, type ParsedOptions } from '../core/options.ts';
import { isActive, isLive } from '../core/status.ts';
import { resolveOptions } from '../project/config.ts';
import { ownedBy } from '../project/create.ts';
import { checkAgents, checkConfinement, checkWritable } from '../project/preflight.ts';
import { branchOf, hasWorkspace, writeRecord } from '../store/definition.ts';
import { runDirectory } from '../store/home.ts';
import { eventReader } from '../store/journal.ts';
import { lastOwner, withWorkspace } from '../store/ownership.ts';
import { isRunning } from '../system/process/identity.ts';
import { endWorker, ensureWorker, launchServer, readWorker, workflowStart } from '../worker/index.ts';
import { findLocal, type LocalRun, type RunRef, refOf, stateOf } from './runs.ts';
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
  const { home, record } = local;
  const changes = parseGiven(flags);
  const fixed = FIXED_OPTIONS.find((option) => option in changes);
  if (fixed) throw new UsageError(`${flagOf(fixed)} cannot change once a run has started.`);
  const state = stateOf(local);
  const hasWorker = isRunning(readWorker(home, record.queue)?.process);
  if (state !== 'done') await reconfigure(local, changes);
  if (isActive(state)) {
    if (record.cluster === null) await launchServer(home);
    await ensureWorker(home, record);
    // After a crash there is nothing to say. Said to a run that is waiting, `resume` ends the wait.
    if (note || Object.keys(changes).length > 0 || (hasWorker && state === 'waiting'))
      await signal(record, 'resume', { note });
    return refOf(record);
  }
  if (state !== 'escalated') await letClose(local);
  if (state === 'done') return refOf(record);
  await withWorkspace(home, record.repo, async (take) => {
    const owner = lastOwner(home, record.repo);
    if (owner && owner.record.key !== record.key && isLive(owner.view.status.state)) throw ownedBy(owner);
    take(record.key);
    await restart(local, note);
  });
  return refOf(record);
}

async function reconfigure({ home, record }: LocalRun, changes: ParsedOptions): Promise<void> {
  if (!hasWorkspace(record)) {
    const fix =
      record.workdir === record.origin
        ? 'If it was moved, move it back, or start there anew with `ralph run --force`'
        : `Its commits are on the branch ${branchOf(record)}: switch to that, and \`ralph run\``;
    throw new UsageError(`${record.name} worked in ${record.workdir}, which is gone. ${fix}.`);
  }
  record.given = mergeOptions(record.given, changes);
  record.options = resolveOptions(record.origin, record.given);
  checkWritable(record.workdir);
  if (record.ownWorker) {
    checkAgents(home, record);
    await checkConfinement(home, record);
  }
  writeRecord(home, record);
}

/** A crash can come between a run's telling its ending and its workflow closing. */
async function letClose({ home, record }: LocalRun): Promise<void> {
  const { isOpen, withClient } = await import('./temporal.ts');
  await withClient(record.cluster, async (client) => {
    for (; await isOpen(client, record.workflowId); await sleep(100)) await ensureWorker(home, record);
  });
}

async function restart({ home, record }: LocalRun, note: string | undefined): Promise<void> {
  const read = eventReader(runDirectory(home, record.key));
  Array.from(read());
  // The new worker gets this shell's environment, in which the person may have put a key right.
  if (record.ownWorker) await endWorker(home, record.queue);
  const { type, options } = workflowStart(record);
  const { withClient } = await import('./temporal.ts');
  await withClient(record.cluster, (client) =>
    client.workflow.signalWithStart(type, { ...options, signal: 'resume', signalArgs: [{ note }] }),
  );
  for (const started = performance.now(); performance.now() - started < START_PATIENCE_MS; await sleep(25)) {
    if ([...read()].some((event) => event.type === 'started' || event.type === 'ended')) return;
    await ensureWorker(home, record);
  }
  throw new Error(`No worker has taken ${record.name} up. It goes on as soon as one does.`);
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
