import { UsageError } from '../../core/errors.ts';
import { backoff } from '../../core/retries.ts';
import type { Ending } from '../../core/status.ts';
import { isOpen, type Task } from '../../core/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { openTracker, readTracker, referenceOf } from '../../plan/trackers/index.ts';
import { TRACKER_TIMEOUT_MS } from '../../plan/trackers/program.ts';
import { type Tracker, TrackerError, type WriteBack } from '../../plan/trackers/tracker.ts';
import { unconfined } from '../../system/confinement.ts';
import { digest } from '../../system/disk/digest.ts';
import { runCommand } from '../checks/command.ts';
import type { Run } from '../step/run.ts';
import type { PhaseContext } from './context.ts';

// A run whose tasks come from a tracker keeps a copy of them in its facts, with the writes that it still owes. So a
// tracker that is down holds up neither the work nor the commits.

/** With nothing else to do, a run asks this often before it calls a person. At the usual pauses that takes 20 minutes. */
const MOST_TRIES = 9;
const trackers = new WeakMap<Run, Tracker>();

function trackerOf(run: Run): Tracker | null {
  const { job, origin, options } = run.definition;
  if (job.tracker && !trackers.has(run)) trackers.set(run, openTracker(job.tracker, origin, options.trustAuthor));
  return trackers.get(run) ?? null;
}

/** Makes the writes that are owed, and takes up the issues that are new, edited or closed. */
export function syncTracker(context: PhaseContext): Promise<void> {
  return withTracker(context, async (tracker) => {
    const { run, step, facts } = context;
    await deliver(context, tracker);
    const finished = facts.added.filter((task) => referenceOf(task) && !isOpen(task)).map(({ id }) => id);
    const { tasks, leftOut, unwritten } = await readTracker(tracker, run.workspace.repo, finished);
    mirror(context, tasks);
    for (const { text, why } of leftOut)
      run.emit(`left-out/${digest(text + why)}`, step.iteration, {
        type: 'decision',
        text: `not taken: ${text} (${why})`,
      });
    facts.tracker.owed.push(...unwritten.filter((write) => !facts.tracker.written.includes(keyOf(write))));
    await deliver(context, tracker);
  });
}

export function writeBack(context: PhaseContext, write: WriteBack): Promise<void> {
  context.facts.tracker.owed.push(write);
  return withTracker(context, (tracker) => deliver(context, tracker));
}

/** What to do about a tracker that is down when all work is done: wait, or ask a person. Null if it is up. */
export function trackerWait({ run, facts: { tracker } }: PhaseContext): { ms: number; why: string } | Ending | null {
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

async function withTracker({ run, facts }: PhaseContext, work: (tracker: Tracker) => Promise<void>): Promise<void> {
  const tracker = trackerOf(run);
  const { trouble } = facts.tracker;
  // GitHub bans those who go on asking during a rate limit.
  if (!tracker || (trouble?.retryAt ?? 0) > Date.now()) return;
  try {
    await work(tracker);
    facts.tracker.trouble = null;
  } catch (error) {
    if (!(error instanceof TrackerError || error instanceof UsageError)) throw error;
    const isDown = error instanceof TrackerError && error.kind === 'down';
    const retryAt = isDown ? error.retryAt : null;
    facts.tracker.trouble = { why: error.message, retryAt, needsPerson: !isDown, waits: trouble?.waits ?? 0 };
    if (!trouble)
      run.warn(`${tracker.name} could not be reached, so the run goes on with the tasks that it has: ${error.message}`);
  }
}

const keyOf = ({ reference, sha }: WriteBack): string => `${reference} ${sha}`;

async function deliver(context: PhaseContext, tracker: Tracker): Promise<void> {
  const { run, step, facts } = context;
  for (let [write] = facts.tracker.owed; write; [write] = facts.tracker.owed) {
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
    facts.tracker.written.push(key);
    facts.tracker.owed = facts.tracker.owed.filter((one) => keyOf(one) !== key);
  }
}

/** A write outlives a killed worker, so the next one attaches to it and does not send it again. */
async function makeWrites({ run, step, facts }: PhaseContext, tracker: Tracker, write: WriteBack): Promise<void> {
  const place = { ...unconfined(run.workspace), workdir: run.definition.origin };
  for (const [name, command] of Object.entries(await tracker.missingWrites(run.secrets.redactAll(write)))) {
    const { finished, output } = await runCommand(
      step,
      place,
      `${name}-${digest(keyOf(write))}-${facts.tracker.failedWrites}`,
      command,
      {
        patienceMs: 3000,
        quietMs: TRACKER_TIMEOUT_MS,
        beforeRerun: async () => false,
      },
    );
    if (finished.end === 'exited' && finished.exitCode === 0) continue;
    facts.tracker.failedWrites++;
    throw tracker.errorOf(output || 'it did not answer');
  }
}

function mirror({ run, step, facts }: PhaseContext, open: readonly Task[]): void {
  const before = new Map(facts.added.filter(referenceOf).map((task) => [task.key, task]));
  const note = (task: Task, what: string): void =>
    step.logDecision(`mirror/${task.id}`, `${task.id} ${what}: ${task.title}`);
  const isFirst = !facts.tracker.isMirrored;
  for (const task of open) {
    const known = before.get(task.key);
    before.delete(task.key);
    if (!known && !isFirst) note(task, 'is new in the tracker');
    if (!known || known.description === task.description) continue;
    note(task, 'was edited in the tracker');
    delete facts.blocked[task.key];
  }
  const gone = [...before.values()].filter(isOpen);
  for (const task of gone) {
    delete facts.blocked[task.key];
    if (task.key === facts.current)
      run.warn(`${task.id} left the tracker's open work before it was verified, so its unfinished work is parked`);
    else note(task, "has left the tracker's open work");
  }
  const stays = (task: Task): boolean =>
    referenceOf(task) ? !isOpen(task) : !gone.some(({ id }) => id === task.followUpOf);
  facts.added = [...facts.added.filter(stays), ...open];
  facts.tracker.isMirrored = true;
}
