import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import type { RunEventBody } from '../../core/events.ts';
import type { Options } from '../../core/options.ts';
import type { Spending } from '../../core/outcomes.ts';
import { digest } from '../disk/digest.ts';
import { isInside, store } from '../disk/files.ts';
import { Repo } from '../git/repo.ts';
import { WorkingTree } from '../git/tree.ts';
import { PlanFile } from '../plan/index.ts';
import { Ledger } from '../records/ledger.ts';
import { type Facts, loadFacts } from './facts.ts';
import { runDirectory } from './home.ts';
import type { Journal } from './journal.ts';
import type { Files, RunRecord } from './record.ts';

/** A run as a worker holds it: its record, its repository, its plan and its journal. */
export class Run {
  readonly directory: string;
  readonly repo: Repo;
  readonly tree: WorkingTree;
  readonly plan: PlanFile | null;
  readonly ledger: Ledger;

  constructor(
    readonly home: string,
    public record: RunRecord,
    readonly journal: Journal,
  ) {
    this.directory = runDirectory(home, record.key);
    this.repo = new Repo(record.repo);
    this.plan = record.files.plan ? new PlanFile(record.files.plan) : null;
    this.ledger = new Ledger(record.files.ledger, record.files.costs);
    const skipped = unworkedPaths(record).map((path) => this.repo.path(path));
    this.tree = new WorkingTree(this.repo, this.directory, {
      skips: (path) => skipped.some((one) => path === one || path.startsWith(`${one}/`)),
      allows: (path) => this.allowsFile(path),
      onWithheld: (path, why) => this.warn(`${path} is not committed: ${why}.`),
    });
  }

  get options(): Options {
    return this.record.options;
  }

  get files(): Files {
    return this.record.files;
  }

  get spending(): Spending {
    const sharedCostUsd = this.journal.cost(null);
    return { sharedCostUsd, costUsd: this.record.child ? this.journal.cost(this.record.key) : sharedCostUsd };
  }

  /** Whether `--allow-file` covers a path, as seen from the root or from the workdir. */
  allowsFile(path: string): boolean {
    const names = [path, relative(this.record.workdir, join(this.repo.info.root, path))];
    return (this.options.allowFile ?? []).some((glob) =>
      names.some((name) => name === glob || picomatch.isMatch(name, glob, { dot: true })),
    );
  }

  emit(key: string, iteration: number, body: RunEventBody): void {
    const { child } = this.record;
    this.journal.add(child ? `${this.record.key.split('/')[1]}/${key}` : key, iteration, body, child?.component);
  }

  /** The same warning is given once in a run. */
  warn(text: string): void {
    this.journal.add(`warning/${digest(text)}`, 0, { type: 'warning', text }, this.record.child?.component);
  }

  loadFacts(): Facts {
    return loadFacts(this.home, this.record);
  }

  storeFacts(facts: Facts): void {
    store(join(this.directory, 'facts.json'), facts);
  }
}

/** The files in which the engine keeps its records. They are committed along with each task. */
export function recordFiles({ plan, progress, ledger, costs, memories, reviews, agentLog }: Files): string[] {
  return [plan, progress, ledger, costs, memories, reviews, agentLog].filter((path) => path !== null);
}

/** The paths in the repository that are no part of any task's work. */
export function unworkedPaths({ files, foreign, repo }: RunRecord): string[] {
  const paths = [
    ...recordFiles(files),
    ...files.stop,
    files.logs,
    files.scratch,
    files.scenarios ?? [],
    ...foreign,
  ].flat();
  return paths.filter((path) => isInside(repo.root, path) && path !== repo.root);
}
