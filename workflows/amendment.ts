import type { RunStatus } from '../core/status/status.ts';
import type { LoopSession } from './loop-session.ts';
import { awaitUntilStopped } from './waiting.ts';

/** How often it is made and checked again because the branch has moved meanwhile. */
const MOST_TRIES = 3;

/** Carries out a merge, a drop or a redo on a run that had ended. Gives the run's result, or null if a task is to be redone. */
export async function amend(loop: LoopSession): Promise<RunStatus | null> {
  for (let tries = 1; ; tries++) {
    loop.nextStep();
    await awaitUntilStopped(
      loop,
      loop.step,
      loop.activities('Make the change, and check it').prepareAmendment(loop.step, loop.state),
    );
    const landing = loop.activities('Land the change').landAmendment(loop.step, tries === MOST_TRIES);
    const outcome = await awaitUntilStopped(loop, loop.step, landing);
    if (outcome === 'again') continue;
    loop.nextStep();
    if (outcome === 'redo') {
      await loop.reloadLimits('continued');
      return null;
    }
    loop.publishStatus(await loop.activities('End the run again').finishAmendment(loop.step, loop.state));
    return loop.status;
  }
}
