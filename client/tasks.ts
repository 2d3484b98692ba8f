import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options/options.ts';
import { type Task, type TaskSummary, toTaskSummary } from '../core/tasks/task.ts';
import { type ExplainedLine, explain } from '../plan/explain.ts';
import { type Plan, refuseDoubts } from '../plan/index.ts';
import { openTracker, readTrackerNow, trackerChoiceOf } from '../plan/trackers/index.ts';
import { resolveOptions } from '../project/settings/config.ts';
import { requirePlan, resolveGivenPaths } from '../project/settings/locate.ts';
import { isDirectory } from '../system/disk/files.ts';
import { realPath } from '../system/disk/paths.ts';
import { findRepo, Repo } from '../system/git/repo.ts';

export interface PlanReading {
  /** The plan's path, or the name of a tracker's work. */
  plan: string;
  /** The name of the format that it was read in. */
  format: string;
  tasks: (TaskSummary & Pick<Task, 'dependsOn' | 'files' | 'phase'>)[];
  leftOut: Plan['leftOut'];
  warnings: string[];
  /** With `explain`: what each line of the plan was taken for. */
  lines?: ExplainedLine[];
}

export type TaskSource = Pick<Options, 'workdir' | 'plan' | 'issues' | 'trustAuthor' | 'beads'> & { explain?: boolean };

/** The plan as the engine reads it. */
export function tasks(options: { workdir?: string; plan?: string; explain?: boolean } = {}): PlanReading {
  const directory = directoryOf(options);
  const file = requirePlan(directory, resolveGivenPaths(options).plan ?? resolveOptions(directory, {}).plan);
  const plan = refuseDoubts(file.read(), file.path);
  const { format, leftOut, warnings } = plan;
  const lines = options.explain ? { lines: explain(plan) } : {};
  return { plan: file.path, format, tasks: plan.tasks.map(rowOf), leftOut, warnings, ...lines };
}

/** The tasks that a run would take, from a tracker or else from the plan. */
export async function readTasks({ explain: explains, ...source }: TaskSource = {}): Promise<PlanReading> {
  const directory = directoryOf(source);
  const given = Object.fromEntries(Object.entries(source).filter(([, value]) => value !== undefined));
  const options = source.plan ? source : resolveOptions(directory, given);
  const choice = trackerChoiceOf(options);
  if (!choice) return tasks({ ...source, explain: explains });
  if (explains) throw new UsageError('--explain is for a plan in a file. Name one with --plan.');
  const tracker = openTracker(choice, directory, options.trustAuthor);
  const repo = await findRepo(directory);
  const { tasks: read, leftOut } = await readTrackerNow(tracker, repo && new Repo(repo));
  const format = choice.kind === 'github' ? 'GitHub Issues' : 'Beads';
  return { plan: tracker.name, format, tasks: read.map(rowOf), leftOut, warnings: [] };
}

function directoryOf({ workdir }: TaskSource): string {
  const directory = realPath(resolve(workdir ?? '.'));
  if (!isDirectory(directory)) throw new UsageError(`There is no folder at ${directory}. Correct --workdir.`);
  return directory;
}

function rowOf(task: Task): PlanReading['tasks'][number] {
  return Object.assign(toTaskSummary(task), { dependsOn: task.dependsOn, files: task.files, phase: task.phase });
}
