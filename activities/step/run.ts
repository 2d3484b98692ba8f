import type { RunEventBody } from '../../core/events.ts';
import type { Options } from '../../core/options.ts';
import type { Spending } from '../../core/outcomes.ts';
import { PlanFile } from '../../plan/index.ts';
import { type Checkout, openWorkspace } from '../../store/checkout.ts';
import type { RunDefinition } from '../../store/definition.ts';
import type { RunFiles } from '../../store/files.ts';
import { runDirectory } from '../../store/home.ts';
import type { Journal } from '../../store/journal.ts';
import { Ledger } from '../../store/ledger.ts';
import type { Workspace } from '../../system/workspace.ts';

/** A run as a worker holds it: its definition, its workspace, its plan and its journal. */
export class Run {
  readonly directory: string;
  readonly plan: PlanFile | null;
  readonly ledger: Ledger;
  definition: RunDefinition;
  workspace: Workspace;
  /** Its workflow was ended from outside, so nobody waits for its activities. */
  isAbandoned = false;

  constructor(
    readonly home: string,
    definition: RunDefinition,
    readonly journal: Journal,
  ) {
    this.directory = runDirectory(home, definition.key);
    this.plan = definition.files.plan ? new PlanFile(definition.files.plan) : null;
    this.ledger = new Ledger(definition.files.ledger, definition.files.costs);
    this.definition = definition;
    this.workspace = this.open(definition, this.directory);
  }

  /** Takes up changed options, which can change how the workspace is confined. */
  redefine(definition: RunDefinition): void {
    this.definition = definition;
    this.workspace = this.open(definition, this.directory);
  }

  /** Opens a checkout under this run's options. `folder` is for the workspace's own git index. */
  open(checkout: Checkout, folder: string): Workspace {
    return openWorkspace(this.home, checkout, this.options, { folder, warn: (text) => this.warn(text) });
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

  emit(key: string, iteration: number, body: RunEventBody): void {
    const { child } = this.definition;
    this.journal.add(child ? `${this.definition.key.split('/')[1]}/${key}` : key, iteration, body, child?.component);
  }

  /** Called before a process starts and while it runs. The failed activity stores nothing, so `resume` repeats it. */
  throwIfAbandoned(): void {
    if (this.isAbandoned) throw new Error('The workflow of the run has been ended from outside.');
  }

  warn(text: string): void {
    this.journal.warn({ text }, this.definition.child?.component);
  }
}
