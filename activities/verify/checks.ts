import { distinct } from '../../core/lists.ts';
import { rulesFor } from '../../core/tasks/origins.ts';
import { oneLine } from '../../core/text.ts';
import { isTestFile } from '../../project/checks/file-kinds.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import type { Candidate } from '../../store/candidate.ts';
import { candidateSchema } from '../../store/candidate.ts';
import type { Checks } from '../../store/snapshot-sections.ts';
import { LOCKFILE } from '../../system/git/withheld.ts';
import { runCheck } from '../checks/check.ts';
import type { Lease } from '../checks/lease.ts';
import { leaseAt } from '../checks/lease.ts';
import type { Standard } from '../checks/regressions.ts';
import { judgeSuite, runAllowingFlakes } from '../checks/regressions.ts';
import { learnUnstableNames } from '../checks/unstable-names.ts';
import { revise } from '../step/candidates.ts';
import { changesIn, secretsIn } from '../step/checkouts.ts';
import type { PhaseContext } from '../step/context.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { refreshBaseline } from './evidence.ts';

/**
 * Runs an attempt's checks on a candidate. Gives it back with what they changed in its files or in a lockfile, as a
 * formatter does. Whatever else they leave behind is thrown away.
 */
export async function verifyChecks(
  context: PhaseContext,
  attempt: Attempt,
  name: string,
  candidate: Candidate,
): Promise<{ candidate: Candidate; checks: CheckResult[] }> {
  const { run, step, snapshot } = context;
  const { base, commit } = candidate;
  const lease = await leaseAt(step, 'work', name, commit, { base });
  const results = await runChecks(step, lease, name, attempt, snapshot.checks);
  if (results.length === 0 || results.some(({ interrupted, isSetup }) => interrupted || isSetup))
    return { candidate, checks: results };
  const reformatted = await step.once(`${name}.reformatted`, candidateSchema, async () => {
    if (commit === base) return candidate;
    const { changes } = await changesIn(run, lease.checkout, commit);
    const own = new Set(changes.length > 0 ? (await run.repo.changes(base, commit)).map(({ path }) => path) : []);
    const absorbed = changes.filter(({ path, after }) => after && (own.has(path) || LOCKFILE.test(path)));
    const leaks = await secretsIn(run, lease.checkout.repo, base, absorbed);
    const fit = absorbed.filter(({ path }) => !leaks.some((one) => one.path === path));
    return { ...(await revise(step, candidate, fit, { checkout: lease.checkout })), work: candidate.work };
  });

  const failed = requiredFailure(attempt, results, snapshot.checks.suite.green);
  const isMeasuredAnew = failed?.command === attempt.suite && (await refreshBaseline(context, base, failed));
  const judged = failed && isMeasuredAnew && (await judge(step, lease, name, attempt, failed, snapshot.checks));
  const checks = results.map((result) => (result === failed && judged) || result);
  run.findings.noteGreen(await run.repo.treeOf(commit), checks);
  return { candidate: reformatted, checks };
}

/** Whether the full test command must be green for this task to be done. */
function suiteDecides({ task }: Attempt, suiteWasGreen: boolean): boolean {
  return suiteWasGreen || rulesFor(task).needsGreenSuite;
}

/** Whether a person has made the test command this task's check. */
function suiteIsOwnCheck({ options }: Run, { task, suite }: Attempt): boolean {
  const { writtenByPerson, openEnded } = rulesFor(task);
  return (writtenByPerson && task.validation === suite) || (openEnded && !options.completionPromise);
}

async function judge(
  step: Step,
  lease: Lease,
  name: string,
  attempt: Attempt,
  result: CheckResult,
  known: Checks,
): Promise<CheckResult> {
  const learned = await learnUnstableNames(step, lease, name, result, known, attempt.findings?.changesTests ?? false);
  return judgeSuite(step.run, learned, await standardFor(step.run, attempt, known));
}

async function standardFor(run: Run, attempt: Attempt, { baseline, suite, unstableNames }: Checks): Promise<Standard> {
  const { changes = [], changesTests = false } = attempt.findings ?? {};
  // It matters only while tests fail.
  const tests = suite.green ? [] : changes.filter(({ path }) => isTestFile(path) || path.endsWith('.rs')).slice(0, 100);
  const added: string[] = [];
  for (const { path, before, after } of tests) {
    const old = new Set((await run.repo.content(before)).split('\n'));
    added.push(
      path,
      (await run.repo.content(after))
        .split('\n')
        .filter((line) => !old.has(line))
        .join('\n'),
    );
  }
  const isOwnCheck = suiteIsOwnCheck(run, attempt) || attempt.gates.includes(attempt.suite ?? '');
  return { baseline, suite, unstableNames, changesTests, addedText: added.join('\n'), isOwnCheck };
}

/** The task's check, the gates and the suite, each distinct command once, up to the first that is red. */
async function runChecks(
  step: Step,
  lease: Lease,
  name: string,
  attempt: Attempt,
  known: Checks,
): Promise<CheckResult[]> {
  const { run } = step;
  const { task, gates, suite } = attempt;
  const { baseline } = known;
  // A red suite that names no tests protects nothing. It is tried only for tasks that have nothing else, to notice when it turns green.
  const isDue = suiteDecides(attempt, known.suite.green) || task.validation === null || Boolean(baseline?.suite);
  const results: CheckResult[] = [];
  for (const command of distinct([task.validation, ...gates, isDue ? suite : null])) {
    const runsTests = command === suite;
    const options = { mayBeEmpty: command !== task.validation && !runsTests, runsTests };
    const result =
      command === task.validation || (runsTests && suiteIsOwnCheck(run, attempt))
        ? await runCheck(step, lease, name, command, options)
        : await runAllowingFlakes(step, lease, name, command, {
            ...options,
            before: runsTests ? baseline?.suite : baseline?.gates[command],
            wasGreen: runsTests && known.suite.green,
            unstableNames: known.unstableNames,
          });
    results.push(runsTests ? await judge(step, lease, name, attempt, result, known) : result);
    if (!result.green && !results.at(-1)?.isAcceptedRed) break;
  }
  return results;
}

/** The check that fails the attempt, if any. A red suite that has never been green does so only by what it breaks. */
export function requiredFailure(
  attempt: Attempt,
  checks: readonly CheckResult[],
  suiteWasGreen: boolean,
): CheckResult | undefined {
  const required = [
    attempt.task.validation,
    ...attempt.gates,
    suiteDecides(attempt, suiteWasGreen) ? attempt.suite : null,
  ];
  return checks.find(
    ({ green, command, breaks, isAcceptedRed }) => breaks || (!green && !isAcceptedRed && required.includes(command)),
  );
}

/** In one line, why an attempt is not green. */
export function describeProblem({ snapshot }: PhaseContext, attempt: Attempt, findings: ValidationReport): string {
  const red =
    attempt.refusals.length === 0 ? requiredFailure(attempt, findings.checks, snapshot.checks.suite.green) : undefined;
  return red
    ? `\`${oneLine(red.command, 100)}\` ${red.breaks ? `is worse than before. ${oneLine(red.breaks.replace(/:\n\n- /g, ': ').replace(/\n- /g, '; '), 250)}` : `is red (${red.summary})`}`
    : oneLine(findings.problem?.split('\n\n')[0] ?? '', 400);
}
