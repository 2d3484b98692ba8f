import { distinct } from '../../core/lists.ts';
import { newTask, type Task } from '../../core/task.ts';
import { candidateGates, commandsOf, detectedTests } from '../../project/commands.ts';
import { readGates } from '../../project/config.ts';
import { withSampleRecords } from '../../project/records.ts';
import type { CheckResult, StartingChecks } from '../../store/attempt.ts';
import { agentsWork, type Touched } from '../../store/touched.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { onCommittableTree, snapshotForChecks } from './aside.ts';
import { runCheck } from './check.ts';
import { explainRed } from './explain.ts';
import { stepAsideFor } from './own-files.ts';

/**
 * Runs the gates, the project's own checks and the suite before any agent has worked. It learns which of those checks
 * are gates, and finds what was broken already.
 */
export async function checkStartingTree(step: Step, workspace: Workspace, touched: Touched): Promise<StartingChecks> {
  const { run } = step;
  const { definition } = run;
  const candidates = candidateGates(definition);
  const gates = readGates(definition.origin, definition.given) ?? [];
  const { suite } = commandsOf(definition);
  const commands = distinct([...gates, ...candidates, suite]);
  if (commands.length === 0) return { red: [], suite: null, interrupted: false };
  const start = await snapshotForChecks(step, workspace);
  const isGate = (command: string): boolean => gates.includes(command) || candidates.includes(command);
  const runAll = async (name: string, due: readonly string[]): Promise<CheckResult[]> => {
    const setup = { ...start, aside: agentsWork(touched, start.changes), mayChange: null };
    const checks = async (): Promise<CheckResult[]> => {
      const results: CheckResult[] = [];
      for (const command of due)
        results.push(
          await runCheck(step, workspace, name, command, {
            mayBeEmpty: isGate(command),
            runsTests: command === suite || !isGate(command),
          }),
        );
      return results;
    };
    return (await onCommittableTree(step, workspace, name, setup, () => withSampleRecords(run.files, commands, checks)))
      .result;
  };
  const results = new Map((await runAll('baseline', commands)).map((result) => [result.command, result]));
  const runAgain = async (name: string, due: readonly string[]): Promise<void> => {
    for (const result of await runAll(name, due)) results.set(result.command, result);
  };
  const redOnes = (): CheckResult[] => [...results.values()].filter(({ green }) => !green);
  if (await stepAsideFor(step, workspace, 'baseline', redOnes(), { ...start, changes: [] }))
    await runAgain(
      'baseline-again',
      redOnes()
        .filter(({ hung }) => !hung)
        .map(({ command }) => command),
    );
  const parts = definition.options.testCmd || results.get(suite ?? '')?.green ? [] : detectedTests(definition);
  if (parts.length > 1) await leaveOutRedSubprojects(step, parts, runAll);
  const remaining = commandsOf(definition).suite;
  if (remaining && remaining !== suite) await runAgain('baseline-rest', [remaining]);
  const interrupted = redOnes().some((result) => result.interrupted);
  if (!interrupted)
    adoptGates(
      step,
      candidates.flatMap((command) => results.get(command) ?? []),
    );
  const tested = results.get(remaining ?? '') ?? null;
  const all = [...results.values()];
  if (!interrupted)
    run.learn({
      startTests: (!tested?.hung && tested?.tests) || null,
      greenAtStart: all.filter(({ green }) => green).map(({ command }) => command),
      isRedAtStart: Boolean(tested && !tested.green && !tested.empty),
    });
  return {
    red: redOnes().filter(({ command }) => gates.includes(command)),
    suite: tested,
    gateTests: Object.fromEntries(
      all.flatMap(({ command, tests }) => (tests && isGate(command) ? [[command, tests]] : [])),
    ),
    interrupted,
  };
}

/** The tests of a project in a subfolder may need a set-up that nobody has made here. They must not keep every task from `done`. */
async function leaveOutRedSubprojects(
  step: Step,
  tests: readonly string[],
  runAll: (name: string, due: readonly string[]) => Promise<CheckResult[]>,
): Promise<void> {
  const below = tests.filter((command) => command.startsWith('(cd '));
  const red =
    below.length > 0
      ? (await runAll('baseline-parts', below)).filter(({ green, interrupted }) => !green && !interrupted)
      : [];
  if (red.length === 0 || red.length === tests.length) return;
  step.run.learn({ testsLeftOut: red.map(({ command }) => command) });
  for (const { command, summary } of red)
    step.run.warn(
      `\`${command}\` is red before any work (${summary}), so it is no part of the test command. To have it be, give --test-cmd`,
    );
}

function adoptGates(step: Step, tried: readonly CheckResult[]): void {
  const gates = tried.filter(({ green }) => green).map(({ command }) => command);
  step.run.learn({ gates });
  if (gates.length > 0)
    step.logDecision(
      'gates',
      `the project's own checks are the gates: ${gates.join('; ')}. To have none, use --gates none`,
    );
  for (const { command, summary } of tried.filter(({ green }) => !green))
    step.run.warn(`\`${command}\` is red before any work (${summary}), so it is no gate`);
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
