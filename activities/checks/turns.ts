import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';

// The loops of a build run their checks and agents side by side. A suite with a fixed port needs the machine to itself.

export const PORT_IS_TAKEN = /EADDRINUSE|address already in use|AddrInUse|BindException|port \d+ is (already )?in use/i;

/** Lets any number work together, or one alone. One that waits to be alone goes before those that come later. */
class Turns {
  private together = 0;
  private isWantedAlone = false;

  async take<T>(step: Step, isAlone: boolean, work: () => Promise<T>): Promise<T> {
    const mayWait = (): boolean => !step.isInterrupted() && !step.run.isAbandoned;
    while (this.isWantedAlone && mayWait()) await sleep(50);
    if (this.isWantedAlone) return work();
    if (isAlone) this.isWantedAlone = true;
    else this.together++;
    try {
      while (isAlone && this.together > 0 && mayWait()) await sleep(50);
      return await work();
    } finally {
      if (isAlone) this.isWantedAlone = false;
      else this.together--;
    }
  }
}

interface BuildTurns {
  checks: Turns;
  agents: Turns;
  /** The commands that have met a taken port, and so take turns from then on. */
  loners: Set<string>;
}

const byJournal = new WeakMap<object, BuildTurns>();

/** The loops of a build have the same. */
export function turnsOf({ journal }: Run): BuildTurns {
  const turns = byJournal.get(journal) ?? { checks: new Turns(), agents: new Turns(), loners: new Set<string>() };
  byJournal.set(journal, turns);
  return turns;
}
