import { unlessRefused } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { initialState, type LoopState } from '../../core/policy/state.ts';
import type { RunStatus } from '../../core/status/status.ts';
import { newTask, type Task } from '../../core/tasks/task.ts';
import { PlanFile } from '../../plan/index.ts';
import { type Component, changeDefinition, type RunDefinition } from '../../store/definition.ts';
import { type Snapshot, writeSnapshot } from '../../store/snapshot.ts';
import { stateOf } from '../../store/task-state.ts';

// A build that has landed has no more components to run side by side. Whatever else is asked of it is a loop's work, so
// it becomes one, with a task for each component.

/** Stores the changed snapshot, and then the definition, which it gives. It can be repeated. */
export function turnIntoLoop(
  home: string,
  definition: RunDefinition,
  snapshot: Snapshot,
  { iterations, costUsd, verified }: Pick<RunStatus, 'iterations' | 'costUsd' | 'verified'>,
): RunDefinition {
  const { build } = definition.job;
  if (!build) return definition;
  const { serial = 0, elapsedMs = 0 } = snapshot.workflow ?? {};
  const spent = { iterations, costUsd, sharedCostUsd: costUsd, elapsedMs };
  snapshot.workflow = { ...initialState([]), ...spent, serial: serial + 1, checked: verified } satisfies LoopState;
  const isDone = (name: string): boolean => Boolean(stateOf(snapshot.tasks, name).done);
  if (build.file) snapshot.added = build.components.map((one) => taskOf(one, isDone(one.name)));
  writeSnapshot(home, definition, snapshot);
  return changeDefinition(home, definition.key, ({ job }) => ({
    job: { ...job, build: null, finishedBuild: build, checks: distinct([...job.checks, build.validation]) },
  }));
}

function taskOf({ name, tasks, plan, validation, interface: own, files, dependsOn }: Component, isDone: boolean): Task {
  const parts = plan ? (unlessRefused(() => new PlanFile(plan).read().tasks) ?? []) : tasks;
  const checks = distinct([validation, ...parts.map((task) => task.validation)]);
  const texts = plan
    ? parts.map(({ title, description }) => `${title}\n${description}`)
    : parts.map(({ description }) => description);
  return newTask({
    id: name,
    title: tasks[0]?.title ?? `The plan of ${name}`,
    status: isDone ? 'done' : 'pending',
    description: distinct([...texts, own && `Others rely on its interface:\n\n${own}`]).join('\n\n'),
    validation: checks.length > 1 ? checks.map((check) => `(${check}\n)`).join(' && ') : (checks[0] ?? null),
    files,
    dependsOn,
  });
}
