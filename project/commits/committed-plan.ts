import { join } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import type { Plan } from '../../core/tasks/plan.ts';
import { PlanFile } from '../../plan/index.ts';
import type { RunDefinition } from '../../store/definition.ts';
import { pathInRepo } from '../../store/paths.ts';
import { Repo } from '../../system/git/repo.ts';

// The plan as a commit has it. The person's copy may differ, and is the one that a run works by.

/** Runs `use` on a copy of the committed plan. `stored` gives the commit's tree with that copy. Null if it has no plan. */
async function withCopy<T>(
  definition: RunDefinition,
  commit: string,
  use: (plan: PlanFile, stored: () => Promise<string>) => T | Promise<T>,
  original?: PlanFile | null,
): Promise<T | null> {
  const repo = new Repo(definition.repo);
  const path = definition.files.plan && pathInRepo(definition, definition.files.plan);
  if (!path || (await repo.tracked(commit, [path])).length === 0) return null;
  return repo.withFilesOf(commit, path, async (root, stored) => {
    try {
      return await use(original?.copyAt(join(root, path)) ?? new PlanFile(join(root, path)), stored);
    } catch (error) {
      if (error instanceof UsageError) return null;
      throw error;
    }
  });
}

/** The keys of the tasks that are done in it. */
export async function ticksIn(definition: RunDefinition, commit: string): Promise<string[]> {
  const tasks = await withCopy(definition, commit, (plan) => plan.read().tasks);
  return (tasks ?? []).filter(({ status }) => status === 'done').map(({ key }) => key);
}

interface TickOptions {
  done?: boolean;
  mayTick?(plan: Plan): boolean;
  /** The person's plan, which most often has the same text, and is parsed already. */
  original?: PlanFile | null;
}

/** The commit's tree with these tasks ticked, or unticked. Null if that changes nothing, or if `mayTick` says no. */
export function treeWithTicks(
  definition: RunDefinition,
  commit: string,
  keys: readonly string[],
  { done = true, mayTick = () => true, original }: TickOptions = {},
): Promise<string | null> {
  return withCopy(
    definition,
    commit,
    (plan, stored) => {
      const before = plan.read();
      if (!mayTick(before)) return null;
      plan.setDone(keys, done);
      return plan.readText() === before.text ? null : stored();
    },
    original,
  );
}
