import { join } from 'node:path';
import { addTokens, type ParsedOutput } from '../../agents/adapter.ts';
import type { Agent } from '../../agents/index.ts';
import { CAUTIOUS_PRICE, estimate, type Price, priceOf, tokensIn, userPrices } from '../../agents/prices.ts';
import { type ModelInUse, rememberedWindow, rememberWindow } from '../../agents/windows.ts';
import { chargeByTime } from '../../core/policy/cost.ts';
import { addCost, type LedgerEntry } from '../../core/status/events.ts';
import { dollars } from '../../core/text.ts';
import { sizeOf } from '../../system/disk/files.ts';
import type { ProcessResult } from '../../system/process/durable.ts';
import type { Run } from '../step/run.ts';

/** For a model that nothing is known of. A guess that is too low would rotate agents that have room to spare. */
const LARGEST_WINDOW = 1_000_000;

/** What one call costs, while it runs and once it has ended, and how large its model's context window is. */
export class CallMeter {
  private readonly known = new Map<string | null, { price: Price | null; window: number | null }>();

  constructor(
    private readonly run: Run,
    private readonly agent: Agent,
    private readonly output: ParsedOutput,
    private readonly directory: string,
  ) {}

  get window(): number {
    return this.run.options.contextWindow ?? this.output.contextWindow ?? this.lookUp().window ?? LARGEST_WINDOW;
  }

  rememberWindow(): void {
    if (this.output.contextWindow) rememberWindow(this.run.home, this.model, this.output.contextWindow);
  }

  /** What the call has told of its cost while it runs. */
  get costSoFar(): number {
    const { output, agent } = this;
    const price = output.tokens && (this.lookUp().price ?? (agent.adapter.cost === 'tokens' ? CAUTIOUS_PRICE : null));
    return output.costUsd ?? (price && output.tokens ? estimate(output.tokens, price, output.longTokens) : 0);
  }

  /** The cost of the ended call from the best source: the CLI's own figure, its tokens, or else the time that it took. */
  charge({ end, exitCode, durationMs }: ProcessResult): Pick<LedgerEntry, 'costUsd' | 'estimated'> {
    const { output } = this;
    const wasCutShort = !output.finished && !output.fault && (end !== 'exited' || (exitCode ?? 0) > 128);
    const known = output.costUsd ?? this.costOfTokens(wasCutShort);
    const isUntold = output.isUsageBehind || (known === null && !output.tokens && !output.retrying);
    const guessed = wasCutShort && isUntold ? this.costOfTime(durationMs) : null;
    const costUsd = addCost(known, guessed);
    return { costUsd, estimated: costUsd !== output.costUsd };
  }

  private costOfTokens(wasCutShort: boolean): number | null {
    const { run, output, agent } = this;
    // With no request answered yet, at most the prompt has been billed.
    const prompt = addTokens(null, { input: tokensIn(sizeOf(join(this.directory, 'stdin'))) });
    const tokens = output.tokens ?? (wasCutShort && output.isMetered && !output.retrying ? prompt : null);
    if (!tokens) return null;
    const hasCap = run.options.maxBudgetUsd || run.options.maxTotalCostUsd;
    const mustCount = hasCap && (wasCutShort || agent.adapter.cost === 'tokens');
    const price = this.lookUp().price ?? (mustCount ? this.cautiousPrice() : null);
    return price && estimate(tokens, price, output.longTokens);
  }

  private costOfTime(durationMs: number): number | null {
    const { run, agent } = this;
    if (agent.adapter.cost === 'none') return null;
    const earlier = run.journal.calls.filter((call) => call.agent === agent.adapter.name);
    const cost = chargeByTime(durationMs, earlier, run.options);
    if (cost)
      run.warn(`a call was cut short before it told its cost, and is counted as ${dollars(cost)}, by its duration`);
    return cost;
  }

  /** No call can be stopped in the middle of a request, so the last one may end a little above the cap. */
  warnIfCapIsPassed(): void {
    const { options, spending } = this.run;
    const [spent, cap] = [spending.sharedCostUsd ?? 0, options.maxTotalCostUsd];
    if (cap && spent > cap)
      this.run.warn(
        `the run has cost ${dollars(spent)}, which is above its cap of ${dollars(cap)} (--max-total-cost-usd)`,
      );
  }

  private cautiousPrice(): Price {
    const { input, output } = CAUTIOUS_PRICE;
    this.run.warn(
      `${this.output.model ?? this.agent.model ?? 'the model'} has no price, so the cap counts $${input} a million tokens in and $${output} out. Give its price in ${userPrices(this.run.home)}`,
    );
    return CAUTIOUS_PRICE;
  }

  private get model(): ModelInUse {
    return { agent: this.agent.adapter.name, asked: this.agent.model, reported: this.output.model };
  }

  /** Reads the tables once for each model that the call reports. */
  private lookUp(): { price: Price | null; window: number | null } {
    const { home } = this.run;
    const { asked, reported } = this.model;
    let known = this.known.get(reported);
    if (!known) {
      const price = priceOf(home, reported) ?? priceOf(home, asked);
      known = { price, window: rememberedWindow(home, this.model) ?? price?.contextWindow ?? null };
      this.known.set(reported, known);
    }
    return known;
  }
}
