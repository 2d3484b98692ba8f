import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { SKIPPED } from '../../core/build.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Analysis } from '../../core/outcomes.ts';
import type { LoopState } from '../../core/state.ts';
import { countDone, isOpen, readyTasks, rootOf, type Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { describeDoubts } from '../../plan/index.ts';
import { pinAttempt } from '../../project/attempt.ts';
import { type Commands, commandsOf } from '../../project/commands.ts';
import { isSkippedComponent } from '../../store/decisions.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { pruneTests } from '../../store/tests.ts';
import { listDirectory } from '../../system/disk/files.ts';
import { takeStopFile } from '../records/stop-file.ts';
import { findObstacle } from '../step/obstacles.ts';
import { followCommits } from './agent-work.ts';
import { addFindingTasks, addLandingTask, followTestCommand } from './backlog.ts';
import { stuckEnding } from './block.ts';
import type { PhaseContext } from './context.ts';
import { type Acceptance, bringBackAccepted, followDecisions } from './decided.ts';
import { park, unpark } from './parking.ts';
import { rereadStoredTasks } from './reread.ts';
import { syncTracker } from './tracked.ts';

/**
 * Reads the plan afresh, picks a task and pins its checks. `chosen` is true on the second call under `--pick agent`.
 */
export async function analyze(context: PhaseContext, state: LoopState, chosen: boolean): Promise<Analysis> {
  const { run, step, facts } = context;
  if (!chosen) beginStep(context, state);
  const obstacle = await findObstacle(step, run.workspace.repo);
  if (obstacle) return { kind: 'halt', ending: { state: 'escalated', reason: obstacle } };
  await followCommits(context);
  const stop = await takeStopFile(step, 'before');
  if (stop && 'ending' in stop) return { kind: 'halt', ending: stop.ending };
  if (isSkippedComponent(run.home, run.definition)) return { kind: 'halt', ending: SKIPPED };
  const acceptances = followDecisions(context);
  let tasks: Task[];
  let commands: Commands;
  try {
    if (!chosen) await syncTracker(context);
    rereadStoredTasks(context);
    addFindingTasks(context);
    followTestCommand(context);
    if (run.options.pr && currentTasks(context).some(isOpen)) await addLandingTask(context);
    tasks = currentTasks(context);
    if (run.plan) for (const doubt of describeDoubts(run.plan.read(), run.plan.path)) run.warn(doubt);
    commands = commandsOf(run.definition, facts);
  } catch (error) {
    // A person has broken the plan or the gates while the run was going.
    if (error instanceof UsageError)
      return { kind: 'halt', ending: { state: 'escalated', reason: oneLine(messageOf(error), 1000) } };
    throw error;
  }
  if (!tasks.some(isOpen)) return { kind: 'finished', ...backlogOf(tasks, step.shape) };
  const ready = readyTasks(tasks);
  const [first] = ready;
  if (!first) return { kind: 'halt', ending: stuckEnding(tasks, facts), tasks: backlogOf(tasks, step.shape).tasks };

  const inHand = ready.find((task) => rootOf(task, tasks).key === facts.current);
  const acceptanceOf = (one: Task): Acceptance | undefined =>
    acceptances.findLast(({ key }) => key === rootOf(one, tasks).key);
  const urgent = inHand ?? ready.find(acceptanceOf);
  if (!urgent && !chosen && run.options.pick === 'agent' && ready.length > 1)
    return { kind: 'choose', ...backlogOf(tasks, step.shape) };
  const task = urgent ?? ready.find(({ id }) => chosen && id === facts.picked) ?? first;
  const root = rootOf(task, tasks);
  const acceptance = acceptanceOf(task);
  for (const older of acceptances.filter((one) => one.key === root.key && one !== acceptance))
    facts.decisionsTaken[older.position] = 'analyze';
  const isAccepted = acceptance !== undefined && (await bringBackAccepted(context, acceptance));
  if (!inHand && !acceptance) await switchTo(context, root);
  // If the agent has finished and only the checks are left, its message and refusals carry over.
  const awaiting = state.workDone && facts.attempt?.task.key === task.key ? facts.attempt : null;
  facts.attempt = {
    ...pinAttempt(task, tasks, commands, run.definition.job),
    serial: step.serial,
    acceptedBy: isAccepted ? acceptance.position : undefined,
    notes: [],
    movedPlan: awaiting?.movedPlan,
    said: awaiting?.said ?? null,
    refusals: (!isAccepted && awaiting?.refusals) || [],
  };
  step.emit('iteration', { type: 'iteration', task: task.id, title: oneLine(task.title), ...countDone(tasks) });
  return {
    kind: 'task',
    isAccepted,
    task: { key: root.key, id: task.id, title: oneLine(task.title, 160) },
    ...backlogOf(currentTasks(context), step.shape),
  };
}

/** Saves the workflow's state. No earlier step can be repeated after that, so their cached values are deleted. */
function beginStep(context: PhaseContext, state: LoopState): void {
  const { run, step, facts } = context;
  const steps = join(run.directory, 'steps');
  for (const name of listDirectory(steps).filter((serial) => Number(serial) < (facts.state?.serial ?? 0))) {
    rm(join(steps, name), { recursive: true, force: true }).catch(() => undefined);
  }
  facts.results = Object.fromEntries(
    Object.entries(facts.results).filter(([key]) => key.startsWith(`${step.serial}/`)),
  );
  pruneTests(run, facts);
  facts.state = state;
  facts.picked = null;
  if (!state.workDone) facts.attempt = null;
}

/**
 * Parks the last task's unfinished work, so that it stays out of this task's commit, and brings back this task's own.
 */
async function switchTo(context: PhaseContext, root: Task): Promise<void> {
  const { facts } = context;
  await park(context, facts.current ?? 'leftover');
  await unpark(context, root.key);
  facts.current = root.key;
}
