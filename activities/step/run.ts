import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import type { RunEventBody } from '../../core/events.ts';
import type { Options } from '../../core/options.ts';
import type { Spending } from '../../core/outcomes.ts';
import { PlanFile } from '../../plan/index.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { type Facts, loadFacts } from '../../store/facts.ts';
import { pathsOutsideWork, type RunFiles } from '../../store/files.ts';
import { runDirectory } from '../../store/home.ts';
import type { Journal } from '../../store/journal.ts';
import { Ledger } from '../../store/ledger.ts';
import { digest } from '../../system/disk/digest.ts';
import { writeStored } from '../../system/disk/json.ts';
import { Repo } from '../../system/git/repo.ts';
import { WorkingTree } from '../../system/git/tree.ts';

/** A run as a worker holds it: its record, its repository, its plan and its journal. */
export class Run {
  readonly directory: string;
  readonly repo: Repo;
  readonly tree: WorkingTree;
  readonly plan: PlanFile | null;
  readonly ledger: Ledger;

  constructor(
    readonly home: string,
    public definition: RunDefinition,
    readonly journal: Journal,
  ) {
    this.directory = runDirectory(home, definition.key);
    this.repo = new Repo(definition.repo);
    this.plan = definition.files.plan ? new PlanFile(definition.files.plan) : null;
    this.ledger = new Ledger(definition.files.ledger, definition.files.costs);
    const skipped = pathsOutsideWork(definition).map((path) => this.repo.path(path));
    this.tree = new WorkingTree(this.repo, this.directory, {
      skips: (path) => skipped.some((one) => path === one || path.startsWith(`${one}/`)),
      allows: (path) => this.allowsFile(path),
      onWithheld: (path, why) => this.warn(`${path} is not committed: ${why}.`),
    });
  }

  get options(): Options {
    return this.definition.options;
  }

  get files(): RunFiles {
    return this.definition.files;
  }

  get spending(): Spending {
    const sharedCostUsd = this.journal.cost(null);
    return { sharedCostUsd, costUsd: this.definition.child ? this.journal.cost(this.definition.key) : sharedCostUsd };
  }

  /** Whether `--allow-file` covers a path, as seen from the root or from the workdir. */
  allowsFile(path: string): boolean {
    const names = [path, relative(this.definition.workdir, join(this.repo.info.root, path))];
    return (this.options.allowFile ?? []).some((glob) =>
      names.some((name) => name === glob || picomatch.isMatch(name, glob, { dot: true })),
    );
  }

  emit(key: string, iteration: number, body: RunEventBody): void {
    const { child } = this.definition;
    this.journal.add(child ? `${this.definition.key.split('/')[1]}/${key}` : key, iteration, body, child?.component);
  }

  /** The same warning is given once in a run. */
  warn(text: string): void {
    this.journal.add(`warning/${digest(text)}`, 0, { type: 'warning', text }, this.definition.child?.component);
  }

  loadFacts(): Facts {
    return loadFacts(this.home, this.definition);
  }

  storeFacts(facts: Facts): void {
    writeStored(join(this.directory, 'facts.json'), facts);
  }
}
