import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { agentFor } from '../../agents/index.ts';
import { OutputMonitor } from '../../agents/monitor.ts';
import { candidatesIn } from '../../core/options/candidates.ts';
import { DEFAULT_PARALLEL } from '../../core/options/compose.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import { shareOfCap, usefulBudget } from '../../core/policy/cost.ts';
import { readDefinition } from '../../store/definition.ts';
import { runDirectory } from '../../store/home.ts';
import type { Journal } from '../../store/journal.ts';
import { ledgerEntrySchema } from '../../store/schemas.ts';
import { readRebuildable, writeStored } from '../../system/disk/json.ts';
import { isStillRunning, resultOf, wasLaunched } from '../../system/process/durable.ts';
import type { Run } from '../step/run.ts';
import { CallMeter } from './meter.ts';

const LOOK_MS = 100;
const NO_CAP = Number.POSITIVE_INFINITY;

const claimantSchema = z.object({
  /** The id that the call will have in the ledger. */
  id: z.string(),
  directory: z.string(),
  role: ledgerEntrySchema.shape.role,
  order: z.object({
    strong: z.boolean(),
    model: z.string().nullable(),
    fallback: z.boolean(),
    candidate: z.number().optional(),
  }),
  taskModel: z.string().optional(),
});
export type Claimant = z.infer<typeof claimantSchema>;

const shareSchema = claimantSchema.extend({
  usd: z.number(),
  /** It is less than the call would have had alone. */
  isPartial: z.boolean(),
});
export type Share = z.infer<typeof shareSchema>;

export interface Waiting {
  /** The call waits until it can have all that is left. */
  needsAll: boolean;
  givesUp(): boolean;
  onWait(): void;
}

const byJournal = new WeakMap<Journal, Shares>();

/** A build and its loops have one journal and one cap. */
export function sharesOf({ journal, home, definition }: Run): Shares {
  const file = join(runDirectory(home, definition.child?.build ?? definition.key), 'shares.json');
  const shares = byJournal.get(journal) ?? new Shares(journal, file);
  byJournal.set(journal, shares);
  return shares;
}

/**
 * Divides what is left of a run's cap among the calls that run at once. A share is stored before its call starts, and is
 * held until the journal has the call's cost, so it outlasts the worker.
 */
export class Shares {
  private readonly held = new Map<string, Share>();
  /** What each call that this worker attends to has cost so far. */
  private readonly attended = new Map<string, number>();
  /** What the calls cost that ended while no worker attended to them. */
  private readonly unbooked = new Map<string, number>();
  private readonly queue = new Set<Claimant>();

  constructor(
    private readonly journal: Journal,
    private readonly file: string,
  ) {
    for (const share of readRebuildable(file, z.object({ shares: z.array(shareSchema) }))?.shares ?? [])
      if (this.isOwed(share)) this.held.set(share.id, share);
  }

  /** Waits for a share, in the order of asking. Null if the run has no cap. `release` must follow. */
  async take(run: Run, call: Claimant, waiting: Waiting): Promise<Share | 'spent' | 'gave up' | null> {
    if (!run.options.maxTotalCostUsd) return null;
    if (wasLaunched(call.directory)) {
      this.unbooked.delete(call.id);
      // A call from before the cap was set may take all that is left.
      return this.hold(this.held.get(call.id) ?? { ...call, usd: this.mostFor(run), isPartial: false });
    }
    this.queue.add(call);
    // Candidates leave a part for the review.
    try {
      for (
        const width = widthOf(run) * (call.order.candidate ? candidatesIn(run.options.candidates).length + 1 : 1);
        !waiting.givesUp();
        await sleep(LOOK_MS)
      ) {
        await this.countUnattended(run);
        const left = this.left(run);
        if (left <= 0) return 'spent';
        const [first] = this.queue;
        const agent = agentFor(run.options, call.role, call.order, call.taskModel).adapter.name;
        const usd = shareOfCap({
          left,
          reserved: this.sumUnderWay((share, cost) => Math.max(share.usd, cost)),
          width,
          useful: waiting.needsAll ? left : usefulBudget({ role: call.role, agent }, this.journal.calls),
          most: run.options.maxBudgetUsd ?? NO_CAP,
        });
        if (usd === null) waiting.onWait();
        else if (first === call) return this.hold({ ...call, usd, isPartial: usd < this.mostFor(run) });
      }
      return 'gave up';
    } finally {
      this.queue.delete(call);
    }
  }

  release({ id }: Claimant): void {
    this.attended.delete(id);
    const share = this.held.get(id);
    if (share && !this.isOwed(share)) this.held.delete(id);
  }

  /**
   * Notes what a call has cost so far, and says whether it must end. It may go past its share while the cap has room,
   * where a call that tells nothing until its end counts with its whole share.
   */
  mustEnd(run: Run, { id, usd }: Share, costUsd: number): boolean {
    this.attended.set(id, costUsd);
    return this.sumUnderWay((share, cost) => cost || (costUsd > usd ? share.usd : 0)) > this.left(run);
  }

  get isCallAlone(): boolean {
    return this.held.size - this.unbooked.size <= 1;
  }

  private hold(share: Share): Share {
    this.held.set(share.id, share);
    this.attended.set(share.id, 0);
    writeStored(this.file, { shares: [...this.held.values()] });
    return share;
  }

  private isOwed({ id, directory }: Share): boolean {
    return wasLaunched(directory) && !this.journal.calls.some((call) => call.id === id);
  }

  private left({ options }: Run): number {
    const spent = [...this.unbooked.values()].reduce((sum, cost) => sum + cost, this.journal.cost(null) ?? 0);
    return (options.maxTotalCostUsd ?? NO_CAP) - spent;
  }

  private mostFor(run: Run): number {
    return Math.min(run.options.maxBudgetUsd ?? NO_CAP, this.left(run));
  }

  private sumUnderWay(amountOf: (share: Share, costUsd: number) => number): number {
    return [...this.held.values()]
      .filter(({ id }) => !this.unbooked.has(id))
      .reduce((sum, share) => sum + amountOf(share, this.attended.get(share.id) ?? 0), 0);
  }

  /** The loop of such a call may be taken up late or never, so nobody must wait for it to give its share back. */
  private async countUnattended(run: Run): Promise<void> {
    const isDue = (id: string): boolean => this.held.has(id) && !this.attended.has(id) && !this.unbooked.has(id);
    for (const share of [...this.held.values()]) {
      if (!isDue(share.id) || isStillRunning(share.directory)) continue;
      const cost = await costOfEnded(run, share);
      if (isDue(share.id)) this.unbooked.set(share.id, cost);
    }
  }
}

/** How many calls may run at once. The integration pass runs alone. */
function widthOf({ home, definition: { child }, options }: Run): number {
  if (!child || child.component === INTEGRATION) return 1;
  const components = readDefinition(home, child.build).job.build?.components ?? [];
  return Math.max(1, Math.min(options.parallel ?? DEFAULT_PARALLEL, components.length));
}

async function costOfEnded(run: Run, { directory, role, order, taskModel }: Share): Promise<number> {
  if (!wasLaunched(directory)) return 0;
  const agent = agentFor(run.options, role, order, taskModel);
  const monitor = new OutputMonitor(agent.adapter, directory, () => undefined);
  const finished = await resultOf(directory);
  await monitor.readToEnd(finished.exitCode);
  return new CallMeter(run, agent, monitor.output, directory).charge(finished).costUsd ?? 0;
}
