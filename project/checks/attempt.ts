import { rulesFor } from '../../core/tasks/origins.ts';
import { countDone, rootOf, type Task } from '../../core/tasks/task.ts';
import type { Attempt } from '../../store/attempt.ts';
import type { Job } from '../../store/definition.ts';
import { cannotFail } from '../../system/shell.ts';
import type { Commands } from './commands.ts';

export function pinAttempt(
  task: Task,
  tasks: readonly Task[],
  { gates, suite }: Commands,
  job: Job,
  serial = 0,
): Attempt {
  const root = rootOf(task, tasks);
  const others = tasks.filter((one) => one !== root && one.followUpOf !== root.id);
  const elsewhere = [...others.map(({ validation }) => validation), ...gates, suite, ...job.otherChecks];
  const { done, total } = countDone(tasks);
  const { isFromPullRequest } = rulesFor(task);
  const serves =
    root === task
      ? ''
      : `This follows up the review of ${root.id}, which is not committed yet:  ${root.title}\n\n${root.description}\n\n`;
  return {
    serial,
    task,
    rootKey: root.key,
    gates,
    suite,
    // That no conflict markers are left shows nothing of how they were resolved.
    checkIsOwn:
      task.validation !== null &&
      !isFromPullRequest &&
      !elsewhere.includes(task.validation) &&
      !cannotFail(task.validation),
    position:
      `${serves}${total > 1 && !isFromPullRequest ? `${done} of the plan's ${total} tasks are done. The others belong to other iterations.` : ''}`.trim(),
    notes: [],
    startedAt: Date.now(),
    said: null,
    refusals: [],
    remarks: [],
    findings: null,
    judgement: null,
    review: null,
  };
}
