import { distinct } from '../../core/lists.ts';
import { newTask, type Task } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { commandsOf } from '../../project/commands.ts';
import { agentsWork } from '../guards/call.ts';
import type { Stage } from '../step/step.ts';
import { onCommittableTree } from './aside.ts';
import { type CheckResult, runCheck } from './check.ts';
import { explainRed } from './explain.ts';

export interface StartingChecks {
  /** The gates that are red. */
  red: CheckResult[];
  suite: CheckResult | null;
  interrupted: boolean;
}

/** Runs the gates and the suite before any agent has worked, to learn what was broken already. */
export async function checkStartingTree(stage: Stage): Promise<StartingChecks> {
  const { run } = stage;
  const { gates, suite } = commandsOf(run.definition);
  const setup = run.repo.info.kind === 'worktree' ? run.options.setup : undefined;
  const commands = distinct([...gates, suite]);
  if (setup || commands.length > 0) stage.emit('section', { type: 'section', text: 'Checking the starting tree' });
  const made = setup ? await runCheck(stage, 'setup', setup, { mayBeEmpty: true }) : null;
  if (made && !made.green && !made.interrupted)
    throw new Error(`The setup command failed (${made.summary}): ${oneLine(made.output.slice(-400), 400)}`);
  if (commands.length === 0) return { red: [], suite: null, interrupted: made?.interrupted ?? false };
  const setting = await stage.once('start', async () => {
    const head = (await run.repo.head()).sha;
    run.tree.follow(head);
    const tree = await run.tree.snapshot();
    return { head, tree, aside: agentsWork(stage, await run.tree.changes(head, tree)) };
  });
  const { result: results } = await onCommittableTree(stage, 'baseline', { ...setting, absorbs: null }, async () => {
    const results: CheckResult[] = [];
    for (const command of commands)
      results.push(await runCheck(stage, 'baseline', command, { mayBeEmpty: gates.includes(command) }));
    return results;
  });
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
