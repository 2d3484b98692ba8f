import { INTEGRATION } from '../../core/policy/build.ts';
import type { Backlog } from '../../core/status/outcomes.ts';
import type { Ending } from '../../core/status/status.ts';
import { isOpen } from '../../core/tasks/task.ts';
import { oneLine } from '../../core/text.ts';
import { commandsOf, nothingCanCheck } from '../../project/checks/commands.ts';
import { adviceOnCap } from '../../project/checks/rehearsal.ts';
import { commitmentsIn, readMemories } from '../../project/prompts/memory.ts';
import { goalOf } from '../../store/metric.ts';
import { updateTask } from '../../store/task-state.ts';
import { currentTasks } from '../../store/tasks.ts';
import { advance } from '../land/line.ts';
import { addFindingTasks, addTask, backlog } from '../records/backlog.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { noteResults } from '../verify/evidence.ts';
import { measureLine } from '../verify/metric.ts';
import { hangOf, rehearse } from './rehearse.ts';
import { gatesTask } from './starting-tree.ts';

/** Rehearses the run. Then puts a task at the front for gates that are red already, or to build a check where there is none. */
export async function baseline(context: PhaseContext): Promise<Backlog & { interrupted: boolean; ending?: Ending }> {
  const { run, step, snapshot } = context;
  const { checks: known, planning, memory } = snapshot;
  const { child, job } = run.definition;
  // A build checks the starting tree once, for all its loops.
  if (child) {
    const { start, learned } = run.definition;
    known.suite.green = child.suiteGreen && child.component !== INTEGRATION;
    known.baseline = {
      commit: start.sha,
      command: commandsOf(run.definition).suite,
      suite: learned.startTests,
      gates: {},
    };

    return { ...backlog(context), interrupted: false };
  }
  memory.commitments = commitmentsIn(readMemories(run));
  addFindingTasks(context);
  const tasks = currentTasks(context);
  const awaitsPlan = job.request !== null && !planning.isPlanned;
  if (job.planOnly || !(awaitsPlan || tasks.some(isOpen))) return { ...backlog(context), interrupted: false };

  await advance(context);
  const isOwnTask = job.tasks.length > 0;
  // Where the task is to make the test command pass, that may well hang.
  const passed = [...known.toldOf, ...(isOwnTask ? [hangOf(commandsOf(run.definition).suite ?? '')] : [])];
  const earlier = known.rehearsed?.commit === snapshot.line.tip ? known.rehearsed.checks : null;
  const checks = earlier ?? (await rehearse(context, tasks.find(isOpen), passed));
  const commit = snapshot.line.tip;
  const { red, suite, passable } = checks;
  const goal = goalOf(run.definition);
  const obstacle = checks.obstacle ?? (goal && (await measureLine(context, goal, commit)));
  if (checks.interrupted || (obstacle && step.isInterrupted())) return { ...backlog(context), interrupted: true };
  if (obstacle) {
    if (passable) known.toldOf.push(passable);
    const reason = oneLine(obstacle, 1000);
    return { ...backlog(context), interrupted: false, ending: { state: 'escalated', reason } };
  }

  known.rehearsed = awaitsPlan ? { commit, checks } : null;
  if (awaitsPlan) return { ...backlog(context), interrupted: false };
  const overCap = job.request !== null && adviceOnCap(run.definition, tasks);
  if (overCap) run.warn(overCap.text, overCap.kind);
  if (suite)
    known.suite = { green: suite.green && !suite.empty, passed: suite.green ? suite.passed : null, empty: false };
  noteResults(context, commit, suite?.command ?? null, suite && !suite.hung ? [suite] : []);
  if (known.baseline) known.baseline.gates = checks.gateTests ?? {};
  if (suite && !suite.green)
    for (const { key } of job.tasks) updateTask(snapshot.tasks, key, { failedBeforeWork: true });
  run.findings.noteGreen(await run.repo.treeOf(commit), suite ? [suite] : []);
  const promiseAlone = isOwnTask && !run.options.testCmd;
  if (promiseAlone && suite?.empty) known.suite.empty = true;
  known.redGates = red.map(({ command }) => command);
  if (red.length > 0) addTask(context, gatesTask(red));
  const commands = commandsOf(run.definition, known, surveyOfWork(run));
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
