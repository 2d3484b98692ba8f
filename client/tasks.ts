import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { type Task, type TaskSummary, toTaskSummary } from '../core/task.ts';
import { type Plan, PlanFile } from '../plan/index.ts';
import { resolveOptions } from '../project/config.ts';
import { requirePlan, resolveGivenPaths } from '../project/locate.ts';
import { isDirectory } from '../system/disk/files.ts';
import { realPath } from '../system/disk/paths.ts';

export interface PlanReading {
  plan: string;
  tasks: (TaskSummary & Pick<Task, 'dependsOn' | 'files' | 'phase'>)[];
  leftOut: Plan['leftOut'];
  warnings: string[];
}

/** The plan as the engine reads it. */
export function tasks(options: { workdir?: string; plan?: string } = {}): PlanReading {
  const directory = realPath(resolve(options.workdir ?? '.'));
  if (!isDirectory(directory)) throw new UsageError(`There is no folder at ${directory}. Correct --workdir.`);
  const file = new PlanFile(
    requirePlan(directory, resolveGivenPaths(options).plan ?? resolveOptions(directory, {}).plan),
  );
  const { tasks: read, leftOut, warnings } = file.read();
  const rows = read.map((task) => ({
    ...toTaskSummary(task),
    dependsOn: task.dependsOn,
    files: task.files,
    phase: task.phase,
  }));
  return { plan: file.path, tasks: rows, leftOut, warnings };
}
