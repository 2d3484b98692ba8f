import { readDefinition } from '../store/definition.ts';
import { runDirectory } from '../store/home.ts';
import { Journal } from '../store/journal.ts';
import { StoredRun } from '../store/runs.ts';
import { keepAwake } from '../system/process/awake.ts';
import type { WorkerHost } from './host.ts';
import { requireServed } from './remote.ts';
import { Run } from './step/run.ts';

/** The runs that a worker's activities have opened, each held in memory until it ends. The machine stays awake meanwhile. */
export class OpenRuns {
  private readonly runs = new Map<string, Run>();
  private readonly sleepBlocks = new Map<string, () => void>();
  private readonly activities = new Map<Promise<unknown>, Run>();

  constructor(private readonly host: WorkerHost) {}

  get(key: string): Run {
    const known = this.runs.get(key);
    if (known) return known;
    const { home } = this.host;
    const definition = readDefinition(home, key);
    requireServed(this.host, definition.workdir);
    const { child, files } = definition;
    const journal = child ? this.get(child.build).journal : new Journal(runDirectory(home, key), files.logs);
    const run = new Run(home, definition, journal);
    this.runs.set(key, run);
    if (child) return run;
    journal.recoverCalls(run.ledger.callsOf(key));
    this.sleepBlocks.set(key, keepAwake(`durable-ralph is running ${definition.name}`));
    this.host.onRunOpened?.(new StoredRun(home, definition));
    return run;
  }

  forget(key: string): void {
    this.runs.delete(key);
    this.sleepBlocks.get(key)?.();
    this.sleepBlocks.delete(key);
  }

  /** Notes an activity of a run as under way, so that `abandon` can wait for it. */
  track<T>(run: Run, activity: Promise<T>): Promise<T> {
    this.activities.set(activity, run);
    return activity.finally(() => this.activities.delete(activity));
  }

  /** Makes the activities of a run and of its child loops fail without starting another process, and waits for them. */
  async abandon(key: string): Promise<void> {
    const runs = [...this.runs.values()].filter(
      ({ definition }) => (definition.child?.build ?? definition.key) === key,
    );
    for (const run of runs) run.isAbandoned = true;
    await Promise.allSettled([...this.activities].flatMap(([activity, run]) => (run.isAbandoned ? [activity] : [])));
    for (const run of runs) this.forget(run.definition.key);
  }
}
