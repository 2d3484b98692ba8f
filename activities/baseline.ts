import type { Backlog } from '../core/outcomes.ts';
import { isOpen, newTask, type Task } from '../core/task.ts';
import { line } from '../core/text.ts';
import { onCommittableTree } from './checks/aside.ts';
import { commandsOf, distinct, nothingCanCheck } from './checks/commands.ts';
import { type CheckResult, explainRed, runCheck } from './checks/run.ts';
import { agentsWork } from './guards/call.ts';
import { commitmentsIn, readMemories } from './records/memory.ts';
import { takeFindings } from './records/reviews.ts';
import { addTask, backlog, currentTasks } from './run/backlog.ts';
import type { Stage } from './run/stage.ts';

export interface Survey {
  /** The gates that are red. */
  red: CheckResult[];
  suite: CheckResult | null;
  interrupted: boolean;
}

/** Runs the gates and the suite before any agent has worked, to learn what was broken already. */
export async function surveyStart(stage: Stage): Promise<Survey> {
  const { run } = stage;
  const { gates, suite } = commandsOf(run.record);
  const setup = run.repo.info.kind === 'worktree' ? run.options.setup : undefined;
  const commands = distinct([...gates, suite]);
  if (setup || commands.length > 0) stage.emit('section', { type: 'section', text: 'Checking the starting tree' });
  const made = setup ? await runCheck(stage, 'setup', setup, { mayBeEmpty: true }) : null;
  if (made && !made.green && !made.interrupted)
    throw new Error(`The setup command failed (${made.summary}): ${line(made.output.slice(-400), 400)}`);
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

/** Puts a task at the front for gates that are red already, or to build a check where there is none. */
export async function baseline(stage: Stage): Promise<Backlog & { interrupted: boolean }> {
  const { run, facts } = stage;
  const { child, job } = run.record;
  // A build has looked at the starting tree once, for all its loops.
  if (child) facts.suite.green = child.suiteGreen && child.component !== 'integration';
  if (child) return { ...backlog(stage), interrupted: false };
  facts.commitments = commitmentsIn(readMemories(run));
  takeFindings(stage);
  const tasks = currentTasks(stage);
  if (!tasks.some(isOpen)) return { ...backlog(stage), interrupted: false };
  const { red, suite, interrupted } = await surveyStart(stage);
  if (interrupted) return { ...backlog(stage), interrupted };
  if (suite)
    facts.suite = { green: suite.green && !suite.empty, passed: suite.green ? suite.passed : null, empty: false };
  if (suite && !suite.green) facts.redAtRest = job.tasks.map(({ key }) => key);
  const promiseAlone = job.tasks.length > 0 && !run.options.testCmd;
  if (promiseAlone && suite?.empty) facts.suite.empty = true;
  if (red.length > 0) addTask(stage, gatesTask(red));
  const commands = commandsOf(run.record, facts);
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
