import { quote } from 'shell-quote';
import type { Briefing } from '../core/status/attention.ts';
import { isActive, type RunStatus } from '../core/status/status.ts';
import type { RunView } from '../core/status/view.ts';
import { ralphHome } from '../store/home.ts';
import { listRuns, type StoredRun, type StoredStatus, unreadableRuns } from '../store/runs.ts';
import { isRunning } from '../system/process/identity.ts';
import { clusterAddress } from '../system/temporal-profile.ts';
import { readWorker, serverStatus, uiLink } from '../worker/index.ts';
import { findLocal, noSuchRun, type RunRef } from './runs.ts';

export interface DetailedStatus extends RunStatus, Briefing {
  workerAlive: boolean;
  /** Null for a run whose workspace is on another machine. */
  workdir: string | null;
  /** The run's page in the Temporal UI, while the server is up. */
  ui: string | null;
  /** What the agent or a check is doing now. */
  doing: string;
  /** The closing summary, a line each. */
  handoff: string[];
}

/** A run on this machine is read from the store, so this needs neither a worker nor the server. */
export function localStatus(run: StoredRun, view?: RunView): DetailedStatus {
  return withWorker(run, run.status(view));
}

/** Adds what the store does not know. */
export function withWorker(run: StoredRun, stored: StoredStatus): DetailedStatus {
  const { home, definition } = run;
  const workerAlive = isWorkerAlive(run);
  return {
    ...stored,
    ...(hasNoWorker({ ...stored, workerAlive }) && { commands: [`ralph resume ${quote([definition.name])}`] }),
    workerAlive,
    workdir: definition.workdir,
    ui: uiLink(home, definition.cluster !== null, definition.workflowId),
  };
}

/** It reads as running, and nothing runs it. */
export function hasNoWorker({ state, workerAlive }: Pick<DetailedStatus, 'state' | 'workerAlive'>): boolean {
  return isActive(state) && !workerAlive;
}

export function isWorkerAlive({ home, definition }: StoredRun): boolean {
  return isRunning(readWorker(home, definition.queue)?.process);
}

/** The address for a run that is not on this machine. It throws where there is no server that could know the run. */
export function remoteAddress(run: RunRef | string): string | null {
  const address = clusterAddress();
  if (unreadableRuns().some(({ key }) => key.startsWith(workflowIdOf(run)))) throw noSuchRun(run);
  if (address || typeof run !== 'string' || serverStatus(ralphHome()).running) return address;
  throw noSuchRun(run);
}

export function workflowIdOf(run: RunRef | string): string {
  return typeof run === 'string' ? run : run.workflowId;
}

export async function status(run: RunRef | string): Promise<DetailedStatus> {
  const local = findLocal(run);
  if (local) return localStatus(local);
  const address = remoteAddress(run);
  const { remoteStatus } = await import('./temporal.ts');
  const found = await remoteStatus(address, workflowIdOf(run));
  if (!found) throw noSuchRun(run);
  const isWanted = found.state !== 'done' && !isActive(found.state);
  return {
    request: '',
    attention: isWanted ? [{ kind: 'ending', text: `${found.state}: ${found.reason}` }] : [],
    acceptable: [],
    commands: [],
    pending: [],
    ...found,
    workdir: null,
    ui: uiLink(ralphHome(), address !== null, found.workflowId),
    doing: '',
    handoff: [],
  };
}

/** Every run of this installation, newest first. */
export function list(): DetailedStatus[] {
  return listRuns().map((run) => localStatus(run));
}
