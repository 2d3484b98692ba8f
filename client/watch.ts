import { setTimeout as sleep } from 'node:timers/promises';
import type { RunEvent } from '../core/status/events.ts';
import { isActive, isLive, type RunStatus } from '../core/status/status.ts';
import { applyEvent, blankView, type RunView } from '../core/status/view.ts';
import { oneLine } from '../core/text.ts';
import type { StoredRun } from '../store/runs.ts';
import { viewBeforeEvents } from '../store/view.ts';
import { readTail } from '../system/disk/files.ts';
import { isRunning } from '../system/process/identity.ts';
import { ensureWorker, readWorker, workerGone, workerLog } from '../worker/index.ts';
import { migrated } from './migrate.ts';
import { findLocal, type RunRef } from './runs.ts';
import { type DetailedStatus, localStatus, status } from './status.ts';

const POLL_MS = 25;
const LOOK_AT_WORKER_MS = 500;
const REMOTE_POLL_MS = 500;
/** How often in a row a worker may die without a new event before it is left dead. */
const MAX_REVIVALS = 3;

export interface WatchOptions {
  signal?: AbortSignal;
  /** Start the run's worker again if it has been killed. On by default. */
  revive?: boolean;
}

/** An event, and the run as it stands after it. The view is one object, updated in place. */
export interface Update {
  event: RunEvent;
  view: RunView;
}

/** Yields a run's events from its beginning, and ends when the run has ended or escalated. */
export async function* watch(run: RunRef | string, options: WatchOptions = {}): AsyncGenerator<Update> {
  const local = findLocal(run);
  yield* local ? watchLocal(local, options) : watchRemote(run, options);
}

/** Waits for a run to end or escalate. */
export async function result(run: RunRef | string, options: WatchOptions = {}): Promise<DetailedStatus> {
  let last: RunView | undefined;
  for await (const { view } of watch(run, options)) last = view;
  return finalStatus(run, last);
}

/** The status at the end of a watch. By then nothing of a run that has ended is left running. */
export async function finalStatus(run: RunRef | string, view: RunView | undefined): Promise<DetailedStatus> {
  const local = findLocal(run);
  if (!local) return status(run);
  const { home, definition } = local;
  if (view && !isLive(view.status.state)) await workerGone(home, definition);
  return localStatus(local, view);
}

function ending(found: RunStatus): RunEvent {
  return {
    version: 1,
    key: 'ended',
    at: Date.now(),
    iteration: found.iterations,
    type: 'ended',
    status: found,
    handoff: [],
  };
}

async function* watchLocal(run: StoredRun, { signal, revive = true }: WatchOptions): AsyncGenerator<Update> {
  const { home, definition } = run;
  const events = run.events();
  const view = viewBeforeEvents(definition);
  let revivals = 0;
  for (let lookedAt = performance.now(); ; await sleep(POLL_MS, undefined, { signal })) {
    const looks = definition.ownWorker && performance.now() - lookedAt > LOOK_AT_WORKER_MS;
    // The worker is looked at before the events are read, so that one which has just finished is not taken for dead.
    const worker = looks ? readWorker(home, definition.queue) : null;
    const isDead = looks && !isRunning(worker?.process);
    if (looks) lookedAt = performance.now();
    for (const event of events.read()) {
      applyEvent(view, event);
      revivals = 0;
      yield { event, view };
    }
    if (!isActive(view.status.state)) return;
    if (!isDead) continue;
    if (!worker || !revive)
      throw new Error(`The run has no worker. Continue it with \`ralph resume ${definition.name}\`.`);
    if (
      revivals++ < MAX_REVIVALS &&
      (await migrated(run)
        .then((current) => ensureWorker(home, current.definition))
        .then(
          () => true,
          () => false,
        ))
    )
      continue;
    // On a full disk the worker cannot write the ending, which then only the server knows.
    const event = ending(await closedStatus(run));
    applyEvent(view, event);
    yield { event, view };
    return;
  }
}

async function closedStatus({ home, definition }: StoredRun): Promise<RunStatus> {
  const { remoteStatus } = await import('./temporal.ts');
  const found = await remoteStatus(definition.cluster, definition.workflowId).catch(() => null);
  if (found && !isLive(found.state)) return found;
  const log = workerLog(home, definition);
  const said = /^\w*Error: (.*)/m.exec(readTail(log, 4000))?.[1];
  throw new Error(
    `The run's worker keeps ending${said ? `: ${oneLine(said, 400)}` : ''}\nIts log is ${log}. Continue with \`ralph resume ${definition.name}\`.`,
  );
}

/** The events of a run on another machine stay there. Its phases and its ending are derived from its status. */
async function* watchRemote(run: RunRef | string, { signal }: WatchOptions): AsyncGenerator<Update> {
  for (let last = ''; ; await sleep(REMOTE_POLL_MS, undefined, { signal })) {
    const found = await status(run);
    const view = blankView(found);
    const key = `${found.iterations}/${found.phase}`;
    if (!isActive(found.state)) return yield { event: ending(found), view };
    if (found.phase && key !== last)
      yield {
        event: { version: 1, key, at: Date.now(), iteration: found.iterations, type: 'phase', phase: found.phase },
        view,
      };
    last = key;
  }
}
