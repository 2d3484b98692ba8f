import { join } from 'node:path';
import { isActive } from '../../core/status.ts';
import { eventsFile } from '../../store/events.ts';
import { findRun, listRuns, type StoredRun } from '../../store/runs.ts';
import { digest } from '../../system/disk/digest.ts';
import { stampOf } from '../../system/disk/files.ts';
import { latestOutput } from '../output.ts';
import { ReportReader } from '../report/data.ts';
import { iterationBody } from '../report/parts.ts';
import { gallery } from '../report/pictures.ts';
import { type DetailedStatus, isWorkerAlive, localStatus } from '../status.ts';
import { type LiveParts, listParts, outputPart, runParts } from './pages.ts';

const OUTPUT_LINES = 15;
/** A browser lets a tab in the background ask only once a minute. */
const READER_KEPT_MS = 3 * 60_000;

/** The runs as the dashboard shows them. A run is read again only when one of its files has changed. */
export class Runs {
  private statuses = new Map<string, { version: string; status: DetailedStatus }>();
  private readonly readers = new Map<string, { reader: ReportReader; usedAt: number }>();

  constructor(
    private readonly home: string,
    private readonly token: string,
  ) {}

  find(key: string): StoredRun | null {
    return findRun(this.home, key);
  }

  list(): LiveParts & { version: string } {
    this.statuses = new Map(listRuns(this.home).map((run) => [run.definition.key, this.statusOf(run)]));
    const runs = [...this.statuses].map(([key, { status }]) => ({ key, status }));
    return { version: '', ...listParts(runs, this.token) };
  }

  /** What a page lacks that last had the version `since`. */
  live(run: StoredRun, since: string | null): LiveParts & { version: string } {
    const reader = this.readerOf(run);
    const { version, status } = this.statusOf(reader.run);
    const output = outputPart(status, isActive(status.state) ? latestOutput(run, OUTPUT_LINES) : []);
    const changed = version === since ? null : runParts(reader.read());
    return { version, ...changed, parts: { ...changed?.parts, output } };
  }

  async iteration(run: StoredRun, index: number): Promise<string | null> {
    const reader = this.readerOf(run);
    const iteration = reader.read().iterations[index];
    return iteration
      ? iterationBody(iteration, await reader.diffOf(iteration), gallery(reader.run)(iteration)).source
      : null;
  }

  private statusOf(run: StoredRun): { version: string; status: DetailedStatus } {
    const { directory, definition } = run;
    const files = [
      eventsFile(directory),
      join(directory, 'snapshot.json'),
      join(directory, 'decisions.json'),
      definition.files.plan ?? '',
    ];
    const version = digest([...files.map(stampOf), isWorkerAlive(run)].join());
    const known = this.statuses.get(definition.key);
    const current = known?.version === version ? known : { version, status: localStatus(run) };
    this.statuses.set(definition.key, current);
    return current;
  }

  /** A run's reader is kept for as long as a page asks about it, so that each event is read once. */
  private readerOf(run: StoredRun): ReportReader {
    const { key } = run.definition;
    const reader = this.readers.get(key)?.reader ?? new ReportReader(run);
    // The plan or the logs may have moved.
    Object.assign(reader.run.definition, run.definition);
    this.readers.set(key, { reader, usedAt: Date.now() });
    for (const [other, { usedAt }] of this.readers)
      if (Date.now() - usedAt > READER_KEPT_MS) this.readers.delete(other);
    return reader;
  }
}
