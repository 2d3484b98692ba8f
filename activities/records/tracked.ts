import { UsageError } from '../../core/errors.ts';
import { backoff } from '../../core/policy/retries.ts';
import type { Ending } from '../../core/status/status.ts';
import { isOpen, type Task } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { openTracker, readTracker, referenceOf } from '../../plan/trackers/index.ts';
import { TRACKER_TIMEOUT_MS } from '../../plan/trackers/program.ts';
import { type Tracker, type TrackerCommand, TrackerError, type WriteBack } from '../../plan/trackers/tracker.ts';
import { placeOf } from '../../store/paths.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { unconfined } from '../../system/confinement.ts';
import { digest } from '../../system/disk/digest.ts';
import { runCommand } from '../checks/command.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

// A run whose tasks come from a tracker keeps a copy of them in its snapshot, with the writes that it still owes. So a
// tracker that is down holds up neither the work nor the commits.

/** With nothing else to do, a run asks this often before it calls a person. At the usual pauses that takes 20 minutes. */
const MOST_TRIES = 9;
const trackers = new WeakMap<Run, Tracker>();

function trackerOf(run: Run): Tracker | null {
  const { job, workdir, options } = run.definition;
  if (job.tracker && !trackers.has(run)) trackers.set(run, openTracker(job.tracker, workdir, options.trustAuthor));
  return trackers.get(run) ?? null;
}

/** Makes the writes that are owed, and takes up the issues that are new, edited or closed. */
export function syncTracker(context: PhaseContext): Promise<void> {
  return withTracker(context, async (tracker) => {
    const { run, step, snapshot } = context;
    await deliver(context, tracker);
    const finished = snapshot.added
      .filter((task) => referenceOf(task) && !isMirrored(context, task))
      .map(({ id }) => id);
    const { tasks, leftOut, unwritten } = await readTracker(tracker, run.repo, finished);
    mirror(context, tasks);
    for (const { text, why } of leftOut)
      run.emit(`left-out/${digest(text + why)}`, step.iteration, {
        type: 'decision',
        text: `not taken: ${text} (${why})`,
      });
    snapshot.tracker.owed.push(...unwritten.filter((write) => !snapshot.tracker.written.includes(keyOf(write))));
    await deliver(context, tracker);
  });
}

export function writeBack(context: PhaseContext): Promise<void> {
  return withTracker(context, (tracker) => deliver(context, tracker));
}

/** What to do about a tracker that is down when all work is done: wait, or ask a person. Null if it is up. */
export function trackerWait({ run, snapshot: { tracker } }: PhaseContext): { ms: number; why: string } | Ending | null {
  const { trouble } = tracker;
  if (!trouble) return null;
  const why = `${trackerOf(run)?.name} cannot be reached (${trouble.why})`;
  if (trouble.needsPerson || ++trouble.waits >= MOST_TRIES) {
    tracker.trouble = null;
    const owed =
      tracker.owed.length > 0 ? `, and ${listSome(tracker.owed.map((one) => one.reference))} must still be told` : '';
    return {
      state: 'escalated',
      reason: oneLine(`${why}. Every task in hand is committed${owed}. Resume when it can`, 1000),
    };
  }
  const pause = backoff(Math.max(run.options.retryDelay, 200), trouble.waits, 0);
  return { ms: Math.max(pause, (trouble.retryAt ?? 0) - Date.now()), why: oneLine(why, 300) };
}

async function withTracker({ run, snapshot }: PhaseContext, work: (tracker: Tracker) => Promise<void>): Promise<void> {
  const tracker = trackerOf(run);
  const { trouble } = snapshot.tracker;
  // GitHub bans those who go on asking during a rate limit.
  if (!tracker || (trouble?.retryAt ?? 0) > Date.now()) return;
  try {
    await work(tracker);
    snapshot.tracker.trouble = null;
  } catch (error) {
    if (!(error instanceof TrackerError || error instanceof UsageError)) throw error;
    const isDown = error instanceof TrackerError && error.kind === 'down';
    const retryAt = isDown ? error.retryAt : null;
    snapshot.tracker.trouble = { why: error.message, retryAt, needsPerson: !isDown, waits: trouble?.waits ?? 0 };
    if (!trouble)
      run.warn(`${tracker.name} could not be reached, so the run goes on with the tasks that it has: ${error.message}`);
  }
}

const keyOf = ({ reference, sha }: WriteBack): string => `${reference} ${sha}`;

async function deliver(context: PhaseContext, tracker: Tracker): Promise<void> {
  const { run, step, snapshot } = context;
  // A commit may still change until it has landed.
  if (snapshot.line.tip !== snapshot.line.landed) return;
  for (let [write] = snapshot.tracker.owed; write; [write] = snapshot.tracker.owed) {
    try {
      await makeWrites(context, tracker, write);
      step.logDecision(
        `told/${digest(keyOf(write))}`,
        `${write.reference} has its comment on commit ${write.sha.slice(0, 7)}`,
      );
    } catch (error) {
      if (!(error instanceof TrackerError) || error.kind !== 'refused') throw error;
      run.warn(`${write.reference} could not be told of commit ${write.sha.slice(0, 7)}: ${error.message}`);
    }
    const key = keyOf(write);
    snapshot.tracker.written.push(key);
    snapshot.tracker.owed = snapshot.tracker.owed.filter((one) => keyOf(one) !== key);
  }
}

async function makeWrites({ run, step, snapshot }: PhaseContext, tracker: Tracker, write: WriteBack): Promise<void> {
  for (const [name, command] of Object.entries(await tracker.missingWrites(run.secrets.redactAll(write)))) {
    const failure = await sendWrite(step, `${name}-${digest(keyOf(write))}-${snapshot.tracker.failedWrites}`, command);
    if (failure === null) continue;
    snapshot.tracker.failedWrites++;
    throw tracker.errorOf(failure);
  }
}

/** A write outlives a killed worker, so the next one attaches to it and does not send it again. Gives its output if it fails. */
export async function sendWrite(step: Step, id: string, command: TrackerCommand): Promise<string | null> {
  const { finished, output } = await runCommand(
    step,
    unconfined(placeOf(step.run.home, step.run.definition)),
    id,
    command,
    {
      patienceMs: 3000,
      quietMs: TRACKER_TIMEOUT_MS,
      beforeLaunch: async (wasLost) => !wasLost,
    },
  );
  return finished.end === 'exited' && finished.exitCode === 0 ? null : output || 'it did not answer';
}

/** The tracker has no say in a task that is done, or whose work a person has had dropped or redone. */
function isMirrored({ snapshot }: PhaseContext, task: Task): boolean {
  const { redone, dropped } = stateOf(snapshot.tasks, task.key);
  return isOpen(task) && !redone && !dropped;
}

function mirror(context: PhaseContext, open: readonly Task[]): void {
  const { run, step, snapshot } = context;
  const before = new Map(snapshot.added.filter(referenceOf).map((task) => [task.key, task]));
  const note = (task: Task, what: string): void =>
    step.logDecision(`mirror/${task.id}`, `${task.id} ${what}: ${task.title}`);
  const isFirst = !snapshot.tracker.isMirrored;
  for (const task of open) {
    const known = before.get(task.key);
    before.delete(task.key);
    if (!known && !isFirst) note(task, 'is new in the tracker');
    if (!known || known.description === task.description) continue;
    note(task, 'was edited in the tracker');
    if (stateOf(snapshot.tasks, task.key).blocked) updateTask(snapshot.tasks, task.key, { blocked: undefined });
  }
  const gone = [...before.values()].filter((task) => isMirrored(context, task));
  for (const task of gone) {
    if (stateOf(snapshot.tasks, task.key).blocked) updateTask(snapshot.tasks, task.key, { blocked: undefined });
    if (task.key === snapshot.current)
      run.warn(`${task.id} left the tracker's open work before it was verified, so its unfinished work is parked`);
    else note(task, "has left the tracker's open work");
  }
  const stays = (task: Task): boolean =>
    referenceOf(task) ? !isMirrored(context, task) : !gone.some(({ id }) => id === task.followUpOf);
  snapshot.added = [...snapshot.added.filter(stays), ...open];
  snapshot.tracker.isMirrored = true;
}
