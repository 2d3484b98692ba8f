import { z } from 'zod';
import { isWhole } from '../../core/tasks/test-results.ts';
import { isTestFile } from '../../project/checks/file-kinds.ts';
import { textBehind } from '../../project/survey/behind.ts';
import type { ValidationReport } from '../../store/attempt.ts';
import { readTestsById } from '../../store/tests.ts';
import { runCheck } from '../checks/check.ts';
import { leaseAt } from '../checks/lease.ts';
import { attemptOf, type PhaseContext } from '../step/context.ts';
import { narrowTo } from '../verify/proof/previous-source.ts';

/** Runs the tests that one green candidate has added on the work of another. Gives the first that fails there, or null. */
export async function failsTestsOf(own: PhaseContext, other: PhaseContext): Promise<string | null> {
  const { run, step } = own;
  const { repo, definition } = run;
  const { suite, task, findings } = attemptOf(own);
  const { candidate, changes } = findings as ValidationReport;
  const theirs = attemptOf(other).findings as ValidationReport;
  // A changed old test or a snapshot says what its own work does, and not what is right.
  const tests = theirs.changes.filter(
    ({ path, after }) =>
      after &&
      isTestFile(path) &&
      !/snap/.test(path) &&
      !theirs.appeals.some(({ change }) => change?.path === path) &&
      !changes.some((one) => one.path === path && one.after === after),
  );
  const passed = theirs.checks.find(({ command }) => command === (suite ?? task.validation));
  if (tests.length === 0 || !passed || candidate.work === theirs.candidate.work) return null;

  const { command } = passed;
  const name = `tests-of-${other.run.candidate}`;
  const text = textBehind(command, definition.workdir);
  const { removals = [], env = {} } = passed.tests ? await narrowTo(repo, candidate.commit, tests, text) : {};
  const commit = await step.once(name, z.string(), async () =>
    repo.commit(await repo.treeWith(candidate.commit, [...tests, ...removals]), [candidate.base], 'A trial'),
  );
  const lease = await leaseAt(step, 'work', name, commit, { base: candidate.base });
  const occasion = `with the tests of candidate ${other.run.candidate}`;
  const result = await runCheck(step, lease, name, command, { runsTests: true, env, occasion });
  // A test that cannot be loaded may only have other names for the same things.
  const hasAssertion = !result.green && /assert/i.test(result.output);
  const [before, now] = [readTestsById(run, passed.tests), readTestsById(run, result.tests)];
  if (!before || !now) return passed.green && hasAssertion ? command : null;
  return now.failed.find((one) => before.passed.includes(one) && (!isWhole(one) || hasAssertion)) ?? null;
}
