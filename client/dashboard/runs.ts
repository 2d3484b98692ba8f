import { join } from 'node:path';
import { eventsFile } from '../../store/events.ts';
import { runDirectory } from '../../store/home.ts';
import { findRun, listRuns, type StoredRun } from '../../store/runs.ts';
import { digest } from '../../system/disk/digest.ts';
import { listDirectory, stampOf } from '../../system/disk/files.ts';
import { latestOutput } from '../output.ts';
import { ReportReader } from '../report/data.ts';
import { type DetailedStatus, isWorkerAlive, localStatus } from '../status.ts';
import type { LiveParts } from './frame.ts';
import { listParts } from './list.ts';
import { bodyOf, outputPart, runParts } from './pages.ts';

const OUTPUT_LINES = 12;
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
    const runs = listRuns(this.home);
    const listed = runs.map((run) => ({
      key: run.definition.key,
      after: run.definition.after?.key ?? null,
      ...this.statusOf(run),
    }));
    this.statuses = new Map(listed.map((one) => [one.key, one]));
    return { version: '', ...listParts(listed, this.token) };
  }

  /** What a page lacks that last had the version `since`. */
  async live(run: StoredRun, since: string | null): Promise<LiveParts & { version: string }> {
    const reader = this.readerOf(run);
    const { version, status } = this.statusOf(reader.run);
    const output = outputPart(status, status.state === 'running' ? latestOutput(run, OUTPUT_LINES) : []);
    const changed = version === since ? null : runParts(await reader.read());
    return { version, now: Date.now(), ...changed, parts: { ...changed?.parts, output } };
  }

  async body(run: StoredRun, id: string): Promise<string | null> {
    const reader = this.readerOf(run);
    return (await bodyOf(reader.run, await reader.read(), id))?.source ?? null;
  }

  private statusOf(run: StoredRun): { version: string; status: DetailedStatus } {
    const { home, directory, definition } = run;
    const { files, repo, baseBranch, after, key } = definition;
    const loops = listDirectory(join(directory, 'loops')).map((id) => join(directory, 'loops', id));
    const sources = [
      eventsFile(directory),
      ...[directory, ...loops].flatMap((folder) =>
        ['run.json', 'snapshot.json', 'decisions.json'].map((name) => join(folder, name)),
      ),
      files.plan ?? '',
      // A person may merge the run's branch by themselves.
      ...['packed-refs', 'reftable', `refs/heads/${baseBranch}`].map((name) => join(repo.commonDir, name)),
      after ? eventsFile(runDirectory(home, after.key)) : '',
    ];
    const version = digest([...sources.map(stampOf), isWorkerAlive(run)].join());
    const known = this.statuses.get(key);
    const current = known?.version === version ? known : { version, status: localStatus(run) };
    this.statuses.set(key, current);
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
