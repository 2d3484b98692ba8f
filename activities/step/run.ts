import { join } from 'node:path';
import * as z from 'zod';
import type { RunEventBody } from '../../core/events.ts';
import { distinct } from '../../core/lists.ts';
import type { Options } from '../../core/options.ts';
import type { Spending } from '../../core/outcomes.ts';
import { PlanFile } from '../../plan/index.ts';
import { type Checkout, openWorkspace } from '../../store/checkout.ts';
import type { RunDefinition } from '../../store/definition.ts';
import type { RunFiles } from '../../store/files.ts';
import { runDirectory } from '../../store/home.ts';
import type { Journal } from '../../store/journal.ts';
import { Ledger } from '../../store/ledger.ts';
import { readWithBackup, writeWithBackup } from '../../system/disk/json.ts';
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
    this.workspace = this.openOwn();
  }

  /** Takes up changed options, which can change how the workspace is confined. */
  redefine(definition: RunDefinition): void {
    this.definition = definition;
    this.workspace = this.openOwn();
  }

  /** Opens a checkout under this run's options. `folder` is for the workspace's own git index. */
  open(checkout: Checkout, folder: string): Workspace {
    return openWorkspace(this.home, this.definition, checkout, {
      folder,
      warn: (warning) => this.journal.warn(warning, this.definition.child?.component),
    });
  }

  /** Keeps these paths, which are relative to the root, out of the work for the rest of the run. */
  leaveAlone(paths: readonly string[]): void {
    writeWithBackup(this.leftAloneFile, { paths: distinct([...this.leftAlone(), ...paths]) });
    this.workspace.tree.leaveAlone(paths);
  }

  private get leftAloneFile(): string {
    return join(this.directory, 'left-alone.json');
  }

  private leftAlone(): string[] {
    return readWithBackup(this.leftAloneFile, z.object({ paths: z.array(z.string()) }))?.paths ?? [];
  }

  private openOwn(): Workspace {
    const workspace = this.open(this.definition, this.directory);
    workspace.tree.leaveAlone(this.leftAlone());
    return workspace;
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
