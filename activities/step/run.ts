import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { RunEventBody, WarningKind } from '../../core/events.ts';
import { distinct } from '../../core/lists.ts';
import type { Options, ParsedOptions } from '../../core/options.ts';
import type { Spending } from '../../core/outcomes.ts';
import { PlanFile } from '../../plan/index.ts';
import { type Checkout, openWorkspace, pathsOutsideWork } from '../../store/checkout.ts';
import { changeDefinition, type RunDefinition, withGiven } from '../../store/definition.ts';
import type { RunFiles } from '../../store/files.ts';
import { runDirectory } from '../../store/home.ts';
import type { Journal } from '../../store/journal.ts';
import { Ledger } from '../../store/ledger.ts';
import { readWithBackup, writeWithBackup } from '../../system/disk/json.ts';
import { trackedAmong } from '../../system/git/added-secrets.ts';
import { readEnvFiles } from '../../system/git/env-files.ts';
import { orNull } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import type { Secrets } from '../../system/secrets/known.ts';
import { withSecrets } from '../../system/secrets/scope.ts';
import { secretsOfEnvFile, secretsOfEnvironment } from '../../system/secrets/variables.ts';
import type { Workspace } from '../../system/workspace.ts';

/** A run as a worker holds it: its definition, its workspace, its plan and its journal. */
export class Run {
  readonly directory: string;
  plan: PlanFile | null;
  ledger: Ledger;
  definition: RunDefinition;
  workspace: Workspace;
  /** Its workflow was ended from outside, so nobody waits for its activities. */
  isAbandoned = false;
  private firstLook: Promise<unknown> | undefined;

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

  /** Stores something that the run has found out about the repository. */
  learn(learned: Partial<RunDefinition['learned']>): void {
    if (
      Object.entries(learned).some(([name, value]) => !isDeepStrictEqual(Object(this.definition.learned)[name], value))
    )
      this.amend((stored) => ({ learned: { ...stored.learned, ...learned } }));
  }

  /** Does an activity's work, in which `redact` knows this run's secrets and no other's. */
  async withSecrets<T>(work: () => T | Promise<T>): Promise<T> {
    this.firstLook ??= this.learnSecrets().catch((error: unknown) => {
      this.firstLook = undefined;
      throw error;
    });
    await this.firstLook;
    return withSecrets(this.secrets, work);
  }

  /** Reads the worker's environment, and the .env files here and in the person's own folder. Says whether a value was new. */
  async learnSecrets(): Promise<boolean> {
    const { repo, tree } = this.workspace;
    const { originRepo, start } = this.definition;
    const repos = originRepo.root === repo.info.root ? [repo] : [repo, new Repo(originRepo)];
    // A folder may be gone, which is for the phases to report.
    const files = await Promise.all(repos.map((one) => orNull(readEnvFiles(one, tree.rules.skips))));
    const values = [
      ...secretsOfEnvironment(process.env),
      ...files.flatMap((texts) => texts?.flatMap(secretsOfEnvFile) ?? []),
    ];
    // HEAD could be an agent's own commit, which must not make a value ordinary.
    return this.secrets.learn(values, (asked) => trackedAmong(repo, start.sha, asked));
  }

  /** Sets options as if they had been flags. */
  giveOptions(options: ParsedOptions): void {
    this.amend((stored) => withGiven(stored, options));
  }

  /** Replaces the request that the plan is written from. */
  setRequest(request: string): void {
    this.amend(({ job }) => ({ job: { ...job, request } }));
  }

  /** Goes on with the plan, the records or the logs in other places. */
  useFiles(files: RunFiles): void {
    this.amend(() => ({ files }));
    this.plan = files.plan ? new PlanFile(files.plan) : null;
    this.ledger = new Ledger(files.ledger, files.costs);
    this.journal.logs = files.logs;
    this.workspace.tree.leaveAlone(pathsOutsideWork(this.definition).map((path) => this.workspace.repo.path(path)));
  }

  /** Makes one change to the stored definition and to this copy. What `ralph resume` has changed waits for `redefine`. */
  amend(change: (definition: RunDefinition) => Partial<RunDefinition>): void {
    changeDefinition(this.home, this.definition.key, change);
    Object.assign(this.definition, change(this.definition));
  }

  /** Opens a checkout under this run's options. `folder` is for the workspace's own git index. */
  open(checkout: Checkout, folder: string): Workspace {
    return openWorkspace(this.home, this.definition, checkout, {
      folder,
      secrets: this.secrets,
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

  get secrets(): Secrets {
    return this.journal.secrets;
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

  warn(text: string, kind?: WarningKind): void {
    this.journal.warn({ text, kind }, this.definition.child?.component);
  }
}
