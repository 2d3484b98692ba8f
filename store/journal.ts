import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { logLine } from '../core/status/event-text.ts';
import { addCost, type LedgerEntry, type RunEvent, type RunEventBody, type Warning } from '../core/status/events.ts';
import { digest } from '../system/disk/digest.ts';
import { FORMAT_VERSION } from '../system/disk/json.ts';
import { makeIgnoredFolder } from '../system/disk/write.ts';
import type { Secrets } from '../system/secrets/known.ts';
import { EventReader, eventsFile } from './events.ts';
import { storedSecrets } from './secrets.ts';

/** The events on which a run's state and its cost cap depend. */
const FLUSHED: readonly RunEvent['type'][] = ['started', 'called', 'ended'];

export function iterationLogs(logs: string, iteration: number): string {
  return join(logs, String(iteration).padStart(4, '0'));
}

/** The events of a run and of its child loops, written once each, with the run log as their readable copy. */
export class Journal {
  readonly calls: LedgerEntry[] = [];
  readonly secrets: Secrets;
  /** The files that a warning has said are left out of the commits. */
  readonly leftOut = new Set<string>();
  private readonly keys = new Set<string>();
  private readonly costs = new Map<string | null, number | null>();
  /** A crash may have left half a line. */
  private lead = '\n';

  constructor(
    private readonly directory: string,
    public logs: string,
  ) {
    this.secrets = storedSecrets(directory);
    for (const event of new EventReader(directory).read()) this.index(event);
  }

  add(key: string, iteration: number, body: RunEventBody & { candidate?: number }, component?: string): void {
    if (this.keys.has(key)) return;
    const event: RunEvent = { version: FORMAT_VERSION, key, at: Date.now(), iteration, component, ...body };
    const redacted = this.secrets.redactAll(event);
    const { lead } = this;
    this.lead = '\n';
    appendFileSync(eventsFile(this.directory), `${lead}${JSON.stringify(redacted)}\n`, {
      flush: FLUSHED.includes(body.type),
    });
    this.lead = '';
    this.index(event);
    const text = logLine(redacted);
    if (!text) return;
    makeIgnoredFolder(this.logs);
    appendFileSync(join(this.logs, 'run.log'), `${text}\n`);
  }

  /** Adds the calls that a damaged journal has lost, so that the cost cap still counts them. */
  recoverCalls(calls: readonly LedgerEntry[]): void {
    const known = new Set(this.calls.map(({ id }) => id));
    for (const call of calls.filter(({ id }) => !known.has(id))) {
      // An id is the run's key, then the key of the call's own event.
      this.add(
        call.id.slice(call.id.indexOf('/') + 1),
        call.iteration,
        { type: 'called', call, why: '' },
        call.component ?? undefined,
      );
    }
  }

  /** The same warning is given once in a run. */
  warn(warning: Warning, component?: string): void {
    this.add(`warning/${digest(warning.text)}`, 0, { type: 'warning', ...warning }, component);
  }

  private index(event: RunEvent): void {
    this.keys.add(event.key);
    if (event.type === 'warning' && event.leftOut) this.leftOut.add(event.leftOut);
    if (event.type !== 'called') return;
    this.calls.push(event.call);
    for (const owner of [null, event.call.run]) this.costs.set(owner, addCost(this.cost(owner), event.call.costUsd));
  }

  /** The cost of one loop, or with null of all. */
  cost(run: string | null): number | null {
    return this.costs.get(run) ?? null;
  }
}
