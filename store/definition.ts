import { join } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { mergeOptions, type ParsedOptions, withDefaults } from '../core/options/options.ts';
import { USUAL_CONVENTION } from '../core/tasks/commit-message.ts';
import { digest } from '../system/disk/digest.ts';
import { listDirectory } from '../system/disk/files.ts';
import { RUN_FORMAT, readWithBackup, writeWithBackup } from '../system/disk/json.ts';
import { branchName, headSchema, repoInfoSchema } from '../system/git/repo.ts';
import { processIdSchema } from '../system/process/identity.ts';
import { withLockSync } from '../system/process/lock.ts';
import { runFilesSchema } from './files.ts';
import { runDirectory } from './home.ts';
import { currentDefinition } from './migration/convert.ts';
import { conventionSchema, graphNodeSchema, optionsSchema, parsedOptionsSchema, taskSchema } from './schemas.ts';

export const componentSchema = graphNodeSchema.extend({
  tasks: z.array(taskSchema),
  /** The component's own plan, instead of `tasks`. */
  plan: z.string().nullable(),
  validation: z.string().nullable(),
  interface: z.string(),
  files: z.array(z.string()),
  /** Under `run --parallel`, the key of the plan's task that this component is. */
  taskKey: z.string().nullable(),
});
export type Component = z.infer<typeof componentSchema>;

export const buildSchema = z.object({
  components: z.array(componentSchema),
  validation: z.string().nullable(),
  file: z.string().nullable(),
});
export type Build = z.infer<typeof buildSchema>;

export const jobSchema = z.object({
  /** What the plan is to be written from, when the run starts by having one written. */
  request: z.string().nullable(),
  /** `ralph plan` and `ralph review`: the run writes one file, commits nothing, and ends. */
  planOnly: z.boolean(),
  /** Tasks that are in no plan file. */
  tasks: z.array(taskSchema),
  /** Commands that join the final checks. */
  checks: z.array(z.string()),
  /**
   * The checks of the rest of a build. They are guarded here too, and one that is shared proves nothing about this
   * part.
   */
  otherChecks: z.array(z.string()),
  /** Text for every prompt, about the rest of a composed build. */
  context: z.string(),
  /** What a person wants of the work as a whole, for a loop that does not have the plan which says it. */
  intent: z.object({ request: z.string(), preamble: z.string() }).nullable().default(null),
  /** `ralph review`: the commit since which the branch is reviewed, and the name that the person knows it by. */
  reviewSince: z.object({ sha: z.string(), name: z.string() }).nullable().default(null),
  /** With `--only`, the keys of the tasks to work on. */
  only: z.array(z.string()).nullable().default(null),
  /** The tracker that the tasks come from, in place of a plan. */
  tracker: z
    .union([z.object({ kind: z.literal('github'), label: z.string() }), z.object({ kind: z.literal('beads') })])
    .nullable()
    .default(null),
  build: buildSchema.nullable(),
  /** The build that the run was, once it has landed and goes on as a loop. */
  finishedBuild: buildSchema.nullable().default(null),
  /** What a hand-written plan says of the work as a whole. */
  goal: z.string().default(''),
});
export type Job = z.infer<typeof jobSchema>;

/** What the run has found out about the repository, and goes by. */
export const learnedSchema = z.object({
  /** The project's own checks that were green at the start. They are the gates, unless the user has given any. */
  gates: z.array(z.string()).default([]),
  /** Test commands of projects in subfolders that were red at the start. */
  testsLeftOut: z.array(z.string()).default([]),
  /** The id of the results of the test command at the start, if it names its tests. */
  startTests: z.string().nullable().default(null),
  /** The commands that were green at the start, and whether the test command was red. */
  greenAtStart: z.array(z.string()).default([]),
  isRedAtStart: z.boolean().default(false),
  convention: conventionSchema.default(USUAL_CONVENTION),
  /** The position of the wording of a commit message that the hooks last accepted. */
  wording: z.number().default(0),
  /** The plan was as the project's formatter wants it, and is to stay so. */
  formatsPlan: z.boolean().default(false),
});

/**
 * The definition of a run. The commands that it runs come from here and from the repository, never from the workflow.
 */
export const runDefinitionSchema = z.object({
  key: z.string(),
  name: z.string(),
  workflowId: z.string(),
  createdAt: z.number(),
  /** The task queue of the worker that has the workspace. */
  queue: z.string(),
  /** Whether that worker was started for this run, and is not a long-lived one. */
  ownWorker: z.boolean(),
  /** Its workflow's payloads are encrypted, and signals count only if the owner of RALPH_HOME sent them. */
  isPrivate: z.boolean(),
  /** It was started at a terminal, where a person can answer a question. */
  canAsk: z.boolean().default(false),
  /** The command that follows it at such a terminal. The planner asks only while that lives. */
  asker: processIdSchema.nullable().default(null),
  /** The address of the external cluster, if it is on one. */
  cluster: z.string().nullable(),
  /** The person's folder, and its repository. */
  workdir: z.string(),
  repo: repoInfoSchema,
  /** The ref that the work lands on, and the commit that the run began with. The ref is null for a detached HEAD. */
  start: headSchema,
  /** The branch that the user was on, into which pull requests go. */
  baseBranch: z.string().nullable(),
  /** The branch that the work lands on did not exist before the run. */
  madeBranch: z.boolean().default(false),
  /** The run that `--after` names. Until it has begun, this one owns no branch and writes nothing in the folder. */
  after: z.object({ key: z.string(), name: z.string(), hasBegun: z.boolean() }).nullable().default(null),
  /** Flags and environment, without `ralph.yml`, which is read again on `resume`. */
  given: parsedOptionsSchema,
  options: optionsSchema,
  job: jobSchema,
  files: runFilesSchema,
  learned: learnedSchema.prefault({}),
  /** More paths from the root that are no part of any task's work. */
  excludedPaths: z.array(z.string()),
  /** Set on a child loop of a build. */
  child: z
    .object({ build: z.string(), component: z.string(), judges: z.boolean(), suiteGreen: z.boolean() })
    .nullable(),
});
export type RunDefinition = z.infer<typeof runDefinitionSchema>;

export const NO_JOB: Job = {
  request: null,
  planOnly: false,
  tasks: [],
  checks: [],
  otherChecks: [],
  context: '',
  intent: null,
  reviewSince: null,
  only: null,
  tracker: null,
  build: null,
  finishedBuild: null,
  goal: '',
};

const fileOf = (home: string, key: string): string => join(runDirectory(home, key), 'run.json');

export function findDefinition(home: string, key: string): RunDefinition | null {
  return readWithBackup(
    fileOf(home, key),
    z.preprocess((stored) => currentDefinition(home, stored), runDefinitionSchema),
  );
}

export function readDefinition(home: string, key: string): RunDefinition {
  const definition = findDefinition(home, key);
  if (definition) return definition;
  throw new UsageError(`There is no run "${key}" in ${home}.`);
}

/** Stores a definition that has just been made. One that was read goes through `changeDefinition`. */
export function createDefinition(home: string, definition: RunDefinition): void {
  const file = fileOf(home, definition.key);
  withLockSync(`${file}.lock`, () => writeWithBackup(file, definition, RUN_FORMAT));
}

/**
 * Changes a stored definition, and gives the result. The worker and the person's commands both do this, so `change` gets
 * what is stored at this moment, under a lock, and must build on that and not on a copy of its own.
 */
export function changeDefinition(
  home: string,
  key: string,
  change: (stored: RunDefinition) => Partial<RunDefinition>,
): RunDefinition {
  return withLockSync(`${fileOf(home, key)}.lock`, () => {
    const stored = readDefinition(home, key);
    const changed = { ...stored, ...change(stored) };
    writeWithBackup(fileOf(home, key), changed, RUN_FORMAT);
    return changed;
  });
}

/** The change that sets options as if they had been flags. */
export function withGiven(stored: RunDefinition, more: ParsedOptions): Pick<RunDefinition, 'given' | 'options'> {
  return { given: mergeOptions(stored.given, more), options: withDefaults(mergeOptions(stored.options, more)) };
}

/** The prefix of the refs that keep a run's attempts. */
export function refsOf(definition: Pick<RunDefinition, 'key'>): string {
  return `refs/ralph/${definition.key}`;
}

/** The ref that keeps the unfinished work on a task. */
export function parkedRef(definition: Pick<RunDefinition, 'key'>, task: string): string {
  return `${refsOf(definition)}/parked-${digest(task).slice(0, 6)}`;
}

/** The branch of a run under `--worktree`, or of one part of the run, such as a component. */
export function branchOf(definition: Pick<RunDefinition, 'key'>, part?: string): string {
  return `ralph/${definition.key}${part ? `--${part}` : ''}`;
}

/** The child loops of a build. */
export function loopsOf(home: string, key: string): RunDefinition[] {
  return listDirectory(join(runDirectory(home, key), 'loops')).flatMap(
    (id) => findDefinition(home, `${key}/${id}`) ?? [],
  );
}

/** What a tracker keeps in the repository. It is no part of any task's work, and is committed with the last records. */
export function trackerFiles({ job, repo, workdir }: Pick<RunDefinition, 'job' | 'repo' | 'workdir'>): string[] {
  return job.tracker?.kind === 'beads' ? [...new Set([workdir, repo.root])].map((one) => join(one, '.beads')) : [];
}

/** The branch that a run's work lands on. Null on a detached HEAD, and in a folder without git. */
export function landingBranch({ repo, start }: Pick<RunDefinition, 'repo' | 'start'>): string | null {
  return repo.kind === 'shadow' ? null : branchName(start.ref);
}

/** The same if it is not the one that the person was on. */
export function separateBranch(definition: RunDefinition): string | null {
  const branch = landingBranch(definition);
  return branch === definition.baseBranch ? null : branch;
}

export function isQueued({ after, child }: RunDefinition): boolean {
  return after !== null && !after.hasBegun && !child;
}

/** The components of a run that is or was a build. */
export function componentsOf({ job }: Pick<RunDefinition, 'job'>): Component[] {
  return (job.build ?? job.finishedBuild)?.components ?? [];
}

/** The branch that keeps a run's finished work while it cannot land. */
export function keptBranchOf(definition: RunDefinition): string {
  return branchOf(definition, branchName(definition.start.ref) === branchOf(definition) ? 'not-landed' : undefined);
}
