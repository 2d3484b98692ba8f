import * as z from 'zod';
import { distinct } from '../../core/lists.ts';
import { newTask, type Task } from '../../core/task.ts';
import { commandsOf } from '../../project/commands.ts';
import { setupOf } from '../../project/install.ts';
import { type CheckResult, checkResultSchema } from '../../store/attempt.ts';
import { agentsWork, type Touched } from '../../store/touched.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { onCommittableTree, snapshotForChecks } from './aside.ts';
import { runCheck } from './check.ts';
import { explainRed } from './explain.ts';
import { describeFailedSetup, setUpWorktree } from './setup.ts';

export const startingChecksSchema = z.object({
  /** The gates that are red. */
  red: z.array(checkResultSchema),
  suite: checkResultSchema.nullable(),
  interrupted: z.boolean(),
});
export type StartingChecks = z.infer<typeof startingChecksSchema>;

/** Runs the gates and the suite before any agent has worked, to learn what was broken already. */
export async function checkStartingTree(step: Step, workspace: Workspace, touched: Touched): Promise<StartingChecks> {
  const { run } = step;
  const { gates, suite } = commandsOf(run.definition);
  const isNew = workspace.repo.info.kind === 'worktree';
  const commands = distinct([...gates, suite]);
  if ((isNew && setupOf(run.definition)) || commands.length > 0)
    step.emit('section', { type: 'section', text: 'Checking the starting tree' });
  const made = isNew ? await setUpWorktree(step, workspace, 'setup') : null;
  if (made && !made.interrupted) throw new Error(`The ${describeFailedSetup(made)}`);
  if (commands.length === 0) return { red: [], suite: null, interrupted: made?.interrupted ?? false };
  const start = await snapshotForChecks(step, workspace);
  const { result: results } = await onCommittableTree(
    step,
    workspace,
    'baseline',
    { ...start, aside: agentsWork(touched, start.changes), mayChange: null },
    async () => {
      const results: CheckResult[] = [];
      for (const command of commands)
        results.push(await runCheck(step, workspace, 'baseline', command, { mayBeEmpty: gates.includes(command) }));
      return results;
    },
  );
  return {
    red: results.filter(({ command, green }) => !green && gates.includes(command)),
    suite: results.find(({ command }) => command === suite) ?? null,
    interrupted: results.some(({ interrupted }) => interrupted),
  };
}

export function gatesTask(red: readonly CheckResult[]): Task {
  const description = `These were red before the run began, and no task can be verified until they pass. Fix what they report, and nothing else.\n\n${red.slice(0, 5).map(explainRed).join('\n\n')}`;
  return newTask({
    id: 'GATES-1',
    key: 'red gates',
    origin: 'gates',
    title: 'Make the gates pass, which were already red',
    description,
  });
}
