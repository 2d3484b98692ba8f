import type { Backlog } from '../../core/outcomes.ts';
import { isOpen } from '../../core/task.ts';
import { commandsOf, nothingCanCheck } from '../../project/commands.ts';
import { commitmentsIn, readMemories } from '../../project/prompts/memory.ts';
import { addTask, backlog, currentTasks } from '../../store/tasks.ts';
import { checkStartingTree, gatesTask } from '../checks/survey.ts';
import { addFindingTasks } from '../records/reviews.ts';
import type { Stage } from '../step/step.ts';

/** Puts a task at the front for gates that are red already, or to build a check where there is none. */
export async function baseline(stage: Stage): Promise<Backlog & { interrupted: boolean }> {
  const { run, facts } = stage;
  const { child, job } = run.definition;
  // A build has looked at the starting tree once, for all its loops.
  if (child) facts.suite.green = child.suiteGreen && child.component !== 'integration';
  if (child) return { ...backlog(stage), interrupted: false };
  facts.commitments = commitmentsIn(readMemories(run));
  addFindingTasks(stage);
  const tasks = currentTasks(stage);
  if (!tasks.some(isOpen)) return { ...backlog(stage), interrupted: false };
  const { red, suite, interrupted } = await checkStartingTree(stage);
  if (interrupted) return { ...backlog(stage), interrupted };
  if (suite)
    facts.suite = { green: suite.green && !suite.empty, passed: suite.green ? suite.passed : null, empty: false };
  if (suite && !suite.green) facts.redAtRest = job.tasks.map(({ key }) => key);
  const promiseAlone = job.tasks.length > 0 && !run.options.testCmd;
  if (promiseAlone && suite?.empty) facts.suite.empty = true;
  if (red.length > 0) addTask(stage, gatesTask(red));
  const commands = commandsOf(run.definition, facts);
  if (
    job.tasks.length === 0 &&
    nothingCanCheck(tasks, suite?.empty && !run.options.testCmd ? { ...commands, suite: null } : commands)
  ) {
    const description =
      'Nothing in this project can check the work. Set up its usual test runner with one real test that passes, so that the usual command runs it: `npm test`, `make test`, pytest, `go test`, `cargo test`, Maven, Gradle, or `sh check.sh`.';
    addTask(stage, { origin: 'check', key: 'build a check', title: 'Build a check for this project', description });
  }
  return { ...backlog(stage), interrupted: false };
}
