import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { distinct } from '../../core/lists.ts';
import type { Entry } from '../../store/contest.ts';
import { loadSnapshot, type Snapshot, snapshotSchema } from '../../store/snapshot.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { listDirectory, statOf } from '../../system/disk/files.ts';
import { moveFile } from '../../system/disk/write.ts';
import { asideFolder, keptOutputs, outputsFolder } from '../produce/outputs.ts';
import { keepEdit } from '../produce/ruling.ts';
import { attemptRef } from '../step/candidates.ts';
import { releaseClones, workClone } from '../step/checkouts.ts';
import { attemptOf, candidateInHand, type PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { rescuedFile, rescueStopFile } from '../step/stop-file.ts';

// Under `--candidates`, each attempt runs the usual phases on its own copy of the snapshot, in its own checkouts.
// An entry is what it leaves, and the loop goes on with one entry at a time.

const OWN_SNAPSHOT = 'snapshot';

/** A candidate's snapshot. At first it is the loop's, with what that candidate had done before an interruption. */
export function loadOwnSnapshot(step: Step): Snapshot {
  const { run } = step;
  const own = step.cached(OWN_SNAPSHOT, snapshotSchema)?.value;
  if (own) return own;
  const context = { run, step, snapshot: loadSnapshot(run.home, run.definition) };
  const earlier = earlierEntry(context);
  if (earlier) applyEntry(context, earlier);
  return context.snapshot;
}

export function writeOwnSnapshot({ step, snapshot }: PhaseContext): void {
  step.cache(OWN_SNAPSHOT, snapshot);
}

/** What this candidate had done when its contest was interrupted. */
export function earlierEntry(context: PhaseContext): Entry | undefined {
  const { contest } = stateOf(context.snapshot.tasks, attemptOf(context).rootKey);
  return contest?.inHand === null ? contest.entries.find(({ number }) => number === context.run.candidate) : undefined;
}

export function entryOf(own: PhaseContext, isFinished: boolean): Entry {
  const { said, notes, refusals, remarks, denied, heldEdits, rootKey } = attemptOf(own);
  const { manifest, movedPlan, handoff, discarded } = stateOf(own.snapshot.tasks, rootKey);
  return {
    number: own.run.candidate ?? 0,
    isFinished,
    task: { candidate: candidateInHand(own), manifest, movedPlan, handoff, discarded },
    attempt: { said, notes, refusals, remarks, denied, heldEdits },
    outputs: own.snapshot.outputs,
    invalidations: own.snapshot.planning.invalidations,
    standing: '',
    isWaiting: false,
  };
}

function applyEntry(context: PhaseContext, entry: Entry): void {
  const { snapshot } = context;
  const attempt = attemptOf(context);
  const unset = { manifest: undefined, movedPlan: undefined, handoff: undefined };
  updateTask(snapshot.tasks, attempt.rootKey, { ...unset, ...entry.task });
  Object.assign(attempt, { denied: undefined, heldEdits: undefined }, structuredClone(entry.attempt));
  Object.assign(snapshot.outputs, entry.outputs);
  snapshot.planning.invalidations = distinct([...snapshot.planning.invalidations, ...entry.invalidations]);
}

/** Keeps what only a candidate's checkout has, and gives its checkouts back. */
export async function leaveCheckouts({ run, snapshot }: PhaseContext): Promise<void> {
  const clone = workClone(run);
  if (clone?.commit) {
    rescueStopFile(run, clone);
    for (const path of keptOutputs(snapshot.outputs))
      moveIfThere(join(clone.repo.info.root, path), join(outputsFolder(run), path));
  }
  await releaseClones(run, ['work', 'trial']);
}

/** Makes an entry the loop's own attempt, still to be validated. */
export async function takeEntry(context: PhaseContext, entry: Entry): Promise<void> {
  const { run, step } = context;
  const attempt = attemptOf(context);
  const from = run.asCandidate(entry.number);
  applyEntry(context, entry);
  Object.assign(attempt, { findings: null, review: null, judgement: null, isGreen: false, objection: undefined });
  await run.repo.git(['update-ref', attemptRef(step), entry.task.candidate.commit]);
  for (const edit of attempt.heldEdits ?? []) await keepEdit(context, edit);
  moveIfThere(rescuedFile(from), rescuedFile(run));
  for (const name of listDirectory(asideFolder(from)))
    moveFile(join(asideFolder(from), name), join(asideFolder(run), name));
  const clone = workClone(run);
  for (const path of clone ? keptOutputs(entry.outputs) : [])
    moveIfThere(join(outputsFolder(from), path), join(clone?.repo.info.root ?? '', path));
}

export function dropFolders(run: Run): void {
  rmSync(join(run.directory, 'candidates'), { recursive: true, force: true });
}

function moveIfThere(from: string, to: string): void {
  if (statOf(from)) moveFile(from, to);
}
