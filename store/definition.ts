import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { GraphNode } from '../core/graph.ts';
import type { Options, ParsedOptions } from '../core/options.ts';
import type { Task } from '../core/task.ts';
import { isDirectory, listDirectory } from '../system/disk/files.ts';
import { readStored, writeStored } from '../system/disk/json.ts';
import type { Head, RepoInfo } from '../system/git/repo.ts';
import type { RunFiles } from './files.ts';
import { runDirectory } from './home.ts';

export interface Component extends GraphNode {
  tasks: Task[];
  /** The component's own plan, instead of `tasks`. */
  plan: string | null;
  validation: string | null;
  interface: string;
  files: string[];
  /** Under `run --parallel`, the key of the plan's task that this component is. */
  taskKey: string | null;
}

export interface Build {
  components: Component[];
  validation: string | null;
  file: string | null;
}

export interface Job {
  /** What the plan is to be written from, when the run starts by having one written. */
  request: string | null;
  /** `ralph plan`: the run ends when the plan is written. */
  planOnly: boolean;
  /** Tasks that are in no plan file. */
  tasks: Task[];
  /** Commands that join the final checks. */
  checks: string[];
  /** The checks of the rest of a build. They are guarded here too, and one that is shared proves nothing about this part. */
  otherChecks: string[];
  /** What every prompt says about the rest of a composed build. */
  context: string;
  build: Build | null;
}

/** What a run is. The commands that it runs come from here and from the repository, never from the workflow. */
export interface RunDefinition {
  key: string;
  name: string;
  workflowId: string;
  createdAt: number;
  /** The task queue of the worker that has the workspace. */
  queue: string;
  /** Whether that worker was started for this run, and is not a long-lived one. */
  ownWorker: boolean;
  /** The address of the external cluster, if it is on one. */
  cluster: string | null;
  /** The folder that the user named. `workdir` differs from it in a worktree. */
  origin: string;
  originRepo: RepoInfo;
  workdir: string;
  repo: RepoInfo;
  /** HEAD in `workdir` when the run began. */
  start: Head;
  /** The branch that the user was on, into which pull requests go. */
  baseBranch: string | null;
  /** Flags and environment, without `ralph.yml`, which is read again on `resume`. */
  given: ParsedOptions;
  options: Options;
  job: Job;
  files: RunFiles;
  /** Absolute paths that the run neither snapshots nor commits. */
  foreign: string[];
  /** Set on a child loop of a build. */
  child: { build: string; component: string; judges: boolean; suiteGreen: boolean } | null;
}

export const NO_JOB: Job = {
  request: null,
  planOnly: false,
  tasks: [],
  checks: [],
  otherChecks: [],
  context: '',
  build: null,
};

export function findDefinition(home: string, key: string): RunDefinition | null {
  return readStored<RunDefinition>(join(runDirectory(home, key), 'run.json'));
}

export function readDefinition(home: string, key: string): RunDefinition {
  const definition = findDefinition(home, key);
  if (definition) return definition;
  throw new UsageError(`There is no run "${key}" in ${home}.`);
}

export function writeDefinition(home: string, definition: RunDefinition): void {
  writeStored(join(runDirectory(home, definition.key), 'run.json'), definition);
}

/** The prefix of the refs that keep a run's attempts. */
/** False once a person has moved or removed the folder or worktree that the run works in. */
export function workspaceExists({ workdir, repo }: RunDefinition): boolean {
  return isDirectory(workdir) && isDirectory(repo.gitDir);
}

export function refsOf(definition: Pick<RunDefinition, 'key'>): string {
  return `refs/ralph/${definition.key}`;
}

/** The branch of a run's worktree, or of one part of the run, such as a component. */
export function branchOf(definition: Pick<RunDefinition, 'key'>, part?: string): string {
  return `ralph/${definition.key}${part ? `--${part}` : ''}`;
}

export function loopsOf(home: string, key: string): RunDefinition[] {
  return listDirectory(join(runDirectory(home, key), 'loops')).flatMap(
    (id) => findDefinition(home, `${key}/${id}`) ?? [],
  );
}
