import { Clone } from '../../checkouts/clone.ts';
import { tracing } from '../../checkouts/rehearsal/trace.ts';
import { distinct } from '../../core/lists.ts';
import { newTask, type Task } from '../../core/tasks/task.ts';
import { candidateGates, commandsOf, describeUninstalledChecks, detectedTests } from '../../project/checks/commands.ts';
import { adviceOnFailedGate } from '../../project/checks/rehearsal.ts';
import { readGates } from '../../project/settings/config.ts';
import type { Survey } from '../../project/survey/index.ts';
import type { CheckResult, StartingChecks } from '../../store/attempt.ts';
import { runCheck } from '../checks/check.ts';
import { explainRed } from '../checks/explain.ts';
import type { Lease } from '../checks/lease.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { Step } from '../step/step.ts';

/**
 * Runs the gates, the project's own checks and the suite before any agent has worked. `conclude` then learns which of
 * those checks are gates, and finds what was broken already. `traced` is the command that has left a trace in the checkout.
 */
export async function checkStartingTree(
  step: Step,
  lease: Lease,
): Promise<{ results: CheckResult[]; traced: string | null; conclude(): Promise<StartingChecks> }> {
  const { run } = step;
  const { definition } = run;
  const survey = surveyOfWork(run);
  const candidates = candidateGates(definition, survey);
  const gates = readGates(definition.workdir, definition.given) ?? [];
  const { suite } = commandsOf(definition, undefined, survey);
  const isGate = (command: string): boolean => gates.includes(command) || candidates.includes(command);
  const runAll = async (name: string, due: readonly string[]): Promise<CheckResult[]> => {
    const results: CheckResult[] = [];
    for (const command of due) {
      const options = { mayBeEmpty: isGate(command), runsTests: command === suite || !isGate(command) };
      results.push(await runCheck(step, lease, name, command, options));
    }
    return results;
  };
  const results = await runAll(
    'baseline',
    distinct([...gates, ...candidates]).filter((command) => command !== suite),
  );
  const traced = suite ? await runTraced(step, lease, suite, isGate(suite)) : null;
  // The tracing may be what made it red.
  const doesCount = Boolean(traced && (traced.green || traced.hung || traced.interrupted));
  results.push(...(traced && doesCount ? [traced] : await runAll('baseline', distinct([suite]))));

  const conclude = async (): Promise<StartingChecks> => {
    const isGreen = results.some(({ command, green }) => command === suite && green);
    const parts = definition.options.testCmd || isGreen ? [] : detectedTests(definition, survey);
    if (parts.length > 1) await leaveOutRedSubprojects(step, parts, runAll);
    const remaining = commandsOf(definition, undefined, survey).suite;
    const all = [...results, ...(remaining && remaining !== suite ? await runAll('baseline-rest', [remaining]) : [])];
    const interrupted = all.some((result) => result.interrupted);
    const tested = all.find(({ command }) => command === remaining) ?? null;
    if (!interrupted) {
      adoptGates(
        step,
        survey,
        all.filter(({ command }) => candidates.includes(command)),
      );
      run.learn({
        startTests: (!tested?.hung && tested?.tests) || null,
        greenAtStart: all.filter(({ green }) => green).map(({ command }) => command),
        isRedAtStart: Boolean(tested && !tested.green && !tested.empty),
      });
    }
    return {
      red: all.filter(({ command, green }) => !green && gates.includes(command)),
      suite: tested,
      gateTests: Object.fromEntries(
        all.flatMap(({ command, tests }) => (tests && isGate(command) ? [[command, tests]] : [])),
      ),
      interrupted,
    };
  };
  return { results, traced: traced?.command ?? null, conclude };
}

/** Runs the test command so that the rehearsal can see where its programs ran. Null where that cannot be seen. */
async function runTraced(step: Step, lease: Lease, suite: string, mayBeEmpty: boolean): Promise<CheckResult | null> {
  const { checkout } = lease;
  if (!(checkout instanceof Clone) || checkout.confinement.kind === 'devcontainer') return null;
  await lease.ready();
  return runCheck(step, lease, 'baseline-traced', suite, { mayBeEmpty, runsTests: true, env: tracing(checkout).env });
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

function adoptGates(step: Step, survey: Survey, tried: readonly CheckResult[]): void {
  const gates = tried.filter(({ green }) => green).map(({ command }) => command);
  step.run.learn({ gates });
  if (gates.length > 0)
    step.logDecision(
      'gates',
      `the project's own checks are the gates: ${gates.join('; ')}. To have none, use --gates none`,
    );
  const uninstalled = describeUninstalledChecks(step.run.definition, survey);
  if (uninstalled) step.logDecision('uninstalled', uninstalled);
  for (const [index, result] of tried.filter(({ green }) => !green).entries()) {
    const { text, needsPerson } = adviceOnFailedGate(survey, result);
    if (needsPerson) step.run.warn(text);
    else step.logDecision(`no-gate-${index}`, text);
  }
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
