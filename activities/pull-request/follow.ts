import { messageOf, UsageError } from '../../core/errors.ts';
import type { LoopState } from '../../core/policy/state.ts';
import type { PullRequestNews } from '../../core/status/outcomes.ts';
import { isOpen } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { TrackerError } from '../../plan/trackers/tracker.ts';
import { branchOf } from '../../store/definition.ts';
import type { Following } from '../../store/snapshot-sections.ts';
import { stateOf } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { digest } from '../../system/disk/digest.ts';
import { backlog } from '../records/backlog.ts';
import { pullRequestOf, readPullRequest } from '../records/pull-request.ts';
import { releaseClones } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { beginStep, sayWaiting } from '../step/journal.ts';
import { mergeBase, synchronize } from './branch.ts';
import { reply, takeUpComments } from './comments.ts';
import { takeUpJobs } from './jobs.ts';
import { startFollowing } from './start.ts';

const SHORTEST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 15 * 60_000;
/** A job can fail with no change to the pull request, so after this many looks at it alone, all is read again. */
const MOST_QUICK_LOOKS = 3;
/** How `git` and `gh` say that the trouble will pass, or that someone has pushed meanwhile. */
const PASSING =
  /rate limit|HTTP (5\d\d|429)|error: 5\d\d|could not resolve|error connecting|connection|timed? ?out|dial |network|\bEOF\b|fetch first|non-fast-forward|failed: (killed|interrupted)/i;

/** Looks at the pull request once: pushes and replies what is due, and makes tasks of what is new there. */
export async function followPullRequest(
  context: PhaseContext,
  state: LoopState,
  quietMs: number,
): Promise<PullRequestNews> {
  const { run, step, snapshot } = context;
  beginStep(context, state);
  const wait = async (why: string, until = 0): Promise<PullRequestNews> => {
    const pause = Math.min(quietMs / 4, LONGEST_PAUSE_MS);
    const ms = Math.max(pause, run.options.retryDelay, SHORTEST_PAUSE_MS, until - Date.now());
    await releaseClones(run, ['work', 'trial', 'proof']);
    sayWaiting(step, why);
    return { kind: 'wait', ms, why, ...backlog(context) };
  };
  try {
    if (!(await startFollowing(context)))
      return { kind: 'over', why: 'There was nothing to push', ...backlog(context) };
    const { retryAt } = snapshot.following as Following;
    // GitHub bans those who go on asking during a rate limit.
    if (retryAt > Date.now()) return wait('it waits for the rate limit of GitHub to end', retryAt);
    const needsWork = snapshot.pullRequest?.state === 'open' && (await look(context));
    if (needsWork || (snapshot.pullRequest?.state === 'open' && currentTasks(context).some(isOpen)))
      return { kind: 'work', ...backlog(context) };
    return snapshot.pullRequest?.state === 'open'
      ? wait(`it follows the pull request ${snapshot.pullRequest.url}`)
      : conclude(context);
  } catch (error) {
    const why = oneLine(run.secrets.redact(messageOf(error)), 800);
    const isPassing =
      error instanceof TrackerError ? error.kind === 'down' : !(error instanceof UsageError) && PASSING.test(why);
    if (!isPassing) {
      const reason =
        error instanceof UsageError ? why : `the pull request cannot be followed: ${why}. Resume once it can`;
      return { kind: 'halt', ending: { state: 'escalated', reason }, ...backlog(context) };
    }
    const retryAt =
      (error instanceof TrackerError && error.retryAt) || (/rate limit/i.test(why) ? Date.now() + 60_000 : 0);
    if (snapshot.following) Object.assign(snapshot.following, { retryAt, stamp: '' });
    return wait(`it waits for GitHub: ${why}`, retryAt);
  }
}

/** Gives whether the branch has new commits that must be checked. */
async function look(context: PhaseContext): Promise<boolean> {
  const { snapshot } = context;
  const following = snapshot.following as Following;
  const pull = await readPullRequest(context);
  if (snapshot.pullRequest?.state !== 'open') return false;
  if (!(await synchronize(context, pull.head.sha))) return true;
  const stamp = digest(JSON.stringify(pull));
  const owesReply = following.owed.some(({ key }) => stateOf(snapshot.tasks, key).done);
  if (stamp === following.stamp && !owesReply && following.quickLooks++ < MOST_QUICK_LOOKS) return false;

  const github = pullRequestOf(context);
  const comments = await github.comments();
  await reply(context, github, comments);
  await takeUpComments(context, github, comments);
  // What GitHub says of an older commit no longer holds.
  const isCurrent = pull.head.sha === snapshot.line.tip;
  if (isCurrent && pull.mergeable === false && (await mergeBase(context, pull.base.ref))) return true;
  const isUnsettled = !isCurrent || (await takeUpJobs(context, github, pull));
  Object.assign(following, { stamp: isUnsettled ? '' : stamp, quickLooks: 0 });
  return false;
}

function conclude(context: PhaseContext): PullRequestNews {
  const { run, snapshot } = context;
  const { line, pullRequest } = snapshot;
  if (line.tip !== pullRequest?.pushed)
    run.warn(
      `the pull request was ${pullRequest?.state} before ${line.tip.slice(0, 7)} was pushed. That work is on ${branchOf(run.definition)}`,
    );
  const why =
    pullRequest?.state === 'merged' ? 'Its pull request was merged' : 'Its pull request was closed, and not merged';
  return { kind: 'over', why, ...backlog(context) };
}
