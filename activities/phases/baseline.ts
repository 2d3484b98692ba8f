import type { Backlog } from '../../core/outcomes.ts';
import { isOpen } from '../../core/task.ts';
import { commandsOf, nothingCanCheck } from '../../project/commands.ts';
import { commitmentsIn, readMemories } from '../../project/prompts/memory.ts';
import { currentTasks } from '../../store/tasks.ts';
import { checkStartingTree, gatesTask } from '../checks/starting-tree.ts';
import { addFindingTasks, addTask, backlog } from './backlog.ts';
import type { PhaseContext } from './context.ts';

/** Puts a task at the front for gates that are red already, or to build a check where there is none. */
export async function baseline(context: PhaseContext): Promise<Backlog & { interrupted: boolean }> {
  const { run, workspace, step, facts } = context;
  const { child, job } = run.definition;
  // A build checks the starting tree once, for all its loops.
  if (child) facts.suite.green = child.suiteGreen && child.component !== 'integration';
  if (child) return { ...backlog(context), interrupted: false };
  facts.commitments = commitmentsIn(readMemories(run));
  addFindingTasks(context);
  const tasks = currentTasks(context);
  if (!tasks.some(isOpen)) return { ...backlog(context), interrupted: false };
  const { red, suite, interrupted } = await checkStartingTree(step, workspace, facts.touched);
  if (interrupted) return { ...backlog(context), interrupted };
  if (suite)
    facts.suite = { green: suite.green && !suite.empty, passed: suite.green ? suite.passed : null, empty: false };
  if (suite && !suite.green) facts.redAtRest = job.tasks.map(({ key }) => key);
  const promiseAlone = job.tasks.length > 0 && !run.options.testCmd;
  if (promiseAlone && suite?.empty) facts.suite.empty = true;
  if (red.length > 0) addTask(context, gatesTask(red));
  const commands = commandsOf(run.definition, facts);
  if (
    job.tasks.length === 0 &&
    nothingCanCheck(tasks, suite?.empty && !run.options.testCmd ? { ...commands, suite: null } : commands)
  ) {
    const description =
      'Nothing in this project can check the work. Set up its usual test runner with one real test that passes, so that the usual command runs it: `npm test`, `make test`, pytest, `go test`, `cargo test`, Maven, Gradle, or `sh check.sh`.';
    addTask(context, { origin: 'check', key: 'build a check', title: 'Build a check for this project', description });
  }
  return { ...backlog(context), interrupted: false };
}
