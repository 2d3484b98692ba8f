import { unlessRefused } from '../../core/errors.ts';
import type { Backlog } from '../../core/status/outcomes.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { isOpen, newTask, type Task, type TaskOrigin } from '../../core/tasks/task.ts';
import { PlanFile } from '../../plan/index.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import { findDefinition } from '../../store/definition.ts';
import { loadSnapshot, type Snapshot } from '../../store/snapshot.ts';
import type { TaskState } from '../../store/task-state.ts';
import { stateOf, tasksWith, ticksDue } from '../../store/task-state.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { isFile } from '../../system/disk/files.ts';
import { isInside } from '../../system/disk/paths.ts';
import { tooManyPullRequests, unstackPullRequests } from '../records/github.ts';
import { openFindings, tickFindings } from '../records/reviews.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { mayWrite } from '../step/folder.ts';
import type { Run } from '../step/run.ts';
import { ticksWithItsWork } from './plan-format.ts';

// How phases change the run's tasks.

export function backlog(context: PhaseContext): Backlog {
  const { step } = context;
  return backlogOf(currentTasks(context), step.shape);
}

/** The person's plan is ticked once the work has landed. */
export function markDone(
  { snapshot }: PhaseContext,
  keys: readonly string[],
  done: Omit<NonNullable<TaskState['done']>, 'isTickDue'>,
): void {
  for (const task of snapshot.added) if (keys.includes(task.key)) task.status = 'done';
  for (const key of keys) snapshot.tasks[key] = { done: { ...done, isTickDue: true } };
}

export async function reopen({ run, snapshot }: PhaseContext, keys: readonly string[]): Promise<void> {
  for (const task of snapshot.added) if (keys.includes(task.key)) task.status = 'pending';
  for (const key of keys) snapshot.tasks[key] = { isReopened: true };
  await setTicks(run, keys, false);
}

/**
 * Ticks the tasks that are done in the person's own files. In a tracked plan, a tick that its task's commit could not
 * hold waits for an ending: uncommitted, it would get into their stashes and in the way of their rebases.
 */
export async function writeTicks({ run, snapshot }: PhaseContext, { isEnding = false } = {}): Promise<void> {
  const { plan, repo } = run;
  const keys = ticksDue(snapshot.tasks);
  const read = keys.length > 0 && !isEnding ? unlessRefused(() => plan?.read()) : null;
  const isDue = new Set(keys);
  const open = read?.tasks.filter(({ key, status }) => status !== 'done' && isDue.has(key)) ?? [];
  const held = open.map(({ key }) => key).filter((key) => read && !ticksWithItsWork(run, read, key));
  const path = plan && held.length > 0 && isInside(repo.info.root, plan.path) ? [repo.path(plan.path)] : [];
  const isTracked = (await repo.tracked(snapshot.line.tip, path)).length > 0;
  if (keys.length > 0) await setTicks(run, isTracked ? keys.filter((key) => !held.includes(key)) : keys, true);
}

async function setTicks(run: Run, keys: readonly string[], done: boolean): Promise<void> {
  const { plan, files } = run;
  const named = new Set(keys);
  const due = unlessRefused(() =>
    plan?.read().tasks.filter(({ key, status }) => named.has(key) && (status === 'done') !== done),
  );
  if (plan && due?.length && (await mayWrite(run, plan.path)))
    plan.setDone(
      due.map(({ key }) => key),
      done,
    );
  for (const own of plansOfComponents(run, keys))
    if (await mayWrite(run, own.path)) unlessRefused(() => new PlanFile(own.path).setDone(own.keys, done));
  if (isFile(files.reviews) && (await mayWrite(run, files.reviews))) tickFindings(files, keys, done);
}

/** For those tasks that were components with a plan of their own: that plan, and the keys of what was done of it. */
export function plansOfComponents(
  { home, definition }: Run,
  keys: readonly string[],
): { path: string; keys: string[] }[] {
  return (definition.job.finishedBuild?.components ?? []).flatMap(({ name, plan }) => {
    const loop = plan && keys.includes(name) ? findDefinition(home, `${definition.key}/${name}`) : null;
    return plan && loop
      ? { path: plan, keys: tasksWith(loadSnapshot(home, loop).tasks, 'done').map(([key]) => key) }
      : [];
  });
}

/** Adds one of the engine's own tasks, or reopens it if the same one was added before. */
export function addTask(context: PhaseContext, fields: Pick<Task, 'origin' | 'key' | 'title'> & Partial<Task>): Task {
  const { step, snapshot } = context;
  const existing = snapshot.added.find(({ key }) => key === fields.key);
  const numbers = addedFrom(snapshot, fields.origin).map(({ id }) => Number(id.split('-').at(-1)) || 0);
  const id = existing?.id ?? `${rulesFor(fields).idPrefix}-${Math.max(0, ...numbers) + 1}`;
  const task = newTask({ id, ...fields });
  if (existing) snapshot.tasks[task.key] = { ...stateOf(snapshot.tasks, task.key), done: undefined };
  if (existing) Object.assign(existing, task);
  else snapshot.added.push(task);
  step.logDecision(`added/${task.id}`, `${existing ? 'reopened' : 'added'} task ${task.id}: ${task.title}`);
  return task;
}

function addedFrom({ added }: Snapshot, origin: TaskOrigin): Task[] {
  return added.filter((task) => task.origin === origin && !task.followUpOf);
}

/** Makes a task of each open finding in REVIEWS.md that is not one yet, and closes those that a person has ticked. */
export function addFindingTasks(context: PhaseContext): void {
  const { run, snapshot } = context;
  const open = openFindings(run);
  if (!open) return;
  for (const task of addedFrom(snapshot, 'finding'))
    if (!open.some(({ key }) => key === task.key)) task.status = 'done';
  for (const finding of open) {
    if (!snapshot.added.some(({ key }) => key === finding.key)) addTask(context, { origin: 'finding', ...finding });
  }
}

export async function addLandingTask(context: PhaseContext): Promise<void> {
  const { run, step, snapshot } = context;
  if (snapshot.added.some((task) => rulesFor(task).landsPullRequests && isOpen(task))) return;
  const jam = await tooManyPullRequests(run);
  if (!jam) return;
  await unstackPullRequests(step);
  const description = `${jam}\n\nWith \`gh\`, merge those that are ready, oldest first, and rebase those that are behind (\`gh pr update-branch --rebase\`). Touch no other. Before a merge, see that the base is not another pull request's branch, and retarget it if it is (\`gh pr edit --base\`). Do not use \`--delete-branch\`. Open no new one, and stay on this branch. If merging is not yours to do, escalate.`;
  addTask(context, {
    origin: 'land',
    key: `land ${step.serial}`,
    title: 'Land or rebase the open pull requests',
    description,
  });
}

export const REPAIR_KEY = 'repair ';

/** Drops the repairs of commands that are no longer required, and what was known of a test command that has been replaced. */
export function followTestCommand({ run, snapshot }: PhaseContext): void {
  const { checks } = snapshot;
  const { gates, suite } = commandsOf(run.definition, checks, surveyOfWork(run));
  // Once known failures are accepted, the final checks say anew whether the test command needs a repair.
  const isNewlyAccepted = Boolean(run.options.acceptKnownFailures) && !checks.acceptsFailures;
  checks.acceptsFailures = Boolean(run.options.acceptKnownFailures);
  const required = [...gates, isNewlyAccepted ? null : suite, ...run.definition.job.checks];
  const obsolete = snapshot.added.filter(
    ({ key, validation }) => key.startsWith(REPAIR_KEY) && !required.includes(validation),
  );
  snapshot.added = snapshot.added.filter((task) => !obsolete.some((one) => one === task || one.id === task.followUpOf));
  const given = run.options.testCmd ?? '';
  if ((checks.suiteGiven ?? given) !== given) checks.suite = { green: false, passed: null, empty: false };
  checks.suiteGiven = given;
}
