import { rulesFor } from '../../core/origins.ts';
import type { Backlog } from '../../core/outcomes.ts';
import { isOpen, newTask, type Task, type TaskOrigin } from '../../core/task.ts';
import { commandsOf } from '../../project/commands.ts';
import type { Facts } from '../../store/facts.ts';
import { backlogOf, currentTasks } from '../../store/tasks.ts';
import { tooManyPullRequests, unstackPullRequests } from '../records/github.ts';
import { openFindings, tickFindings } from '../records/reviews.ts';
import type { PhaseContext } from './context.ts';

// How phases change the run's tasks.

export function backlog(context: PhaseContext): Backlog {
  const { step } = context;
  return backlogOf(currentTasks(context), step.shape);
}

export function setDone(context: PhaseContext, keys: readonly string[], done: boolean): void {
  const { run, facts } = context;
  for (const key of done ? [] : keys) delete facts.evidence[key];
  for (const task of facts.added) if (keys.includes(task.key)) task.status = done ? 'done' : 'pending';
  run.plan?.setDone(keys, done);
  tickFindings(run.files, keys, done);
}

/** Adds one of the engine's own tasks, or reopens it if the same one was added before. */
export function addTask(context: PhaseContext, fields: Pick<Task, 'origin' | 'key' | 'title'> & Partial<Task>): Task {
  const { step, facts } = context;
  const existing = facts.added.find(({ key }) => key === fields.key);
  const numbers = addedFrom(facts, fields.origin).map(({ id }) => Number(id.split('-').at(-1)) || 0);
  const id = existing?.id ?? `${rulesFor(fields).idPrefix}-${Math.max(0, ...numbers) + 1}`;
  const task = newTask({ id, ...fields });
  if (existing) Object.assign(existing, task);
  else facts.added.push(task);
  step.logDecision(`added/${task.id}`, `${existing ? 'reopened' : 'added'} task ${task.id}: ${task.title}`);
  return task;
}

function addedFrom({ added }: Facts, origin: TaskOrigin): Task[] {
  return added.filter((task) => task.origin === origin && !task.followUpOf);
}

/** Makes a task of each open finding in REVIEWS.md that is not one yet, and closes those that a person has ticked. */
export function addFindingTasks(context: PhaseContext): void {
  const { run, facts } = context;
  const open = openFindings(run);
  if (!open) return;
  for (const task of addedFrom(facts, 'finding')) if (!open.some(({ key }) => key === task.key)) task.status = 'done';
  for (const finding of open) {
    if (!facts.added.some(({ key }) => key === finding.key)) addTask(context, { origin: 'finding', ...finding });
  }
}

export async function addLandingTask(context: PhaseContext): Promise<void> {
  const { run, step, facts } = context;
  if (facts.added.some((task) => rulesFor(task).landsPullRequests && isOpen(task))) return;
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
export function followTestCommand({ run, facts }: PhaseContext): void {
  const { gates, suite } = commandsOf(run.definition, facts);
  // Once known failures are accepted, the final checks say anew whether the test command needs a repair.
  const isNewlyAccepted = Boolean(run.options.acceptKnownFailures) && !facts.acceptsFailures;
  facts.acceptsFailures = Boolean(run.options.acceptKnownFailures);
  const required = [...gates, isNewlyAccepted ? null : suite, ...run.definition.job.checks];
  const obsolete = facts.added.filter(
    ({ key, validation }) => key.startsWith(REPAIR_KEY) && !required.includes(validation),
  );
  facts.added = facts.added.filter((task) => !obsolete.some((one) => one === task || one.id === task.followUpOf));
  const given = run.options.testCmd ?? '';
  if ((facts.suiteGiven ?? given) !== given) facts.suite = { green: false, passed: null, empty: false };
  facts.suiteGiven = given;
}
