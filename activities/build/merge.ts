import { z } from 'zod';
import { distinct } from '../../core/lists.ts';
import type { MergeResult } from '../../core/policy/build.ts';
import { INTEGRATION } from '../../core/policy/build.ts';
import type { Task } from '../../core/tasks/task.ts';
import { newTask } from '../../core/tasks/task.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { PlanFile } from '../../plan/index.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import type { CheckResult } from '../../store/attempt.ts';
import type { Component } from '../../store/definition.ts';
import { branchOf, findDefinition, refsOf } from '../../store/definition.ts';
import { runCheck } from '../checks/check.ts';
import { explainRed } from '../checks/explain.ts';
import { leaseAt } from '../checks/lease.ts';
import { mergedTipOf, noteMerged } from '../ending/branches.ts';
import { resolutionOf } from '../land/conflict.ts';
import { applyDifference, replay, writeCommit } from '../land/replay.ts';
import { choreCommit, currentMessage } from '../records/message.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { baseRef, buildOf, componentOf, heldUp, mergedRef, reportComponent } from './build.ts';
import { writeLoop } from './loops.ts';

// A component's commits are put on top of those that have merged, as a loop's are put on top of a person's.

export function checksOf({ validation, plan }: Component): string[] {
  return distinct([validation, ...(plan ? new PlanFile(plan).read().tasks.map((task) => task.validation) : [])]);
}

const combinedSchema = z.object({
  ours: z.string(),
  theirs: z.string(),
  commit: z.string(),
  /** The paths in which `commit` has conflict markers. */
  conflicts: z.array(z.string()),
});
type Combined = z.infer<typeof combinedSchema>;

/** Merges a component, or with null the person's new commits, and checks the result. */
export async function merge(step: Step, name: string | null): Promise<MergeResult> {
  const { run } = step;
  const combined = await step.once('combined', combinedSchema, () => combine(step, name));
  const { theirs, commit, conflicts } = combined;
  if (name === null) {
    if (conflicts.length > 0) {
      const why = `your new commits and the build both change ${listSome(conflicts)}. Merge the build yourself with \`git merge ${branchOf(run.definition, INTEGRATION)}\`, then resume`;
      return { kind: 'refused', why: heldUp(run, why) };
    }
    // The integration pass checks it.
    const input = `update ${mergedRef(run)} ${commit}\nupdate ${baseRef(run)} ${theirs}\n`;
    await run.repo.git(['update-ref', '--stdin'], { input });
    return { kind: 'merged' };
  }
  // The component has just passed its checks and the gates on this very tree.
  if (commit === theirs) return accept(step, name, combined);
  const own = checksOf(componentOf(run, name));
  if (conflicts.length > 0) return repair(step, name, commit, conflictTask(run, conflicts, name));

  const lease = await leaseAt(step, 'work', 'merged', commit);
  for (const command of distinct([...own, ...commandsOf(run.definition).gates])) {
    const result = await runCheck(step, lease, `merge-${name}`, command, { mayBeEmpty: !own.includes(command) });
    if (result.interrupted) return { kind: 'interrupted' };
    if (!result.green) return repair(step, name, commit, redTask(result, name));
  }
  return accept(step, name, combined);
}

async function combine(step: Step, name: string | null): Promise<Combined> {
  const { run } = step;
  const { repo, definition } = run;
  const side = name ? `refs/heads/${branchOf(definition, name)}` : (definition.start.ref ?? 'HEAD');
  const [ours = '', theirs = '', base = ''] = (await repo.git(['rev-parse', mergedRef(run), side, baseRef(run)])).split(
    '\n',
  );
  if (await repo.contains(theirs, ours)) return { ours, theirs, commit: theirs, conflicts: [] };
  if (name) reportComponent(step, name, 'running', 'merging');
  const fork = name ? await repo.git(['merge-base', ours, theirs]) : base;
  const result = name ? await replay(step, fork, theirs, ours) : await replay(step, fork, ours, theirs);
  if ('tip' in result) return { ours, theirs, commit: result.tip, conflicts: [] };
  if (!name) return { ours, theirs, commit: ours, ...result };

  // A loop works from a commit, so the conflict is committed as it is. `concludeMerge` leaves that out of the history.
  const { commit, conflicts } = await applyDifference(step, { from: fork, to: theirs, name }, ours);
  return {
    ours,
    theirs,
    commit: conflicts.length > 0 ? commit : await mergeCommit(run, name, commit, ours, theirs),
    conflicts,
  };
}

function mergeCommit(run: Run, name: string, tree: string, ours: string, theirs: string): Promise<string> {
  const facts = choreCommit('merge', `merge ${name}`, { Component: name, Run: run.definition.key });
  // No hook sees this message, so it has the wording that they took from the component.
  const worded = findDefinition(run.home, `${run.definition.key}/${name}`) ?? run.definition;
  return writeCommit(run.repo, tree, [ours, theirs], { text: currentMessage({ definition: worded }, facts) });
}

function conflictTask(run: Run, conflicts: readonly string[], name: string): Task {
  const resolution = resolutionOf(run, conflicts);
  const title = oneLine(`Resolve the conflicts of merging ${name} in ${listSome(resolution.files, 4)}`);
  return newTask({ id: 'MERGE-1', title, ...resolution });
}

function redTask(result: CheckResult, name: string): Task {
  return newTask({
    id: 'MERGE-1',
    origin: 'repair',
    title: `Make the merged tree pass again after merging ${name}`,
    description: `Each side was green by itself. Keep what both meant.\n\n${explainRed(result)}`,
    validation: result.command,
  });
}

const repairRef = ({ run, serial }: Step): string => `${refsOf(run.definition)}/+repair-${serial}`;

/** Sets up a loop that mends a commit. It must keep the checks of every component green that has merged already. */
async function repair(step: Step, name: string, commit: string, task: Task): Promise<MergeResult> {
  const { run } = step;
  step.logDecision('repair', `${name}: ${task.title}`);
  const merged = buildOf(run).components.filter((one) => one.name === name || mergedTipOf(run, one.name));
  const context = componentOf(run, name).tasks.map(({ title }) => `The task of "${name}" was: ${title}`);
  const job = { tasks: [task], checks: distinct(merged.flatMap(checksOf)), context: context.join('\n') };
  const loop = { id: `${name}+merge${step.serial}`, component: name, judges: false, plan: null, job };
  return { kind: 'repair', run: await writeLoop(run, { ref: repairRef(step), sha: commit }, loop) };
}

/** After a repair, one merge commit holds the repaired tree, so no commit with conflict markers or red checks lands. */
export async function concludeMerge(step: Step, name: string | null): Promise<void> {
  const combined = step.cached('combined', combinedSchema)?.value;
  if (!combined || !name) throw new Error('The merge that was repaired is gone. Resume, and it is made again.');
  const { ours, theirs } = combined;
  const commit = await step.once('concluded', z.string(), () =>
    mergeCommit(step.run, name, repairRef(step), ours, theirs),
  );
  await accept(step, name, { ...combined, commit });
}

async function accept(step: Step, name: string, { commit, theirs }: Combined): Promise<MergeResult> {
  await step.run.repo.git(['update-ref', mergedRef(step.run), commit]);
  noteMerged(step.run, name, theirs);
  reportComponent(step, name, 'done', 'merged');
  return { kind: 'merged' };
}
