import { messageOf, UsageError } from '../../core/errors.ts';
import { SKIPPED } from '../../core/policy/build.ts';
import type { LoopState } from '../../core/policy/state.ts';
import type { Analysis } from '../../core/status/outcomes.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import type { Task } from '../../core/tasks/task.ts';
import { countDone, isOpen, readyTasks, rootOf } from '../../core/tasks/task.ts';
import { clip, oneLine } from '../../core/text.ts';
import { describeDoubts } from '../../plan/index.ts';
import { pinAttempt } from '../../project/checks/attempt.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { isSkippedComponent } from '../../store/decisions.ts';
import { refsOf } from '../../store/definition.ts';
import type { Line } from '../../store/snapshot-sections.ts';
import { stateOf, updateTask } from '../../store/task-state.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { leaseWork } from '../checks/lease.ts';
import { updateContest } from '../contest/contest.ts';
import { advance } from '../land/line.ts';
import { putOnTop } from '../land/replay.ts';
import { saveAside } from '../produce/outputs.ts';
import { addFindingTasks, addLandingTask, followTestCommand } from '../records/backlog.ts';
import { leaveClosedPullRequest } from '../records/pull-request.ts';
import { syncTracker } from '../records/tracked.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { candidateInHand } from '../step/context.ts';
import { findObstacle, findOtherPlan } from '../step/folder.ts';
import { beginStep } from '../step/journal.ts';
import { takeStopFile } from '../step/stop-file.ts';
import { stuckEnding } from './block.ts';
import type { Acceptance } from './decided.ts';
import { followDecisions } from './decided.ts';
import { closeIfReached } from './goal.ts';

const REQUEST_KEPT = 8000;

/**
 * Reads the plan afresh, picks a task and pins its checks. `chosen` is true on the second call under `--pick agent`.
 */
export async function analyze(context: PhaseContext, state: LoopState, chosen: boolean): Promise<Analysis> {
  const { run, step, snapshot } = context;
  const askPerson = (reason: string): Analysis => ({
    kind: 'halt',
    ending: { state: 'escalated', reason: oneLine(reason, 1000) },
  });
  if (!chosen) beginStep(context, state);
  const lineBefore = { ...snapshot.line };
  const obstacle = (await findOtherPlan(context)) ?? (await findObstacle(context));
  if (obstacle) return askPerson(obstacle);
  const stop = await takeStopFile(step, 'before');
  if (stop && 'ending' in stop) return { kind: 'halt', ending: stop.ending };
  if (isSkippedComponent(run.home, run.definition)) return { kind: 'halt', ending: SKIPPED };
  const acceptances = followDecisions(context);
  try {
    await advance(context);
    if (!chosen) await syncTracker(context);
    if (!chosen) await leaveClosedPullRequest(context);
    addFindingTasks(context);
    followTestCommand(context);
    if (run.options.pr && !snapshot.following && currentTasks(context).some(isOpen)) await addLandingTask(context);
    if (run.plan) for (const doubt of describeDoubts(run.plan.read(), run.plan.path)) run.warn(doubt);
  } catch (error) {
    // A person has broken the plan or the gates while the run was going.
    if (error instanceof UsageError) return askPerson(messageOf(error));
    throw error;
  }
  closeIfReached(context);
  const tasks = currentTasks(context);
  if (!tasks.some(isOpen)) return { kind: 'finished', ...backlogOf(tasks, step.shape) };
  const ready = readyTasks(tasks);
  const [first] = ready;
  if (!first)
    return { kind: 'halt', ending: stuckEnding(tasks, snapshot.tasks), tasks: backlogOf(tasks, step.shape).tasks };

  const inHand = ready.find((task) => rootOf(task, tasks).key === snapshot.current);
  const acceptanceOf = (one: Task): Acceptance | undefined =>
    acceptances.findLast(({ key }) => key === rootOf(one, tasks).key);
  const urgent = inHand ?? ready.find(acceptanceOf);
  if (!urgent && !chosen && run.options.pick === 'agent' && ready.length > 1)
    return { kind: 'choose', ...backlogOf(tasks, step.shape) };
  const task = urgent ?? ready.find(({ id }) => chosen && id === snapshot.planning.picked) ?? first;
  const root = rootOf(task, tasks);
  const acceptance = acceptanceOf(task);
  for (const older of acceptances.filter((one) => one.key === root.key && one !== acceptance))
    snapshot.heard.taken.push(older.position);
  if (root.key !== (snapshot.current ?? snapshot.paused?.task)) saveAside(run);
  Object.assign(snapshot, { current: root.key, paused: null });
  if (acceptance) updateTask(snapshot.tasks, root.key, { candidate: acceptance.candidate });

  // If the agent has finished and only the checks are left, its message and refusals carry over.
  const awaiting = state.workDone && snapshot.attempt?.task.key === task.key ? snapshot.attempt : null;
  const applies = await bringUpToDate(context, root.key, awaiting || acceptance ? lineBefore : null);
  if (acceptance && !applies) {
    snapshot.heard.taken.push(acceptance.position);
    updateTask(snapshot.tasks, root.key, { refused: undefined });
    run.warn(
      `the accepted work on ${root.id} no longer applies, since its files have changed. An agent takes the task up again`,
    );
  }
  const isAccepted = acceptance !== undefined && applies;
  if (acceptance) updateTask(snapshot.tasks, root.key, { contest: undefined });
  await updateContest(context, root.key);
  await (await leaseWork(step, 'work', 'analyze', candidateInHand(context))).show();
  snapshot.attempt = {
    ...pinAttempt(
      task,
      tasks,
      commandsOf(run.definition, snapshot.checks, surveyOfWork(run)),
      run.definition.job,
      step.serial,
    ),
    acceptedBy: isAccepted ? acceptance.position : undefined,
    said: awaiting?.said ?? null,
    refusals: (!isAccepted && awaiting?.refusals) || [],
  };
  const asked = { task: root.id, title: oneLine(root.title), request: clip(root.description, REQUEST_KEPT) };
  if (asked.request) run.emit(`task/${digest(JSON.stringify(asked))}`, step.iteration, { type: 'task', ...asked });
  step.emit('iteration', { type: 'iteration', task: task.id, title: oneLine(task.title), ...countDone(tasks) });
  return {
    kind: 'task',
    isAccepted,
    // Such a task acts on GitHub, which several agents must not do at once.
    isSingle: rulesFor(task).landsPullRequests,
    task: { key: root.key, id: task.id, title: oneLine(task.title, 160) },
    ...backlogOf(currentTasks(context), step.shape),
  };
}

/**
 * Puts a task's earlier work on the line's tip. After a conflict, finished work stays on `earlier`, the line as it was,
 * and a person merges it in the end. Other work is begun anew. Gives false if it is.
 */
async function bringUpToDate(context: PhaseContext, key: string, earlier: Line | null): Promise<boolean> {
  const { run, step, snapshot } = context;
  const { candidate } = stateOf(snapshot.tasks, key);
  if (!candidate) return true;
  const onTop = await putOnTop(step, candidate, snapshot.line.tip);
  if (onTop.conflicts.length === 0) updateTask(snapshot.tasks, key, { candidate: onTop.candidate });
  else if (earlier?.tip === candidate.base) Object.assign(snapshot.line, earlier);
  else {
    const ref = `${refsOf(run.definition)}/superseded-${step.serial}`;
    await run.repo.git(['update-ref', ref, candidate.commit]);
    updateTask(snapshot.tasks, key, { candidate: undefined, judgedWork: undefined });
    snapshot.memory.remarks.push(
      `Earlier attempts at this task conflict with newer commits, so they are not here. See them with \`git show ${candidate.commit.slice(0, 12)}\`.`,
    );
    return false;
  }
  return true;
}
