import { withoutLabelledLines } from '../../core/answers/answers.ts';
import { patienceOf } from '../../core/policy/ladder.ts';
import { figure, isReached } from '../../core/tasks/metric.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { isOpen, type Task } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import type { Attempt } from '../../store/attempt.ts';
import { describeMeasured, goalOf } from '../../store/metric.ts';
import { noWorkOn, stateOf, updateTask } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { markDone, reopen } from '../records/backlog.ts';
import type { Conclusion } from '../records/entry.ts';
import { candidateInHand, type PhaseContext } from '../step/context.ts';
import { measureLine, tell } from '../verify/metric.ts';
import { applyObjections } from '../verify/objections.ts';

// The task of a run with `--metric` has a commit for each gain, and stays open until its goal is met.

const TRIED_KEPT = 25;

const taskOf = (context: PhaseContext): Task | undefined => currentTasks(context).find((one) => rulesFor(one).measured);

function close(context: PhaseContext, { key }: Task, why: string): void {
  markDone(context, [key], context.snapshot.metric?.lastKept ?? { commit: null, evidence: null });
  context.snapshot.current = null;
  context.step.logDecision('goal', why);
}

/** Closes the task if its target is reached. */
export function closeIfReached(context: PhaseContext): void {
  const [goal, { metric }] = [goalOf(context.run.definition), context.snapshot];
  const task = goal && taskOf(context);
  if (goal && task && metric && isOpen(task) && isReached(goal, metric.best))
    close(context, task, `${figure(metric.best)} reaches the target`);
}

/** Notes what an attempt gave. One that was not kept is thrown away, so the next begins from the best. */
export async function recordTry(context: PhaseContext, attempt: Attempt, { result, why }: Conclusion): Promise<void> {
  const { run, step, snapshot } = context;
  const { metric } = snapshot;
  if (!metric || result === 'cut') return;
  const { rootKey, findings, said } = attempt;
  const measured = findings?.measured;
  const kept = result === 'verified';
  if (measured) metric.history.push({ iteration: step.iteration, value: measured.value, kept });
  const words = withoutLabelledLines(said?.text ?? '');
  const paths = listSome(findings?.changes.map(({ path }) => path) ?? [], 4) || 'no file';
  const outcome = kept && measured ? `kept, at ${describeMeasured(measured)}.` : `thrown away (${oneLine(why, 240)})`;
  const line = `Iteration ${step.iteration} changed ${paths}${words ? ` ("${oneLine(words, 300)}")` : ''}: ${outcome}`;
  metric.tried = [...metric.tried, line].slice(-TRIED_KEPT);
  metric.misses = kept ? 0 : metric.misses + Number(findings !== null);

  if (kept && measured) {
    const { commit = null, evidence = null } = stateOf(snapshot.tasks, rootKey).done ?? {};
    const tree = await run.repo.treeOf(findings.candidate.commit);
    Object.assign(metric, { best: measured.value, tree, lastKept: { commit, evidence } });
    tell(context, 'best', `the best is now ${figure(metric.best)}`);
    await reopen(context, [rootKey]);
    return closeIfReached(context);
  }
  const candidate = noWorkOn(candidateInHand(context).base);
  updateTask(snapshot.tasks, rootKey, { candidate, manifest: undefined, movedPlan: undefined });
  // The list of what was tried says all of that.
  if (measured && !measured.isGain) updateTask(snapshot.tasks, rootKey, { feedback: undefined });
  await applyObjections(context, { ...attempt, said: null }, 'thrown-away');
}

/** Gains have stopped. That closes a task which has had some, and has no target. Otherwise this gives why it is blocked. */
export function afterLastGain(context: PhaseContext, key: string, why: string): string | null {
  const { run, snapshot } = context;
  const [goal, task, { metric }] = [goalOf(run.definition), taskOf(context), snapshot];
  if (!goal || task?.key !== key || !metric) return why;
  if (goal.target !== null)
    return `${figure(metric.best)} stayed short of the target ${figure(goal.target)}, with ${why}`;
  // Calls that failed say nothing about what is left to gain.
  if (!metric.lastKept || metric.misses < patienceOf(run.options)) return why;
  close(context, task, `gains have stopped at ${figure(metric.best)}`);
  return null;
}

/** After a drop or a redo, the best so far is what the branch now measures. */
export async function measureAfterUndoing(context: PhaseContext): Promise<void> {
  const { run, snapshot } = context;
  const [goal, task, { metric }] = [goalOf(run.definition), taskOf(context), snapshot];
  if (!goal || !task || !metric) return;
  const { dropped, redone } = stateOf(snapshot.tasks, task.key);
  if (redone) metric.misses = 0;
  // The start's figure stands in if the branch cannot be measured. The next attempt then says why.
  if (dropped || (redone && !redone.isKept)) Object.assign(metric, { best: metric.start, tree: '', lastKept: null });
  await measureLine(context, goal, snapshot.line.tip);
}

/** Holds the run's last commit to the target. Gives the task if it is open again, or what a person must decide. */
export async function confirmTarget(context: PhaseContext, commit: string): Promise<Task | string | null> {
  const goal = goalOf(context.run.definition);
  const task = goal && taskOf(context);
  if (!goal || !task || goal.target === null) return null;
  const problem = await measureLine(context, goal, commit);
  const { metric } = context.snapshot;
  if (problem || !metric || isReached(goal, metric.best)) return problem;
  const short = `the last commit measures ${figure(metric.best)}, short of the target ${figure(goal.target)}`;
  if (task.status === 'skipped')
    return `${task.id} was skipped, and ${short}. Take the skip back, or resume with another --target`;
  await reopen(context, [task.key]);
  context.step.logDecision('goal', `reopened ${task.id}: ${short}`);
  return task;
}
