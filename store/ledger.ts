import * as z from 'zod';
import { formatDuration } from '../core/duration.ts';
import { addCost, type LedgerEntry } from '../core/status/events.ts';
import { dollars, escapeMarkdown, oneLine } from '../core/text.ts';
import { readText } from '../system/disk/files.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { ledgerEntrySchema } from './schemas.ts';
import { shielded, unshielded } from './shield.ts';

/** The file is in the person's tree, so a row that has been edited still counts as far as it can be read. */
const rowSchema = z.object({
  id: z.string(),
  run: z.string(),
  role: z.string().catch(''),
  agent: z.string().catch(''),
  model: z.string().nullable().catch(null),
  durationMs: z.number().catch(0),
  tokens: z.record(z.string(), z.number()).nullable().catch(null),
  costUsd: z.number().nullable().catch(null),
  estimated: z.boolean().catch(false),
});

interface Total {
  calls: number;
  durationMs: number;
  tokens: number;
  costUsd: number | null;
  estimated: boolean;
}

/** COSTS.jsonl, with a line per agent call, and its summary COSTS.md. Only what is new in the file is parsed. */
export class Ledger {
  private text = '';
  private readonly ids = new Set<string>();
  private readonly totals = new Map<string, Total>();

  constructor(
    private readonly file: string,
    private readonly summary: string,
  ) {}

  /** The calls of a run and of its loops that the file has. */
  callsOf(key: string): LedgerEntry[] {
    return readText(this.file)
      .split('\n')
      .filter((row) => row.includes(`"${key}/`))
      .flatMap((row) => ledgerEntrySchema.safeParse(parseJsonObject(row)).data ?? [])
      .filter(({ id }) => id.startsWith(`${key}/`));
  }

  /** Adds the calls that the file lacks. */
  sync(calls: readonly LedgerEntry[]): void {
    this.absorb(readText(this.file));
    const missing = calls.filter(({ id }) => !this.ids.has(id));
    if (missing.length > 0) {
      const separator = this.text === '' || this.text.endsWith('\n') ? '' : '\n';
      const text = `${this.text}${separator}${missing.map((call) => `${JSON.stringify(call)}\n`).join('')}`;
      writeAtomically(this.file, text);
      this.absorb(text);
    }
    if (calls.length === 0) return;
    const summary = shielded(this.summarize(unshielded(readText(this.summary))));
    if (summary !== readText(this.summary)) writeAtomically(this.summary, summary);
  }

  private absorb(text: string): void {
    if (!text.startsWith(this.text)) {
      this.text = '';
      this.ids.clear();
      this.totals.clear();
    }
    for (const row of text.slice(this.text.length).split('\n')) {
      const call = rowSchema.safeParse(parseJsonObject(row)).data;
      if (!call) continue;
      this.ids.add(call.id);
      const group = [call.run.split('/')[0] ?? '', call.role, call.model ?? call.agent]
        .map((cell) => escapeMarkdown(oneLine(cell)))
        .join(' | ');
      for (const key of [group, '']) this.totals.set(key, added(this.totals.get(key), call));
    }
    this.text = text;
  }

  /** What a person wrote above the engine's part stays. */
  private summarize(existing: string): string {
    const cells = ({ calls, durationMs, tokens, costUsd, estimated }: Total): string =>
      `${calls} | ${formatDuration(durationMs)} | ${tokens || ''} | ${dollars(costUsd)}${estimated ? ' (estimate)' : ''} |`;
    const rows = [...this.totals].filter(([key]) => key).map(([key, total]) => `| ${key} | ${cells(total)}`);
    const own = existing.split(COSTS_MARK)[0]?.trimEnd() || '# Costs';
    const all = this.totals.get('');
    return [
      own,
      '',
      COSTS_MARK,
      '',
      '| Run | Role | Model | Calls | Time | Tokens | Cost |',
      '| --- | --- | --- | ---: | ---: | ---: | ---: |',
      ...rows,
      ...(all ? [`| **Total** | | | ${cells(all)}`] : []),
      '',
    ].join('\n');
  }
}

export const COSTS_MARK = '<!-- ralph v1: everything below is made from COSTS.jsonl -->';

function added(total: Total | undefined, call: z.infer<typeof rowSchema>): Total {
  return {
    calls: (total?.calls ?? 0) + 1,
    durationMs: (total?.durationMs ?? 0) + call.durationMs,
    tokens: Object.values(call.tokens ?? {}).reduce((sum, amount) => sum + amount, total?.tokens ?? 0),
    costUsd: addCost(total?.costUsd ?? null, call.costUsd),
    estimated: Boolean(total?.estimated) || call.estimated,
  };
}
