import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { logLine } from '../core/event-text.ts';
import { addCost, type LedgerEntry, type RunEvent, type RunEventBody } from '../core/events.ts';
import { FORMAT_VERSION, parseJsonObject } from '../system/disk/json.ts';
import { LineReader } from '../system/disk/lines.ts';
import { makeIgnoredFolder } from '../system/disk/write.ts';

const EVENTS = 'events.jsonl';
const WARNINGS_KEPT = 30;

/** Reads a run's events, and then those that have come since. A line cut short by a crash is passed over. */
export function eventReader(directory: string): () => Generator<RunEvent> {
  const reader = new LineReader(join(directory, EVENTS));
  return function* () {
    for (const line of reader.all()) {
      const event = parseJsonObject<RunEvent>(line);
      if (event) yield event;
    }
  };
}

export function iterationLogs(logs: string, iteration: number): string {
  return join(logs, String(iteration).padStart(4, '0'));
}

/** The events of a run and of its child loops, written once each, with the run log as their readable copy. */
export class Journal {
  readonly calls: LedgerEntry[] = [];
  readonly warnings = new Set<string>();
  private readonly keys = new Set<string>();
  private readonly costs = new Map<string | null, number | null>();
  /** A crash may have left half a line. */
  private lead = '\n';

  constructor(
    private readonly directory: string,
    private readonly logs: string,
  ) {
    for (const event of eventReader(directory)()) this.note(event);
  }

  add(key: string, iteration: number, body: RunEventBody, component?: string): void {
    if (this.keys.has(key)) return;
    const event: RunEvent = { version: FORMAT_VERSION, key, at: Date.now(), iteration, component, ...body };
    const { lead } = this;
    this.lead = '\n';
    appendFileSync(join(this.directory, EVENTS), `${lead}${JSON.stringify(event)}\n`);
    this.lead = '';
    this.note(event);
    const text = logLine(event);
    if (!text) return;
    makeIgnoredFolder(this.logs);
    appendFileSync(join(this.logs, 'run.log'), `${text}\n`);
  }

  private note(event: RunEvent): void {
    this.keys.add(event.key);
    if (event.type === 'warning' && this.warnings.size < WARNINGS_KEPT) this.warnings.add(event.text);
    if (event.type !== 'called') return;
    this.calls.push(event.call);
    for (const owner of [null, event.call.run]) this.costs.set(owner, addCost(this.cost(owner), event.call.costUsd));
  }

  /** The cost of one loop, or with null of all. */
  cost(run: string | null): number | null {
    return this.costs.get(run) ?? null;
  }
}
