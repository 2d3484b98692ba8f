import PQueue from 'p-queue';
import type { Slots } from '../activities/step/step.ts';

const LOOK_MS = 100;

/** At most `concurrency` agents at once. The highest priority that is waiting gets a free slot. */
export function agentSlots(concurrency: number): Slots {
  const queue = new PQueue({ concurrency });
  return ({ priority, givesUp, onWait }, work) =>
    new Promise((resolve, reject) => {
      if (queue.pending >= concurrency) onWait();
      let waiting = true;
      const leave = (): boolean => {
        const leaves = waiting && givesUp();
        if (leaves) resolve(null);
        if (leaves) waiting = false;
        if (!waiting) clearInterval(timer);
        return !waiting;
      };
      const timer = setInterval(leave, LOOK_MS);
      const start = async (): Promise<void> => {
        if (leave()) return;
        waiting = false;
        clearInterval(timer);
        await work().then(resolve, reject);
      };
      void queue.add(start, { priority });
    });
}
