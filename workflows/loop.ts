import { continueAsNew } from '@temporalio/workflow';
import type { RunInput } from '../core/input.ts';
import { afterDue, afterResume, type Move, nextMove } from '../core/policy.ts';
import type { LoopState } from '../core/state.ts';
import type { RunStatus } from '../core/status.ts';
import { baseline, block, checkpoint, plan } from './between.ts';
import { iterate } from './iteration.ts';
import { LoopSession } from './loop-session.ts';

/** Takes a workspace through its plan. What happens next is always `nextMove`'s decision. */
export async function ralphLoop(input: RunInput<LoopState>): Promise<RunStatus> {
  const loop = new LoopSession(input);
  const result = await loop.conduct(async () => {
    while (!loop.historyIsLong) {
      await loop.takeMessages();
      const move = nextMove(loop.state, loop.limits, loop.inbox.stop);
      if (move.kind !== 'end') {
        await make(move, loop);
        loop.nextStep();
        continue;
      }
      loop.see({ verified: loop.state.checked });
      if (!(await loop.end(move.ending))) return loop.status;
      loop.state = afterResume(loop.state);
    }
    return 'continue';
  });
  return result === 'continue' ? continueAsNew<typeof ralphLoop>(loop.carry()) : result;
}

async function make(move: Exclude<Move, { kind: 'end' }>, loop: LoopSession): Promise<void> {
  switch (move.kind) {
    case 'iterate':
      return iterate(loop);
    case 'plan':
      return plan(loop, move.why);
    case 'baseline':
      return baseline(loop);
    case 'checkpoint':
      return checkpoint(loop, move.final);
    case 'block':
      return block(loop, move);
    case 'sleep':
      await loop.rest(loop.limits.sleep, 'the pause between iterations');
      loop.state = afterDue(loop.state);
  }
}
