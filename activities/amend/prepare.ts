import { UsageError } from '../../core/errors.ts';
import type { LoopState } from '../../core/policy/state.ts';
import { rootIdOf, type Task, type TaskSummary, withoutFollowUps } from '../../core/tasks/task.ts';
import { listSome } from '../../core/text.ts';
import { commitsOf, readHistory, repairsOf } from '../../project/commits/history.ts';
import { pendingAmendment } from '../../store/amendment.ts';
import type { Amendment } from '../../store/decisions.ts';
import { landingBranch } from '../../store/definition.ts';
import type { AmendedState } from '../../store/snapshot-sections.ts';
import { stateOf, tasksWith } from '../../store/task-state.ts';
import { tasksToShow } from '../../store/tasks.ts';
import { viewOf } from '../../store/view.ts';
import { advance, branchTip, hasLanded } from '../land/line.ts';
import { inPlaceOf } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { beginStep } from '../step/journal.ts';
import { Needed, prepareRemoval } from './drop.ts';
import { prepareMerge } from './merge.ts';

// A merge, a drop or a redo is first made and checked in the engine's checkouts, where it changes nothing of the person's.

type Prepared = Partial<Omit<AmendedState, 'id' | 'stage' | 'answer'>> & { text: string; changed?: boolean };

/** A finished task, with its keys in the snapshot. */
export type Finished = TaskSummary & { keys: string[] };

export async function prepareAmendment(context: PhaseContext, state: LoopState): Promise<void> {
  const { run, step, snapshot } = context;
  const amendment = pendingAmendment(run, snapshot);
  if (!amendment || snapshot.amended?.id === amendment.id) return;
  const { id, kind, target } = amendment;
  beginStep(context, state);
  const doing = { merge: 'Merging the branch', drop: `Dropping ${target}`, redo: `Redoing ${target}` };
  step.emit('amending', { type: 'section', text: doing[kind] });
  const checks = structuredClone(snapshot.checks);
  const blank = {
    id,
    change: null,
    undone: [],
    repairs: [],
    tasks: [],
    isKept: false,
    leavesRed: false,
    stage: 'prepared' as const,
  };
  try {
    const { text, changed = true, ...prepared } = await prepare(context, amendment);
    snapshot.amended = { ...blank, ...prepared, answer: { ok: true, changed, text } };
    if (!prepared.change) snapshot.checks = checks;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    snapshot.checks = checks;
    snapshot.amended = { ...blank, answer: refusal(error.message) };
  }
}

export function refusal(why: string): AmendedState['answer'] {
  return { ok: false, changed: false, text: `Nothing has changed. ${why}` };
}

/** The tasks as the run ended with them, since the plan may be another's by now. */
export function tasksAsEnded(context: PhaseContext): Finished[] {
  const { run, snapshot } = context;
  const current = tasksToShow(run, snapshot) ?? [];
  const [allDropped, allDone] = [tasksWith(snapshot.tasks, 'dropped'), tasksWith(snapshot.tasks, 'done')];
  return viewOf(run.home, run.definition).status.tasks.map((task) => {
    const inPlan = current.find(({ id, title }) => id === task.id && title === task.title);
    const dropped = allDropped.filter(([, { id }]) => id === task.id);
    const done = allDone.filter(([, { commit }]) => commit && commit === task.commit);
    return { ...task, keys: inPlan ? [inPlan.key] : [...done, ...dropped].map(([key]) => key) };
  });
}

async function prepare(context: PhaseContext, amendment: Amendment): Promise<Prepared> {
  const { run, snapshot } = context;
  const ended = tasksAsEnded(context);
  inPlaceOf(run)?.expectChanges();
  if (amendment.kind !== 'merge' && !(await branchTip(run)))
    throw new UsageError(`The branch ${landingBranch(run.definition) ?? 'that the run worked on'} is gone.`);
  await advance(context);
  if (!hasLanded(snapshot.line))
    throw new UsageError('The run has finished work that has not landed. Resume it first.');
  // The person may have rebased or reverted some since.
  const tasks = ended.map((task): Finished => {
    const { done, isReopened } = stateOf(snapshot.tasks, task.keys[0] ?? '');
    return isReopened && task.status === 'done'
      ? { ...task, status: 'pending', commit: null }
      : { ...task, commit: done?.commit ?? task.commit };
  });
  if (amendment.kind !== 'merge') return prepareUndoing(context, amendment, tasks);
  const merge = await prepareMerge(context, amendment.target, tasks);
  return { ...merge, changed: merge.change.from !== merge.change.to };
}

async function prepareUndoing(
  context: PhaseContext,
  { kind, target }: Amendment,
  tasks: readonly Finished[],
): Promise<Prepared> {
  const { run, snapshot } = context;
  const task = tasks.find(({ id }) => id === target) as Finished;
  const current = tasksToShow(run, snapshot) ?? [];
  const isRedo = kind === 'redo';
  if (isRedo && !current.some(({ key }) => task.keys.includes(key)))
    throw new UsageError(`The plan no longer has ${target}, "${task.title}". Put it back, or start a new run for it.`);
  const history = await readHistory(run.definition, snapshot, tasks);
  const ids = [target, ...repairsOf(history, target)];
  const commit = commitsOf(history, [target]).at(-1)?.sha ?? null;
  const entryOf = ({ id, keys }: Finished): AmendedState['undone'][number] => ({ id, keys, commit });
  if (task.status !== 'done') return { undone: [entryOf(task)], text: `${target} is open again.`, changed: isRedo };
  const sharing = withoutFollowUps(tasks).filter((one) => one !== task && one.commit && one.commit === task.commit);
  if (sharing.length > 0)
    throw new UsageError(`${target} is in one commit with ${listSome(sharing.map(({ id }) => id))}.`);
  if (!commit) throw new UsageError(`The branch has no commit of this run's for ${target}.`);

  // What a review had added is a part of the old work, and no task for the new.
  const leaving = tasks.filter(({ id }) => ids.includes(rootIdOf(id)));
  const undone = leaving.filter(({ id }) => !isRedo || id === target || rootIdOf(id) !== target);
  const others = tasks.filter((one) => !leaving.includes(one));
  try {
    checkDependants(task, others, current);
    const removal = await prepareRemoval(context, {
      task,
      ids,
      keys: undone.flatMap(({ keys }) => keys),
      others,
      history,
    });
    const branch = landingBranch(run.definition) ?? 'Your folder';
    const how = removal.change.isRewrite ? `${branch} is rebuilt without it` : `${branch} has a commit that reverts it`;
    const repairs = ids.length > 1 ? `, with ${listSome(ids.slice(1))}` : '';
    const red = removal.leavesRed ? ' A check is red again, as it was before that work.' : '';
    const text = `${target} is ${isRedo ? 'open again' : 'dropped'}${repairs}: ${how}.${red} \`git show ${commit.slice(0, 12)}\` has its work.`;
    return { ...removal, undone: undone.map(entryOf), repairs: ids.slice(1), text };
  } catch (error) {
    if (!(error instanceof Needed)) throw error;
    if (!isRedo)
      throw new UsageError(
        `${error.message} Drop the later work first, or have ${target} changed with \`ralph redo\`.`,
      );
    return {
      undone: [entryOf(task)],
      isKept: true,
      text: `${target} is open again, and its work stays for the agent to change. ${error.message}`,
    };
  }
}

function checkDependants(task: Finished, others: readonly Finished[], current: readonly Task[]): void {
  const own = current.find(({ key }) => task.keys.includes(key));
  const dependants = withoutFollowUps(others).filter(
    ({ status, keys }) =>
      status === 'done' &&
      current.some(({ key, dependsOn }) => keys.includes(key) && dependsOn.includes(own?.id ?? '')),
  );
  if (dependants.length > 0)
    throw new Needed(
      `${listSome(dependants.map(({ id }) => id))} ${dependants.length > 1 ? 'need' : 'needs'} ${task.id}, as the plan says.`,
    );
}
