import type { Approach } from '../core/policy/ladder.ts';
import type { CandidateEnd, TaskRef } from '../core/status/outcomes.ts';
import type { Ending } from '../core/status/status.ts';
import type { Caller, LoopSession } from './loop-session.ts';
import { awaitInterruptibly, waitUntil } from './waiting.ts';

/** Has several agents attempt a task side by side, and takes the best attempt. Gives null if its agent has finished. */
export async function attemptSideBySide(
  loop: LoopSession,
  task: TaskRef,
  { strong, isAfresh }: Approach,
): Promise<CandidateEnd> {
  const numbers = Array.from({ length: loop.limits.candidates }, (_, index) => index + 1);
  const endings: Ending[] = [];
  let atWork = numbers.length;
  let hasAnswer = false;
  // Nobody waits out one agent's limit while another's work is ready.
  const isNeedless = (): boolean => hasAnswer && atWork === 0;

  const attempt = async (candidate: number): Promise<CandidateEnd> => {
    const step = { ...loop.step, candidate };
    const caller: Caller = {
      step,
      calls: 0,
      end: (ending) => endings.push(ending),
      async wait(ms, why) {
        const until = Date.now() + ms;
        atWork--;
        await waitUntil(
          () => atWork === 0 || loop.inbox.stop !== null || loop.inbox.resume,
          Math.min(ms, loop.timeLeftMs),
          why,
        );
        if (until > Date.now() && !isNeedless()) await loop.pause(until - Date.now(), why, isNeedless);
        const goesOn = !isNeedless();
        atWork++;
        return goesOn;
      },
    };
    const activities = loop.activities(`${task.id} ${task.title} (candidate ${candidate})`);
    const end = await loop.callUntilAnswered(
      'implement',
      (order) => activities.implement(step, order, 'implement', isAfresh),
      strong,
      caller,
    );
    hasAnswer ||= end === null;
    atWork--;
    return end;
  };
  // A failure must not end the step while other agents are still being paid.
  const settled = await Promise.allSettled(numbers.map(attempt));
  const ends = settled.map((one) => {
    if (one.status === 'rejected') throw one.reason;
    return one.value;
  });

  // One at a time, since a project's tests may need a port or a database to themselves.
  loop.setStatus({ phase: 'validate' });
  for (const candidate of numbers.filter((number) => ends[number - 1] === null)) {
    const step = { ...loop.step, candidate };
    await awaitInterruptibly(
      loop,
      step,
      loop.activities(`Guards and checks for candidate ${candidate}`).validate(step),
    );
  }
  const comparing = loop.activities(`Compare the candidates for ${task.id}`).compareCandidates(loop.step, ends);
  const best = await awaitInterruptibly(loop, loop.step, comparing);
  if (best !== null) return ends[best - 1] ?? null;
  loop.state = { ...loop.state, ending: endings[0] ?? loop.state.ending };
  return { why: ends.find((end) => end)?.why ?? 'the checks were interrupted', counts: false };
}
