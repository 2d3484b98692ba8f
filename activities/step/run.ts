import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Options, ParsedOptions } from '../../core/options/options.ts';
import type { RunEventBody, Warning, WarningKind } from '../../core/status/events.ts';
import type { Spending } from '../../core/status/outcomes.ts';
import { PlanFile } from '../../plan/index.ts';
import { overwriterFor } from '../../store/copies.ts';
import { changeDefinition, type RunDefinition, withGiven } from '../../store/definition.ts';
import type { RunFiles } from '../../store/files.ts';
import { Findings } from '../../store/findings.ts';
import { runDirectory } from '../../store/home.ts';
import type { Journal } from '../../store/journal.ts';
import { Ledger } from '../../store/ledger.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import { isUnder } from '../../system/disk/paths.ts';
import { trackedAmong } from '../../system/git/added-secrets.ts';
import { readEnvFiles } from '../../system/git/env-files.ts';
import { orNull } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import type { Overwriter } from '../../system/overwriter.ts';
import type { Secrets } from '../../system/secrets/known.ts';
import { withSecrets } from '../../system/secrets/scope.ts';
import { secretsOfEnvFile, secretsOfEnvironment } from '../../system/secrets/variables.ts';

/** A run as a worker holds it: its definition, its plan and its journal. */
export class Run {
  readonly directory: string;
  plan: PlanFile | null;
  readonly ledger: Ledger;
  definition: RunDefinition;
  /** The person's. */
  readonly repo: Repo;
  readonly overwriter: Overwriter;
  readonly findings: Findings;
  /** Set where this stands for one of the attempts of `--candidates`, which has checkouts of its own. */
  readonly candidate: number | null = null;
  /** This worker has started the devcontainer, if there is to be one. */
  hasContainer = false;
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
    this.repo = new Repo(definition.repo);
    this.overwriter = overwriterFor(home, definition, (text) => this.warn(text, 'saved-copy'));
    this.findings = new Findings(this.directory);
  }

  /** The run as one of its candidates sees it, or with null as the loop does. All else is shared, and stays current. */
  asCandidate(candidate: number | null): Run {
    return Object.create(this, { candidate: { value: candidate } });
  }

  /** For the files that an attempt has left and that no commit holds. */
  get ownFolder(): string {
    return this.candidate ? join(this.directory, 'candidates', String(this.candidate)) : this.directory;
  }

  /** Takes up changed options. */
  redefine(definition: RunDefinition): void {
    this.definition = definition;
    this.hasContainer = false;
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

  /** Reads the worker's environment, and the .env files in the person's folder and in a checkout. Says whether a value was new. */
  async learnSecrets(checkout?: Repo): Promise<boolean> {
    const { repo } = this;
    const { start } = this.definition;
    const repos = checkout ? [repo, checkout] : [repo];
    const own = new Set(pathsOutsideWork(this.definition));
    // A folder may be gone, which is for the phases to report.
    const files = await Promise.all(repos.map((one) => orNull(readEnvFiles(one, (path) => isUnder(own, path)))));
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

  /** Goes on with the plan in another place. */
  movePlan(plan: string): void {
    this.amend(({ files }) => ({ files: { ...files, plan } }));
    this.plan = new PlanFile(plan);
  }

  /** Makes one change to the stored definition and to this copy. What `ralph resume` has changed waits for `redefine`. */
  amend(change: (definition: RunDefinition) => Partial<RunDefinition>): void {
    changeDefinition(this.home, this.definition.key, change);
    Object.assign(this.definition, change(this.definition));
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
    this.journal.add(
      child ? `${this.definition.key.split('/')[1]}/${key}` : key,
      iteration,
      { ...body, candidate: this.candidate ?? undefined },
      child?.component,
    );
  }

  /** Called before a process starts and while it runs. The failed activity stores nothing, so `resume` repeats it. */
  throwIfAbandoned(): void {
    if (this.isAbandoned) throw new Error('The workflow of the run has been ended from outside.');
  }

  /** Says why a file is in no commit. The warning goes once a commit has it. */
  warnLeftOut(path: string, why: string): void {
    this.warnOf({ text: `${path} is not committed: ${why}.`, leftOut: path });
  }

  warn(text: string, kind?: WarningKind): void {
    this.warnOf({ text, kind });
  }

  private warnOf(warning: Warning): void {
    const text = this.candidate ? `candidate ${this.candidate}: ${warning.text}` : warning.text;
    this.journal.warn({ ...warning, text }, this.definition.child?.component);
  }
}
