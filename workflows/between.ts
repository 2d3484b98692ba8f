import {
  afterBlock,
  afterCheckpoint,
  afterFinalGreen,
  afterLookAtPullRequest,
  afterPendingStep,
  afterPlan,
  afterShortfall,
  afterUnjudged,
} from '../core/policy/policy.ts';
import type { PendingStep } from '../core/policy/state.ts';
import type { CallOptions, CallOutcome, Checkpoint } from '../core/status/outcomes.ts';
import type { LoopSession } from './loop-session.ts';
import { awaitInterruptibly, awaitUntilStopped, waitUntil } from './waiting.ts';

// The steps between iterations.

const PLAN_ATTEMPTS = 3;

/** Has a plan written, or with a reason, written again. A failed rewrite leaves the old plan in force. */
export async function plan(loop: LoopSession, why: string | null): Promise<void> {
  if (why) await loop.logDecision(`regenerating the plan: ${why}`);
  let problem = '';
  for (let attempt = 0, allowed = why ? 1 : PLAN_ATTEMPTS; attempt < allowed; attempt++) {
    const write = (order: CallOptions): Promise<CallOutcome> =>
      loop.activities('Write the plan').plan(loop.step, order, why);
    const interruption = await (why
      ? loop.callOptionally('plan', write, true)
      : loop.callUntilAnswered('plan', write, true));
    if (interruption && !interruption.counts) return;
    const adopting = loop.activities('Verify that the plan parses').adoptPlan(loop.step, attempt, why !== null);
    // It may wait for a person at a terminal.
    const adopted = await awaitUntilStopped(loop, loop.step, adopting);
    loop.setTasks(adopted.tasks);
    if (adopted.again && adopted.ending) {
      loop.state = { ...loop.state, ending: adopted.ending };
      return;
    }
    if (adopted.again) {
      allowed++;
      continue;
    }
    if (adopted.problem === null || why) {
      loop.state = { ...afterPlan(loop.state, why !== null), ending: adopted.ending };
      return;
    }
    problem = adopted.problem;
  }
  loop.state = { ...loop.state, ending: { state: 'escalated', reason: `the agent wrote no usable plan: ${problem}` } };
}

export async function baseline(loop: LoopSession): Promise<void> {
  const found = await awaitInterruptibly(
    loop,
    loop.step,
    loop.activities('Rehearse on the starting tree').baseline(loop.step),
  );
  loop.setTasks(found.tasks);
  // After an escalation the step stays due, so that `resume` rehearses again.
  if (found.ending) loop.state = { ...loop.state, ending: found.ending };
  else if (!found.interrupted) loop.state = afterPendingStep(loop.state);
}

export async function block(loop: LoopSession, { task, why }: PendingStep & { kind: 'block' }): Promise<void> {
  const blocked = await loop.activities(`Block ${task.id} and park its work`).block(loop.step, task, why);
  loop.setTasks(blocked.tasks);
  loop.state = afterBlock(loop.state, blocked.stuck, why, loop.limits);
  // A metric's task is done when its gains have stopped.
  if (blocked.remaining === 0) loop.state = { ...loop.state, due: [{ kind: 'checkpoint', final: true }] };
}

export async function checkpoint(loop: LoopSession, final: boolean): Promise<void> {
  loop.setStatus({ phase: 'validate' });
  const summary = final ? 'Final checks' : 'Checks at the end of a phase';
  const result = await awaitInterruptibly(loop, loop.step, loop.activities(summary).checkpoint(loop.step, final));
  loop.setTasks(result.tasks);
  if (result.kind === 'wait') await loop.pause(result.ms, result.why);
  if (result.kind !== 'green' || !final) loop.state = afterCheckpoint(loop.state, result);
  else if ((!result.needsReview || (await finalReviewHolds(loop))) && (await scenariosHold(loop, result)))
    loop.state = afterFinalGreen(loop.state, result, loop.limits);
  loop.setStatus({ phase: null });
}

/** Has the whole diff reviewed. False if that was interrupted. */
async function reviewBranch(loop: LoopSession): Promise<boolean> {
  loop.setStatus({ phase: 'review' });
  const interruption = await loop.callUntilAnswered('review', (order) =>
    loop.activities('Review the whole diff').reviewBranch(loop.step, order),
  );
  if (interruption) giveUpJudging(loop, `the whole diff could not be reviewed: ${interruption.why}`);
  return !interruption;
}

export async function reviewOnly(loop: LoopSession): Promise<void> {
  if (!(await reviewBranch(loop))) return;
  const ending = await loop.activities('Write the findings').writeFindings(loop.step);
  loop.state = { ...afterPendingStep(loop.state), checked: false, ending };
}

async function finalReviewHolds(loop: LoopSession): Promise<boolean> {
  if (!(await reviewBranch(loop))) return false;
  const adopted = await loop.activities('Make tasks of the findings').adoptFindings(loop.step);
  loop.setTasks(adopted.tasks);
  if (adopted.remaining > 0) loop.state = afterPendingStep(loop.state);
  return adopted.remaining === 0;
}

function giveUpJudging(loop: LoopSession, why: string): void {
  loop.updateElapsed();
  loop.state = afterUnjudged(loop.state, why, loop.limits, loop.inbox.stop);
}

/** Judges the holdout scenarios tier by tier, and stops at the first tier that falls short. */
async function scenariosHold(loop: LoopSession, { tiers }: Checkpoint & { kind: 'green' }): Promise<boolean> {
  for (const [position, amount] of tiers.entries()) {
    const tier = position + 1;
    for (let index = 0; index < amount; index++) {
      const summary = `Judge scenario ${index + 1} of tier ${tier}`;
      const interruption = await loop.callUntilAnswered('judge', (order) =>
        loop.activities(summary).judge(loop.step, order, { tier, index }),
      );
      if (!interruption) continue;
      giveUpJudging(loop, `a scenario could not be judged: ${interruption.why}`);
      return false;
    }
    if (amount === 0) continue;
    const scored = await loop.activities(`Score tier ${tier}`).score(loop.step, tier);
    loop.setTasks(scored.tasks);
    if (scored.kind === 'met') continue;
    loop.state = afterShortfall(loop.state, scored, loop.limits);
    return false;
  }
  return true;
}

/** Looks at the pull request, and if it brings no work, sleeps on a durable timer. A stop or a `resume` cuts that short. */
export async function followPullRequest(loop: LoopSession, quietMs: number): Promise<void> {
  const looking = loop.activities('Look at the pull request').followPullRequest(loop.step, loop.state, quietMs);
  const news = await awaitUntilStopped(loop, loop.step, looking);
  loop.setTasks(news.tasks);
  const status =
    news.kind === 'wait' ? { state: 'waiting' as const, reason: news.why } : { state: 'running' as const, reason: '' };
  if (status.reason !== loop.status.reason) loop.publishStatus(status);
  const since = Date.now();
  const isWoken = (): boolean => Boolean(loop.inbox.stop || loop.inbox.resume);
  if (news.kind === 'wait') await waitUntil(isWoken, Math.min(news.ms, loop.timeLeftMs), news.why);
  loop.state = afterLookAtPullRequest(loop.state, news, loop.inbox.resume ? 0 : quietMs + Date.now() - since);
}
