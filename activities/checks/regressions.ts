import {
  type Comparison,
  compareRuns,
  isWhole,
  type Naming,
  ownNameOf,
  type TestResults,
} from '../../core/tasks/test-results.ts';
import { count, listSome, oneLine } from '../../core/text.ts';
import type { CheckResult } from '../../store/attempt.ts';
import type { Checks } from '../../store/snapshot-sections.ts';
import { knownFailuresOf, readTestsById } from '../../store/tests.ts';
import type { Place } from '../../system/confinement.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { type CheckOptions, runCheck } from './check.ts';
import type { Lease } from './lease.ts';

// Holds a run of the test command against the last commit's, test by test.

const NO_TESTS: TestResults = { passed: [], failed: [] };
const MOST_NAMED = 50;

/** What a run of the test command is judged by. */
export interface Standard extends Readonly<Pick<Checks, 'baseline' | 'suite' | 'unstableNames'>> {
  /** A person's task or a reviewer rules on the tests that no longer run. */
  changesTests: boolean;
  /** The text that the work adds to tests, and the paths of the test files that it changes. */
  addedText: string;
  /** The test command is the task's own check, so no failure in it is accepted. */
  isOwnCheck: boolean;
}

function listed(lead: string, names: readonly string[]): string[] {
  const more = names.length > MOST_NAMED ? [`- and ${names.length - MOST_NAMED} more`] : [];
  return names.length > 0
    ? [[`${lead}:\n`, ...names.slice(0, MOST_NAMED).map((name) => `- ${name}`), ...more].join('\n')]
    : [];
}

/** The result of the test command, with what it breaks or loses, and with whether its failures are accepted. */
export function judgeSuite(run: Run, ran: CheckResult, standard: Standard): CheckResult {
  if (ran.interrupted || ran.isSetup) return ran;
  const { breaks: _, lost: _lost, ...result } = ran;
  const before = readTestsById(run, standard.baseline?.suite);
  const now = readTestsById(run, result.tests) ?? NO_TESTS;
  const isAcceptedRed = !standard.isOwnCheck && isAccepted(run, result, now, standard);
  if (!before) return { ...result, isAcceptedRed };
  const { broken, vanished, unmended, newlyFailing, mended, added } = compareRuns(before, now, standard);
  const passes = new Set(now.passed);
  const fails = new Set(now.failed);
  const goneWhole =
    added > 0 ? [] : before.passed.filter((name) => isWhole(name) && !passes.has(name) && !fails.has(name));
  const gone = [...vanished, ...goneWhole];
  // Mending one failure can uncover others, as when a file loads at last. Those are not the work's doing.
  const uncovers =
    mended.length + unmended.length > 0 || before.failed.some((name) => isWhole(name) && !fails.has(name));
  const own = newlyFailing.filter(
    (name) => !uncovers || standard.addedText.includes(ownNameOf(name).replace(/ \(as a whole\)$|\[.*/, '')),
  );
  // Where the command is red for another reason than before, that may be why they did not run.
  const isExcused = standard.changesTests && (result.green || (now.failed.length > 0 && newlyFailing.length === 0));
  // Failures come first: a summary shows only the start, and a runner may stop at a failure and leave the rest unrun.
  const problems = [
    ...listed('These tests passed on the last commit, and now fail', broken),
    ...listed('These are new, and fail', own),
    ...listed('These passed on the last commit, and no longer run', isExcused ? [] : gone),
    ...listed(
      'These failed on the last commit, and no longer run. A test is mended only when it is seen to pass',
      isExcused ? [] : unmended,
    ),
  ];
  const lost = isExcused ? [...gone, ...unmended] : [];
  return {
    ...result,
    isAcceptedRed,
    ...(problems.length > 0 && { breaks: problems.join('\n\n') }),
    ...(lost.length > 0 && { lost: lost.slice(0, MOST_NAMED) }),
  };
}

/** A runner that names no tests is accepted as a whole. */
function isAccepted(run: Run, result: CheckResult, now: TestResults, standard: Standard): boolean {
  const { options, learned } = run.definition;
  if (!options.acceptKnownFailures || result.green || !learned.isRedAtStart || standard.suite.green) return false;
  const atStart = readTestsById(run, learned.startTests);
  if (!atStart?.failed.length) return now.failed.length === 0;
  const { passed } = readTestsById(run, standard.baseline?.suite) ?? atStart;
  const { stillFailing } = compareRuns({ passed, failed: knownFailuresOf(run, standard) }, now, standard);
  return now.failed.length > 0 && stillFailing.length === now.failed.length;
}

/**
 * Runs the test command or a gate. If it fails only in tests that passed before, the whole command is run once more,
 * since a flaky test is no agent's fault. `before` is the id of its last results. `wasGreen` stands in where it names no tests.
 */
export async function runAllowingFlakes(
  step: Step,
  place: Place | Lease,
  name: string,
  command: string,
  {
    before: id,
    wasGreen,
    unstableNames,
    ...options
  }: CheckOptions & Pick<Naming, 'unstableNames'> & { before: string | null | undefined; wasGreen: boolean },
): Promise<CheckResult> {
  const { run } = step;
  const first = await runCheck(step, place, name, command, options);
  if (first.green || first.interrupted || first.hung || first.empty || first.isSetup) return first;
  const before = readTestsById(run, id);
  const compared = ({ tests }: CheckResult): Comparison =>
    compareRuns(before ?? NO_TESTS, readTestsById(run, tests) ?? NO_TESTS, { unstableNames });
  const { broken: suspects, newlyFailing } = compared(first);
  const mayBeFlaky = before ? suspects.length > 0 && newlyFailing.length === 0 : wasGreen && !first.tests;
  if (!mayBeFlaky) return first;
  step.logDecision(
    `${name}/again/${command.slice(0, 200)}`,
    `running \`${oneLine(command, 100)}\` once more, in case it is flaky`,
  );
  const second = await runCheck(step, place, `${name}-again`, command, options);
  const again = compared(second);
  const unrun = new Set(again.vanished);
  const hasRecovered = before
    ? again.broken.length + again.newlyFailing.length === 0 &&
      suspects.every((one) => (isWhole(one) ? readTestsById(run, second.tests)?.passed.includes(one) : !unrun.has(one)))
    : second.green;
  if (!hasRecovered) return second;
  const flaked = suspects.slice(0, MOST_NAMED);
  run.warn(
    `flaky: \`${oneLine(command, 100)}\` failed${flaked.length > 0 ? ` in ${count(suspects.length, 'test')} (${listSome(flaked, 5)})` : ''}, and passed when it was run again`,
    'flake',
  );
  return { ...second, flaked };
}

/** The baseline after these checks have run on a commit. */
export function baselineAfter(
  earlier: Checks['baseline'],
  commit: string,
  suite: string | null,
  checks: readonly CheckResult[],
): Checks['baseline'] {
  const own = checks.find(({ command }) => command === suite);
  const gates = Object.fromEntries(
    checks.flatMap(({ command, tests }) => (tests && command !== suite ? [[command, tests]] : [])),
  );
  if (own) return { commit, command: suite, suite: own.tests ?? null, gates };
  return { commit: earlier?.commit ?? commit, command: earlier?.command ?? null, suite: earlier?.suite ?? null, gates };
}
