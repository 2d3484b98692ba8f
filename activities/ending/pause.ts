import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkout, show } from '../../checkouts/checkout.ts';
import { Clone } from '../../checkouts/clone.ts';
import { InPlace } from '../../checkouts/in-place.ts';
import { isOpen, newTask } from '../../core/tasks/task.ts';
import { listSome } from '../../core/text.ts';
import { refsOf } from '../../store/definition.ts';
import { noWorkOn, stateOf, tasksWith, updateTask } from '../../store/task-state.ts';
import { tasksToShow } from '../../store/tasks.ts';
import { wasWrittenSince } from '../../system/disk/files.ts';
import { capture } from '../../system/git/capture.ts';
import { advance } from '../land/line.ts';
import type { Given } from '../produce/given-files.ts';
import { bringBack } from '../produce/outputs.ts';
import { keepWork, takeWork } from '../produce/work.ts';
import { park } from '../step/candidates.ts';
import { inPlaceOf, workClone } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { findObstacle } from '../step/folder.ts';

// While a run is not going, its work in hand lies in the work checkout, where `ralph open` leads a person.

/** Keeps each unfinished task's work under a ref, and shows that of the task which a person would want to see. */
export async function leaveWork(context: PhaseContext): Promise<void> {
  const { run, snapshot } = context;
  const { tasks, current, line } = snapshot;
  for (const [key] of tasksWith(tasks, 'candidate')) await park(context, key);
  const open = (tasksToShow(run, snapshot) ?? []).filter((task) => isOpen(task) && !task.followUpOf);
  const givenUp = open.findLast(({ key }) => stateOf(tasks, key).blocked);
  const task = open.find(({ key }) => key === current)?.key ?? givenUp?.key ?? open[0]?.key ?? null;
  const candidate = (task && stateOf(tasks, task).candidate) || noWorkOn(line.tip);
  const checkout = inPlaceOf(run) ?? workClone(run);
  // What was left at an earlier ending has not been taken up yet, and may hold a person's changes.
  if (!checkout || (snapshot.paused && !snapshot.paused.isTakenUp)) return;
  rmSync(join(checkout.folder, 'use'), { force: true });
  if (!(await findObstacle(context))) await show(checkout, candidate.commit, candidate.base);
  if (checkout instanceof Clone) bringBack(run, checkout);
  snapshot.paused = { task, candidate, at: Date.now(), isTakenUp: false };
}

/** What a person has changed in the work checkout since the ending joins the attempt. */
export async function takeUpEdits(context: PhaseContext): Promise<void> {
  const { run, step, snapshot } = context;
  const { paused } = snapshot;
  const checkout = inPlaceOf(run) ?? workClone(run);
  if (paused && !checkout) paused.isTakenUp = true;
  if (!paused || paused.isTakenUp || !checkout) return;
  const isInPlace = checkout instanceof InPlace;
  const head = await checkout.repo.head();
  if (isInPlace && (head.ref !== run.definition.start.ref || (await checkout.repo.operation()))) return;
  paused.isTakenUp = true;
  if (!isInPlace && !checkout.commit) return;
  if (isInPlace) {
    checkout.expectChanges();
    await advance(context);
  }

  const from = isInPlace ? noWorkOn(head.sha) : paused.candidate;
  const given: Given = { at: paused.at, broughtBack: [], files: [] };
  const task = tasksToShow(run, snapshot)?.find(({ key }) => key === paused.task);
  // Edits that join a task are kept as its work is. Others are under a ref that `clean` leaves.
  const ref = `${refsOf(run.definition)}/${task ? 'helped' : 'by-a-person'}-${paused.at}`;
  const work = await takeWork(context, checkout, from, { given, task: task ?? newTask({ id: '', title: '' }), ref });
  const changed = listSome(
    (await run.repo.changes(paused.candidate.commit, work.candidate.commit)).map(({ path }) => path),
  );
  const isChanged = work.candidate.work !== paused.candidate.work;
  for (const refusal of work.effects.refusals) run.warn(`not all of your edits could join the attempt: ${refusal}`);
  if (!isInPlace) await saveLeftOut(context, checkout, work.candidate.commit, paused.at);
  if (task) keepWork(context, task.key, checkout, { ...work, manifest: null });
  if (!isChanged) return;
  if (task) {
    // They are no agent's to declare.
    updateTask(snapshot.tasks, task.key, { manifest: undefined, isHelped: true, contest: undefined });
    snapshot.memory.remarks.push(
      `A person has edited ${changed} since the last attempt. Keep that unless it is wrong.`,
    );
    step.logDecision(`edits/${paused.at}`, `your edits to ${changed} join the attempt at ${task.id}`);
  } else run.warn(`no task is open for your edits to ${changed} to join, so they are kept at ${ref}`);
}

/** Saves a person's edits that are not in the commit, since the checkout is about to be reset. */
async function saveLeftOut({ run }: PhaseContext, checkout: Checkout, commit: string, since: number): Promise<void> {
  const { repo } = checkout;
  const isOld = (path: string): boolean => !wasWrittenSince(join(repo.info.root, path), since);
  const { tree, withheld } = await capture(checkout, commit, { skips: isOld, allows: () => false });
  const left = [...(await repo.changes(commit, tree)), ...withheld];
  const files = left.map(({ path }) => ({ path, from: join(repo.info.root, path) }));
  run.overwriter.save(files, { why: 'your edits in the checkout could not join the attempt' });
}
