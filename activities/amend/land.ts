import { join } from 'node:path';
import { endAllServices } from '../../checkouts/services.ts';
import { unlessRefused } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { LoopState } from '../../core/policy/state.ts';
import type { Amended } from '../../core/status/outcomes.ts';
import type { RunStatus } from '../../core/status/status.ts';
import { rootIdOf, toTaskSummary } from '../../core/tasks/task.ts';
import { pendingAmendment } from '../../store/amendment.ts';
import { type Amendment, amendmentOf, setSkipped } from '../../store/decisions.ts';
import { refsOf } from '../../store/definition.ts';
import { OWN_RECORDS } from '../../store/files.ts';
import { addNote } from '../../store/notes.ts';
import { writeSnapshot } from '../../store/snapshot.ts';
import type { AmendedState, BranchChange } from '../../store/snapshot-sections.ts';
import { stateOf, tasksWith, ticksDue, updateTask } from '../../store/task-state.ts';
import { tasksToShow } from '../../store/tasks.ts';
import { viewOf } from '../../store/view.ts';
import { orNull } from '../../system/git/git.ts';
import type { Landed } from '../../system/git/landing/land.ts';
import { isCheckedOut } from '../../system/git/landing/refs.ts';
import { branchName } from '../../system/git/repo.ts';
import { putAway, reasonWithTasksLeft, tolerate, writeEnding } from '../ending/finish.ts';
import { handoffFor } from '../ending/handoff.ts';
import { landCommit } from '../land/line.ts';
import { measureAfterUndoing } from '../phases/goal.ts';
import { reopen, writeTicks } from '../records/backlog.ts';
import { hasOnePullRequest, updatePullRequest } from '../records/pull-request.ts';
import type { PhaseContext } from '../step/context.ts';
import { settle } from '../step/folder.ts';
import { type Finished, refusal, tasksAsEnded } from './prepare.ts';
import { mayRewrite } from './remake.ts';

/** Lands what has been prepared, and brings the run and the plan up to date with it. */
export async function landAmendment(context: PhaseContext, isLastTry: boolean): Promise<Amended> {
  const { run, step, snapshot } = context;
  const amendment = pendingAmendment(run, snapshot);
  const { amended } = snapshot;
  if (!amendment || amended?.stage !== 'prepared') return 'over';
  const tasks = tasksAsEnded(context);
  // Under `--in-place` the checks have left their commit in the folder.
  await settle(context);
  const landed = amended.change && (await move(context, amended.change));
  if (landed?.kind === 'moved' && !isLastTry) {
    snapshot.amended = null;
    return 'again';
  }
  if (landed && landed.kind !== 'landed') {
    const why = landed.kind === 'moved' ? 'the branch keeps gaining commits' : landed.why;
    Object.assign(amended, { answer: refusal(`It cannot land: ${why}.`), change: null, undone: [] });
  }
  if (amended.change && amendment.kind === 'merge')
    await afterMerge(context, amended.change, amendment.ending.state === 'done');
  else if (amended.change) moveLine(context, amended.change);
  if (amended.answer.changed && amendment.kind !== 'merge') await undo(context, amendment, amended);
  step.logDecision('amended', amended.answer.text);
  const isGoneRepair = ({ id }: Finished): boolean =>
    rootIdOf(id) !== amendment.target && amended.undone.some((one) => one.id === id);
  amended.tasks = tasks
    .filter((task) => !isGoneRepair(task))
    .map((task) => {
      const { done, isReopened } = stateOf(snapshot.tasks, task.keys[0] ?? '');
      const { id, title, validation } = task;
      const isUndone = amended.undone.some((one) => one.id === id);
      return (isUndone || isReopened) && task.status === 'done'
        ? { id, title, validation, status: isUndone ? 'skipped' : 'pending' }
        : toTaskSummary({ ...task, commit: done?.commit ?? task.commit });
    });
  const goesOn = amendment.kind === 'redo' && amended.answer.ok;
  amended.stage = goesOn ? 'over' : 'landed';
  return goesOn ? 'redo' : 'over';
}

async function move({ run, step }: PhaseContext, { ref, from, to, isRewrite }: BranchChange): Promise<Landed> {
  const { repo, definition } = run;
  if (from === to) return { kind: 'landed' };
  if (!isRewrite || !ref) return landCommit(step, from, to, { waits: true, ref });
  if ((await repo.resolve(ref)) === to) return { kind: 'landed' };
  await repo.git(['update-ref', `${refsOf(definition)}/superseded-${step.serial}`, from]);
  const isMoved =
    (await mayRewrite(run, from)) &&
    (await orNull(repo.git(['update-ref', '-m', 'ralph: drop', ref, to, from]))) !== null;
  return { kind: isMoved ? 'landed' : 'moved' };
}

function moveLine({ snapshot }: PhaseContext, { to, remade }: BranchChange): void {
  for (const [, done] of tasksWith(snapshot.tasks, 'done')) done.commit = remade[done.commit ?? ''] ?? done.commit;
  Object.assign(snapshot.line, { tip: to, landed: to, obstacle: null });
}

/** A run that is done moves to the branch that has its work. Any other goes on apart from that, as it was started. */
async function afterMerge(context: PhaseContext, change: BranchChange, isDone: boolean): Promise<void> {
  const { run, snapshot } = context;
  const { repo, definition, plan } = run;
  const { ref, to, remade } = change;
  const own = definition.start.ref ?? 'HEAD';
  // The run's branch follows its commits, so that git counts it as merged.
  const [first] = Object.keys(remade);
  if (first && (await mayRewrite(run, first)))
    await orNull(repo.git(['update-ref', '-m', 'ralph: merge', own, to, snapshot.line.tip]));
  if (isDone || (await repo.resolve(own)) === to) moveLine(context, change);
  // A landing leaves the person's copy of the plan as it is.
  if (await isCheckedOut(repo, ref)) unlessRefused(() => plan?.setDone(ticksDue(snapshot.tasks), true));
  if (!isDone) return;
  run.amend(({ start, files }) => {
    const records = OWN_RECORDS.flatMap((name) => {
      const path = files.standsFor[files[name]];
      return path ? [[name, join(repo.info.root, path)]] : [];
    });
    return {
      start: { ...start, ref },
      baseBranch: branchName(ref),
      madeBranch: false,
      files: { ...files, ...Object.fromEntries(records) },
    };
  });
  await writeTicks(context, { isEnding: true });
}

async function undo(
  context: PhaseContext,
  { kind, target, note }: Amendment,
  { undone, repairs, isKept }: AmendedState,
): Promise<void> {
  const { run, step, snapshot } = context;
  const { home, definition } = run;
  for (const { id, keys, commit: last } of undone) {
    const commit = last ?? stateOf(snapshot.tasks, keys[0] ?? '').dropped?.commit ?? null;
    const isRedone = kind === 'redo' && id === target;
    await reopen(context, keys);
    // A repair that was only skipped would waive what it is for, such as the fresh checkout.
    if (rootIdOf(id) !== target) {
      snapshot.added = snapshot.added.filter(({ key }) => !keys.includes(key));
      continue;
    }
    for (const key of keys) {
      updateTask(snapshot.tasks, key, isRedone ? { redone: { commit, isKept } } : { dropped: { id, commit } });
      await setSkipped(home, definition.key, { id, key, isAmendment: true }, !isRedone);
    }
  }
  step.emit('undone', { type: 'undone', tasks: isKept ? [] : distinct([...undone.map(({ id }) => id), ...repairs]) });
  const isGone = (line: string): boolean => undone.some(({ id }) => !isKept && line.includes(`, ${id}: `));
  snapshot.memory.recent = snapshot.memory.recent.filter((line) => !isGone(line));
  await measureAfterUndoing(context);
  if (kind !== 'redo') return;
  snapshot.judging.isHandedOver = true;
  await addNote(home, definition, { note });
  // Nothing else is paid for, such as what the plan has gained since.
  const finished = (tasksToShow(run, snapshot) ?? []).filter(({ status }) => status === 'done').map(({ key }) => key);
  run.amend(({ job }) => ({
    job: { ...job, only: [...finished, ...(undone.find(({ id }) => id === target)?.keys ?? [])] },
  }));
}

/** Ends the run as it had ended before, with its tasks as they now are. It notifies nobody, since a person is there. */
export async function finishAmendment(context: PhaseContext, state: LoopState, key: string): Promise<RunStatus> {
  const { run, step, snapshot } = context;
  const { home, definition } = run;
  const { ending } = amendmentOf(home, definition.key) as Amendment;
  const amended = snapshot.amended as AmendedState;
  const verified = ending.verified && !(amended.change && amended.leavesRed);
  const status: RunStatus = {
    ...viewOf(home, definition).status,
    ...ending,
    verified,
    phase: null,
    tasks: amended.tasks,
  };
  status.reason = reasonWithTasksLeft(status);
  await endAllServices(run.directory);
  if (amended.change && amended.undone.length > 0 && hasOnePullRequest(context))
    await updatePullRequest(context, status.tasks);
  const extra = await putAway(context, status.state === 'done').catch(tolerate);
  const known = status.state === 'done' ? null : tasksToShow(run, snapshot);
  const handoff = await handoffFor(context, status, known).catch(tolerate);
  amended.stage = 'over';
  snapshot.workflow = state;
  writeSnapshot(home, definition, snapshot);
  writeEnding(step, key, status, [...extra, ...handoff]);
  return status;
}
