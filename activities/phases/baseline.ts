import { INTEGRATION } from '../../core/build.ts';
import type { Backlog } from '../../core/outcomes.ts';
import type { Ending } from '../../core/status.ts';
import { isOpen } from '../../core/task.ts';
import { oneLine } from '../../core/text.ts';
import { commandsOf, nothingCanCheck } from '../../project/commands.ts';
import { commitmentsIn, readMemories } from '../../project/prompts/memory.ts';
import { adviceOnCap } from '../../project/rehearsal.ts';
import { currentTasks } from '../../store/tasks.ts';
import { gatesTask } from '../checks/starting-tree.ts';
import { rehearse } from '../records/rehearse.ts';
import { addFindingTasks, addTask, backlog } from './backlog.ts';
import type { PhaseContext } from './context.ts';
import { noteResults } from './evidence.ts';
import { noteIgnoredAtStart } from './fresh-checkout.ts';

/** Rehearses the run. Then puts a task at the front for gates that are red already, or to build a check where there is none. */
export async function baseline(context: PhaseContext): Promise<Backlog & { interrupted: boolean; ending?: Ending }> {
  const { run, workspace, step, facts } = context;
  const { child, job } = run.definition;
  // A build checks the starting tree once, for all its loops.
  if (child) {
    const { start, learned } = run.definition;
    facts.suite.green = child.suiteGreen && child.component !== INTEGRATION;
    facts.baseline = {
      commit: start.sha,
      command: commandsOf(run.definition).suite,
      suite: learned.startTests,
      gates: {},
    };
    if (child.component === INTEGRATION) await noteIgnoredAtStart(context);
    return { ...backlog(context), interrupted: false };
  }
  facts.commitments = commitmentsIn(readMemories(run));
  addFindingTasks(context);
  const tasks = currentTasks(context);
  const awaitsPlan = job.request !== null && !facts.planned;
  if (job.planOnly || !(awaitsPlan || tasks.some(isOpen))) return { ...backlog(context), interrupted: false };

  const commit = (await workspace.repo.head()).sha;
  const isOwnTask = job.tasks.length > 0;
  const mayHang = isOwnTask ? commandsOf(run.definition).suite : facts.askedAboutHang;
  const earlier = facts.rehearsed?.commit === commit ? facts.rehearsed.checks : null;
  const checks =
    earlier ?? (await rehearse(step, workspace, { touched: facts.touched, task: tasks.find(isOpen), mayHang }));
  const { red, suite, interrupted, obstacle } = checks;
  if (interrupted) return { ...backlog(context), interrupted };
  if (obstacle) {
    const mayGoOn = suite?.hung === 'timeout' && !red.some(({ hung }) => hung);
    if (mayGoOn) facts.askedAboutHang = suite.command;
    const reason = oneLine(`${obstacle}${mayGoOn ? '. If the plan mends it, resume as it is' : ''}`, 1000);
    return { ...backlog(context), interrupted: false, ending: { state: 'escalated', reason } };
  }
  await noteIgnoredAtStart(context);
  facts.rehearsed = awaitsPlan ? { commit, checks } : null;
  if (awaitsPlan) return { ...backlog(context), interrupted: false };
  const overCap = job.request !== null && adviceOnCap(run.definition, tasks);
  if (overCap) run.warn(overCap.text, overCap.kind);
  if (suite)
    facts.suite = { green: suite.green && !suite.empty, passed: suite.green ? suite.passed : null, empty: false };
  noteResults(context, commit, suite?.command ?? null, suite && !suite.hung ? [suite] : []);
  if (facts.baseline) facts.baseline.gates = checks.gateTests ?? {};
  if (suite && !suite.green) facts.redAtRest = job.tasks.map(({ key }) => key);
  const promiseAlone = isOwnTask && !run.options.testCmd;
  if (promiseAlone && suite?.empty) facts.suite.empty = true;
  facts.redGates = red.map(({ command }) => command);
  if (red.length > 0) addTask(context, gatesTask(red));
  const commands = commandsOf(run.definition, facts);
  if (
    !isOwnTask &&
    nothingCanCheck(
      run.definition,
      tasks,
      suite?.empty && !run.options.testCmd ? { ...commands, suite: null } : commands,
    )
  ) {
    const description =
      'Nothing in this project can check the work. Set up its usual test runner with one real test that passes, so that the usual command runs it: `npm test`, `make test`, pytest, `go test`, `cargo test`, Maven, Gradle, or `sh check.sh`.';
    addTask(context, { origin: 'check', key: 'build a check', title: 'Build a check for this project', description });
  }
  return { ...backlog(context), interrupted: false };
}
