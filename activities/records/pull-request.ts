import { messageOf } from '../../core/errors.ts';
import { subjectOf, withoutEffects } from '../../core/tasks/commit-message.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { isOpen, type TaskSummary, withoutFollowUps } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { referenceOf } from '../../plan/trackers/index.ts';
import { type Pull, PullRequest } from '../../plan/trackers/pull-request.ts';
import { readHistory } from '../../project/commits/history.ts';
import { branchOf } from '../../store/definition.ts';
import { stateOf } from '../../store/task-state.ts';
import { park } from '../step/candidates.ts';
import type { PhaseContext } from '../step/context.ts';
import { openPullRequest, push, pushTarget } from './github.ts';
import { choreCommit } from './message.ts';

// The one pull request of a whole run.

export function hasOnePullRequest({ run: { options, definition } }: PhaseContext): boolean {
  const { build, finishedBuild } = definition.job;
  return options.pr === 'run' || Boolean(options.pr && (build || finishedBuild));
}

export function openRunsPullRequest(
  context: PhaseContext,
  reason: string,
  all: readonly TaskSummary[],
): Promise<string> {
  const { run, snapshot } = context;
  const { definition } = run;
  const tasks = withoutFollowUps(all);
  const done = tasks
    .filter((task) => task.status === 'done')
    .slice(0, 200)
    .map(({ id, title }) => `- ${id}: \`${oneLine(title).replaceAll('`', "'")}\``);
  const [only] = tasks.length === 1 ? tasks : [];
  const words = only && (definition.job.tracker ? withoutEffects(only.title) : only.title);
  const whole = { ...choreCommit('run', words ?? `finish ${tasks.length} tasks (${definition.name})`), type: null };
  // A squash merge keeps only these words of the commits'.
  const closes = snapshot.added.flatMap((task) =>
    referenceOf(task) && task.status === 'done' ? [`\nCloses ${referenceOf(task)}`] : [],
  );
  return openPullRequest(context, snapshot.line.tip, {
    branch: branchOf(definition),
    previous: snapshot.lastPullRequest,
    title: subjectOf(whole, definition.learned.convention),
    body: `${reason}.\n\n${done.join('\n')}${closes.length > 0 ? '\n' : ''}${closes.join('')}`,
  });
}

export function pullRequestOf({ run, snapshot }: PhaseContext): PullRequest {
  return new PullRequest(snapshot.pullRequest?.url ?? '', run.definition.workdir, run.options.trustAuthor);
}

/** Asks GitHub, and notes whether it is still open. */
export async function readPullRequest(context: PhaseContext): Promise<Pull> {
  const pull = await pullRequestOf(context).read();
  const { pullRequest } = context.snapshot;
  if (pullRequest) pullRequest.state = pull.merged ? 'merged' : pull.state === 'open' ? 'open' : 'closed';
  return pull;
}

/** After a drop or a redo, pushes the new commits. Those that the person has made since are theirs to push. */
export async function updatePullRequest(context: PhaseContext, tasks: readonly TaskSummary[]): Promise<void> {
  const { run, step, snapshot } = context;
  const { pullRequest, line } = snapshot;
  if (pullRequest?.state !== 'open' || pullRequest.pushed === line.tip) return;
  const branch = branchOf(run.definition);
  try {
    await readPullRequest(context);
    if (pullRequest.state !== 'open') throw new Error(`it is ${pullRequest.state}`);
    const since = { ...run.definition, start: { ref: null, sha: pullRequest.pushed } };
    if ((await readHistory(since, snapshot, tasks)).commits.some(({ isOwn }) => !isOwn))
      throw new Error(
        `that would publish commits of yours. To do so: git push REMOTE ${line.tip.slice(0, 12)}:${branch}`,
      );
    await push(step, line.tip, (await pushTarget(run)).remote, branch);
    pullRequest.pushed = line.tip;
    step.logDecision(`pushed/${line.tip}`, `pushed ${line.tip.slice(0, 7)} to ${pullRequest.url}`);
  } catch (error) {
    run.warn(`${line.tip.slice(0, 7)} was not pushed to ${pullRequest.url}: ${messageOf(error)}`);
  }
}

/** No agent is paid for what was said of a pull request that has since been merged or closed. */
export async function leaveClosedPullRequest(context: PhaseContext): Promise<void> {
  const { step, snapshot } = context;
  const open = snapshot.added.filter((task) => rulesFor(task).isFromPullRequest && isOpen(task));
  const isAskable = (snapshot.following?.retryAt ?? 0) < Date.now();
  if (!open.some(({ key }) => !stateOf(snapshot.tasks, key).redone) || !isAskable) return;
  await readPullRequest(context).catch(() => undefined);
  if (snapshot.pullRequest?.state === 'open') return;
  for (const { key } of open) await park(context, key);
  snapshot.added = snapshot.added.filter((task) => !open.includes(task));
  snapshot.current = null;
  step.logDecision('left', `the pull request is ${snapshot.pullRequest?.state}, so its open tasks are left undone`);
}
