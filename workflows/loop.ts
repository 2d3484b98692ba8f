import { continueAsNew } from '@temporalio/workflow';
import { afterPendingStep, afterResume, decideNextStep, type NextStep } from '../core/policy/policy.ts';
import type { LoopState } from '../core/policy/state.ts';
import type { RunStatus } from '../core/status/status.ts';
import type { RunInput } from '../core/temporal/input.ts';
import { amend } from './amendment.ts';
import { baseline, block, checkpoint, followPullRequest, plan, reviewOnly } from './between.ts';
import { end, openAndDrive } from './ending.ts';
import { historyIsLong } from './history.ts';
import { iterate } from './iteration.ts';
import { LoopSession } from './loop-session.ts';

/** Takes a workspace through its plan. `decideNextStep` chooses each step. */
export async function ralphLoop(input: RunInput<LoopState>): Promise<RunStatus> {
  const loop = new LoopSession(input);
  const result = await openAndDrive(loop, async () => {
    const amended = loop.opened.hasAmendment && (await amend(loop));
    if (amended) return amended;
    while (!historyIsLong()) {
      if (loop.opened.isQueued) {
        loop.nextStep();
        loop.state = { ...loop.state, ending: await loop.awaitTurn(loop.step) };
      }
      await loop.applyMessages();
      const next = decideNextStep(loop.state, loop.limits, loop.inbox.stop);
      if (next.kind !== 'end') {
        await runStep(next, loop);
        loop.nextStep();
        continue;
      }
      loop.setStatus({ verified: loop.state.checked });
      if (!(await end(loop, next.ending))) return loop.status;
      loop.state = afterResume(loop.state);
    }
    return 'continue';
  });
  return result === 'continue' ? continueAsNew<typeof ralphLoop>(loop.nextInput()) : result;
}

async function runStep(next: Exclude<NextStep, { kind: 'end' }>, loop: LoopSession): Promise<void> {
  switch (next.kind) {
    case 'iterate':
      return iterate(loop);
    case 'plan':
      return plan(loop, next.why);
    case 'baseline':
      return baseline(loop);
    case 'review':
      return reviewOnly(loop);
    case 'checkpoint':
      return checkpoint(loop, next.final);
    case 'block':
      return block(loop, next);
    case 'follow':
      return followPullRequest(loop, next.quietMs);
    case 'sleep':
      await loop.pause(loop.limits.sleep, 'the pause between iterations');
      loop.state = afterPendingStep(loop.state);
  }
}
