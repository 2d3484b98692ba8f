import { z } from 'zod';
import { distinct } from '../../core/lists.ts';
import { commandsOf } from '../../project/checks/commands.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { runCheck } from '../checks/check.ts';
import type { Lease } from '../checks/lease.ts';
import { leaseAt } from '../checks/lease.ts';
import { judgeSuite, runAllowingFlakes } from '../checks/regressions.ts';
import { learnUnstableNames } from '../checks/unstable-names.ts';
import { surveyOfWork } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import { noteResults, refreshBaseline } from './evidence.ts';

// How the checks are run and judged on a commit of the line: at the end of a phase or of the run, and after a replay.

export interface FinalRules {
  /** The checks of the finished tasks, and of the rest of a build. */
  required: readonly string[];
  gates: readonly string[];
  suite: string | null;
  suiteMustBeGreen: boolean;
}

export function commandsIn({ required, gates, suite }: FinalRules): string[] {
  return distinct([...required, ...gates, suite]);
}

interface CommitToCheck {
  required: readonly string[];
  /** Even if it has never been. */
  needsGreenSuite?: boolean;
  /** The commit whose tests it must not fall behind, if the stored results are another's. By default itself. */
  measuredOn?: string;
  /** Called before the first command, if any has to run. */
  onStart?(): void;
}

/** Runs the required checks, the gates and the suite. Each runs once, and not at all if it has passed on this tree. */
export async function checkCommit(
  context: PhaseContext,
  name: string,
  commit: string,
  { required, needsGreenSuite = false, measuredOn = commit, onStart }: CommitToCheck,
): Promise<{ rules: FinalRules; results: CheckResult[]; failures: CheckResult[]; interrupted: boolean }> {
  const { run, step, snapshot } = context;
  const { checks } = snapshot;
  const tree = await run.repo.treeOf(commit);
  const id = `${name}-${tree.slice(0, 7)}`;
  const lease = await leaseAt(step, 'work', id, commit);
  const schema = z.object({ gates: z.array(z.string()), suite: z.string().nullable(), known: z.array(z.string()) });
  const { gates, suite, known } = await step.once(id, schema, async () => {
    await lease.show();
    return { ...commandsOf(run.definition, checks, surveyOfWork(run)), known: run.findings.greenOn(tree) };
  });
  const rules = { required, gates, suite, suiteMustBeGreen: checks.suite.green || needsGreenSuite };
  const due = commandsIn(rules).filter((command) => !known.includes(command));
  if (due.length > 0) onStart?.();

  let results = await runFinalChecks(context, lease, id, due, rules);
  const worse = results.find((one) => one.command === suite && one.breaks && !one.isSetup);
  if (worse && (await refreshBaseline(context, measuredOn, worse)))
    results = results.map((one) => (one === worse ? judgeFinalSuite(context, one, rules) : one));
  const interrupted = results.some((one) => one.interrupted);
  if (!interrupted && !results.some(({ breaks }) => breaks) && results.some(({ command }) => command === suite))
    noteResults(
      context,
      commit,
      suite,
      results.filter(({ command }) => !required.includes(command) || command === suite),
    );
  run.findings.noteGreen(tree, results);
  return { rules, results, interrupted, failures: results.filter((result) => isFailure(context, result, rules)) };
}

function judgeFinalSuite(
  { run, snapshot }: PhaseContext,
  result: CheckResult,
  { required, gates }: FinalRules,
): CheckResult {
  const isOwnCheck = [...required, ...gates].includes(result.command);
  // Whether a test may go was ruled on with the commit that removed it. Here they only have to be no worse.
  return judgeSuite(run, result, { ...snapshot.checks, changesTests: true, addedText: '', isOwnCheck });
}

export function isFailure({ run, snapshot }: PhaseContext, result: CheckResult, rules: FinalRules): boolean {
  const { command, green, breaks, empty, isAcceptedRed } = result;
  if (green || breaks) return Boolean(breaks);
  if (command !== rules.suite || [...rules.required, ...rules.gates].includes(command)) return true;
  // A test command that was only detected may have no tests yet.
  const isVacant = empty && !run.options.testCmd && !snapshot.checks.suite.green;
  return rules.suiteMustBeGreen && !isAcceptedRed && !isVacant;
}

export async function runFinalChecks(
  context: PhaseContext,
  lease: Lease,
  name: string,
  commands: readonly string[],
  rules: FinalRules,
  occasion?: string,
): Promise<CheckResult[]> {
  const { step, snapshot } = context;
  const { baseline, suite } = snapshot.checks;
  const results: CheckResult[] = [];
  for (const command of commands) {
    const runsTests = command === rules.suite;
    const isRequired = rules.required.includes(command);
    const options = { occasion, runsTests, mayBeEmpty: !isRequired && !runsTests };
    const result = isRequired
      ? await runCheck(step, lease, name, command, options)
      : await runAllowingFlakes(step, lease, name, command, {
          ...options,
          before: runsTests ? baseline?.suite : baseline?.gates[command],
          wasGreen: runsTests && suite.green,
          unstableNames: snapshot.checks.unstableNames,
        });
    const isInDoubt = runsTests && !occasion && judgeFinalSuite(context, result, rules).breaks;
    const learned = isInDoubt ? await learnUnstableNames(step, lease, name, result, snapshot.checks, true) : result;
    results.push(runsTests ? judgeFinalSuite(context, learned, rules) : result);
    if (learned.interrupted || result.isSetup) break;
  }
  return results;
}
