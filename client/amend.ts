import { randomUUID } from 'node:crypto';
import { UsageError } from '../core/errors.ts';
import type { GivenOptions, ParsedOptions } from '../core/options/options.ts';
import { type EndState, isLive, type RunState } from '../core/status/status.ts';
import { findTask } from '../core/tasks/selection.ts';
import { rootIdOf, type TaskSummary } from '../core/tasks/task.ts';
import { turnIntoLoop } from '../project/builds/finished.ts';
import { checkInPlace } from '../project/starting/preflight.ts';
import { pendingAmendment } from '../store/amendment.ts';
import { type Amendment, amendmentOf, setAmendment } from '../store/decisions.ts';
import { changeDefinition, landingBranch, type RunDefinition, separateBranch } from '../store/definition.ts';
import { withOwnershipLock } from '../store/ownership.ts';
import { findRun, type StoredRun } from '../store/runs.ts';
import { loadSnapshot } from '../store/snapshot.ts';
import { tasksWith } from '../store/task-state.ts';
import { branchName, Repo } from '../system/git/repo.ts';
import type { DecisionResult } from './decide.ts';
import { migrated } from './migrate.ts';
import { checkFolder, checkRoom, parseChanges, reconfigure } from './reconfigure.ts';
import { letClose, otherOwner, restart } from './resume.ts';
import { type RunRef, requireLocal } from './runs.ts';
import { checkMessage } from './signal.ts';
import { finalStatus, watch } from './watch.ts';

// What a person can do with the work of a run that has ended. The run's own worker does it, so it survives a crash as
// any step does. Each function returns once the change has landed, and throws why if nothing could change.

type Request = Pick<Amendment, 'kind' | 'target' | 'note'>;
/** Gives the request, or the answer if there is nothing to do. */
type Asking = (run: StoredRun) => Promise<Request | string>;

/** Lands the run's branch on the one that its folder has checked out, once it has passed the checks on top of that. */
export function merge(run: RunRef | string): Promise<DecisionResult> {
  return amend(run, 'merge', async ({ home, definition }) => {
    const repo = new Repo(definition.repo);
    const own = landingBranch(definition);
    if (!own) return `The work of ${definition.name} is in its folder already.`;
    const { ref, sha } = await repo.head();
    if (!ref) throw new UsageError('Your folder is on no branch. Switch to the one that is to get the work.');
    if (ref === definition.start.ref && separateBranch(definition))
      throw new UsageError(
        `Your folder is on ${own} itself. Switch to the branch that is to get the work, such as ${definition.baseBranch ?? 'main'}.`,
      );
    const tip = (await repo.resolve(definition.start.ref ?? '')) ?? loadSnapshot(home, definition).line.tip;
    const isThere = ref === definition.start.ref || (await repo.contains(sha, tip));
    return isThere
      ? `The work of ${definition.name} is on ${branchName(ref)} already.`
      : { kind: 'merge', target: ref };
  });
}

/** Takes a finished task's work out again, with its repairs. */
export function drop(run: RunRef | string, task: string): Promise<DecisionResult> {
  return amend(run, 'drop', async (local) => {
    const { id, isDropped } = finishedTask(local, task, 'drop');
    return isDropped ? `${id} is dropped already.` : { kind: 'drop', target: id };
  });
}

export interface RedoOptions extends GivenOptions {
  note?: string;
}

/** Has a finished or dropped task done again. It returns once the run is at work on that. */
export function redo(
  run: RunRef | string,
  task: string,
  { note, json: _json, detach: _detach, ...flags }: RedoOptions = {},
): Promise<DecisionResult> {
  checkMessage({ note }, null);
  const asking: Asking = async (local) => ({
    kind: 'redo',
    target: finishedTask(local, task, 'redo').id,
    note: note?.trim() || undefined,
  });
  return amend(run, 'redo', asking, parseChanges(flags));
}

function finishedTask(run: StoredRun, written: string, verb: string): TaskSummary & { isDropped: boolean } {
  const { status, snapshot } = run.details();
  const task = findTask(status.tasks, rootIdOf(findTask(status.tasks, written).id));
  const isDropped =
    task.status === 'skipped' && tasksWith(snapshot.tasks, 'dropped').some(([, { id }]) => id === task.id);
  if (task.status === 'done' || isDropped || isLive(status.state)) return { ...task, isDropped };
  throw new UsageError(`${task.id} is ${task.status.replace('_', ' ')}, so there is no finished work to ${verb}.`);
}

async function amend(
  ref: RunRef | string,
  kind: Request['kind'],
  ask: Asking,
  changes: ParsedOptions = {},
): Promise<DecisionResult> {
  const found = requireLocal(ref);
  const { home } = found;
  checkFolder(found.definition);
  const ended = isLive(found.state()) ? found : await migrated(found);
  const first = ended.state() === 'done' ? await followMerge(ended) : ended;
  // Of several commands at once, one starts the work under this lock, and the others find it under way.
  const asked = await withOwnershipLock(home, first.definition, async (take) => {
    const run = findRun(home, first.definition.key) ?? first;
    if (isLive(run.state())) return { id: await underWay(run, kind, ask), isNew: false };
    const ending = endingOf(run, kind);
    const request = await ask(run);
    if (typeof request === 'string') return request;
    await prepareRun(run, kind, changes);
    if (kind === 'redo') take(run.definition.key);
    const id = randomUUID();
    await setAmendment(home, run.definition.key, { id, ...request, ending });
    await restart(run);
    return { id, isNew: true };
  });
  if (typeof asked === 'string') return { text: asked, changed: false };
  const { ok, changed, text } = await answerTo(first, asked.id);
  if (!ok) throw new UsageError(text);
  return { text, changed: changed && asked.isNew };
}

/** Once a person has merged the branch of a run that is done, its work is on theirs. */
async function followMerge(run: StoredRun): Promise<StoredRun> {
  const { home, definition } = run;
  const { start, baseBranch } = definition;
  const { line } = loadSnapshot(home, definition);
  const ref = `refs/heads/${baseBranch}`;
  const repo = new Repo(definition.repo);
  const tip = (await repo.resolve(start.ref ?? 'HEAD')) ?? line.tip;
  if (!separateBranch(definition) || !baseBranch || tip === start.sha || !(await repo.contains(ref, tip))) return run;
  changeDefinition(home, definition.key, () => ({ start: { ...start, ref }, madeBranch: false }));
  return findRun(home, definition.key) ?? run;
}

/** The id of the same request, if the run is live for that. Otherwise this throws. */
async function underWay(run: StoredRun, kind: Request['kind'], ask: Asking): Promise<string> {
  const { home, definition } = run;
  const snapshot = loadSnapshot(home, definition);
  const last = amendmentOf(home, definition.key);
  const isAtWork = last && (pendingAmendment(run, snapshot) || tasksWith(snapshot.tasks, 'redone').length > 0);
  const request = isAtWork && last.kind === kind ? await ask(run) : null;
  if (last && request && typeof request !== 'string' && request.target === last.target && request.note === last.note)
    return last.id;
  const advice = isAtWork
    ? `A ${last.kind} is under way. Wait for that`
    : `Let it finish${kind === 'redo' ? '' : `, or end it with \`ralph stop ${definition.name}\``}`;
  throw new UsageError(
    `${definition.name} is ${run.state()}, and \`${kind}\` is for a run that has finished. ${advice}.`,
  );
}

/** Whether the run has ended with work that can be merged or dropped. */
export function hasFinishedWork({ job }: Pick<RunDefinition, 'job'>, state: RunState): boolean {
  return !job.planOnly && (state === 'done' || ((state === 'stopped' || state === 'exhausted') && !job.build));
}

/** How the run has ended. It throws if that leaves no finished work to act on. */
function endingOf(run: StoredRun, kind: Request['kind']): Amendment['ending'] {
  const { name, job } = run.definition;
  const { state, reason, verified } = run.status();
  if (job.planOnly)
    throw new UsageError(`${name} has written a file and made no commit, so there is nothing to ${kind}.`);
  if (kind === 'redo' ? state === 'done' : hasFinishedWork(run.definition, state))
    return { state: state as EndState, reason, verified };
  throw new UsageError(
    `${name} is not done (${state}), so \`${kind}\` cannot work on it yet. Go on with \`ralph resume ${name}\`.`,
  );
}

async function prepareRun(run: StoredRun, kind: Request['kind'], changes: ParsedOptions): Promise<void> {
  const { home, definition } = run;
  const owner = otherOwner(run)?.definition.name;
  if (owner)
    throw new UsageError(
      `The run ${owner} is at work on ${landingBranch(definition) ?? 'the same folder'}. Let it finish, or end it with \`ralph stop ${owner}\`.`,
    );
  if (definition.options.inPlace) await checkInPlace(definition);
  await letClose(run);
  Object.assign(definition, turnIntoLoop(home, definition, loadSnapshot(home, definition), run.status()));
  if (kind !== 'redo') return;
  checkRoom(run, changes);
  await reconfigure(run, changes, null);
}

async function answerTo(run: StoredRun, id: string): Promise<DecisionResult & { ok: boolean }> {
  const { home, definition } = run;
  const isRedone = (): boolean => {
    const { amended } = loadSnapshot(home, definition);
    return (
      amended?.id === id &&
      amended.stage === 'over' &&
      amended.answer.ok &&
      amendmentOf(home, definition.key)?.kind === 'redo'
    );
  };
  let last = null;
  for await (const { event, view } of watch(definition)) {
    last = view;
    if (event.type === 'iteration' && isRedone()) break;
  }
  const { state, reason } = await finalStatus(definition, last ?? undefined);
  const { amended } = loadSnapshot(home, definition);
  if (amended?.id === id && amended.stage === 'over') return amended.answer;
  throw new Error(`It was cut short (${state}: ${reason}). \`ralph resume ${definition.name}\` finishes it.`);
}
