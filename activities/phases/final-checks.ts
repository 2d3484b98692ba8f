import type { CheckResult } from '../../store/attempt.ts';
import type { Checker } from '../checks/beside-person.ts';
import { type CheckOptions, runCheck } from '../checks/check.ts';
import { judgeSuite, runAllowingFlakes } from '../checks/regressions.ts';
import type { PhaseContext } from './context.ts';

// How the checks are run and judged on a commit, at the end of a phase or of the run.

export interface FinalRules {
  /** The checks of the finished tasks, and of the rest of a build. */
  required: readonly string[];
  gates: readonly string[];
  suite: string | null;
  suiteMustBeGreen: boolean;
}

export function judgeFinalSuite(
  { run, facts }: PhaseContext,
  result: CheckResult,
  { required, gates }: FinalRules,
): CheckResult {
  const isOwnCheck = [...required, ...gates].includes(result.command);
  // Whether a test may go was ruled on with the commit that removed it. Here they only have to be no worse.
  return judgeSuite(run, result, {
    baseline: facts.baseline,
    suite: facts.suite,
    changesTests: true,
    addedText: '',
    isOwnCheck,
  });
}

export function isFailure({ run, facts }: PhaseContext, result: CheckResult, rules: FinalRules): boolean {
  const { command, green, breaks, empty, isAcceptedRed } = result;
  if (green || breaks) return Boolean(breaks);
  if (command !== rules.suite || [...rules.required, ...rules.gates].includes(command)) return true;
  // A test command that was only detected may have no tests yet.
  const isVacant = empty && !run.options.testCmd && !facts.suite.green;
  return rules.suiteMustBeGreen && !isAcceptedRed && !isVacant;
}

export function finalChecker(
  context: PhaseContext,
  commands: readonly string[],
  rules: FinalRules,
  more: Pick<CheckOptions, 'env' | 'aside'> = {},
): Checker {
  const { step, facts } = context;
  return {
    async run(workspace, name) {
      const results: CheckResult[] = [];
      for (const command of commands) {
        const runsTests = command === rules.suite;
        const isRequired = rules.required.includes(command);
        const options = { ...more, runsTests, mayBeEmpty: !isRequired && !runsTests };
        const before = runsTests ? facts.baseline?.suite : facts.baseline?.gates[command];
        const result = isRequired
          ? await runCheck(step, workspace, name, command, options)
          : await runAllowingFlakes(step, workspace, name, command, {
              ...options,
              before,
              wasGreen: runsTests && facts.suite.green,
            });
        results.push(runsTests ? judgeFinalSuite(context, result, rules) : result);
        if (result.interrupted) break;
      }
      return results;
    },
    passes: (results) => !results.some((result) => result.interrupted || isFailure(context, result, rules)),
  };
}
