import { delimiter, join } from 'node:path';
import * as z from 'zod';
import type { TestResults } from '../../core/test-results.ts';
import { textBehind } from '../../project/survey/behind.ts';
import type { Attempt, CheckResult, ValidationReport } from '../../store/attempt.ts';
import { proofBuildOf } from '../../store/home.ts';
import { readTestsById } from '../../store/tests.ts';
import { isDirectory, isFile } from '../../system/disk/files.ts';
import { replaceTrackedLinks } from '../../system/git/private-checkout.ts';
import type { Change } from '../../system/git/repo.ts';
import { cannotFail } from '../../system/shell.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { canCheckApart, inPrivateCheckout } from './apart.ts';
import { runCheck } from './check.ts';
import { type Narrowing, narrowTo, splitWork } from './previous-source.ts';

// Fail before, pass after: runs a task's check and its new tests on the previous source, in a private checkout.

export type Proof = NonNullable<ValidationReport['proof']>;
const proofSchema = z.enum(['proven', 'passes-anyway', 'unshown']);
const WHOLE: Narrowing = { removals: [], env: {} };

/** `wasRed` says that a check or test which passes now has been seen to fail on the last commit. */
export async function prove(
  step: Step,
  origin: Workspace,
  attempt: Attempt,
  findings: ValidationReport,
  wasRed: boolean,
): Promise<Proof> {
  const { head, changes, checks, worked } = findings;
  const { task, suite } = attempt;
  if (!worked) return 'unshown';
  const { tests, hasSource, hasNewTests } = await splitWork(origin.repo, changes);
  // If a test was changed, it may be that change which turned it green.
  if (wasRed && tests.length === 0) return 'proven';
  const own = checks.find(({ command }) => command === task.validation && command !== suite && !cannotFail(command));
  const tested = hasSource && hasNewTests ? checks.find(({ command }) => command === suite) : undefined;
  if (step.run.options.prove === 'off' || !canCheckApart(origin) || !(own || tested)) return 'unshown';

  const previous = hasSource ? tests : [];
  const treeOf = (some: readonly Change[]): Promise<string> =>
    origin.repo.treeWith(head, some, origin.tree.scratchIndex);
  step.logDecision('proof', 'running its check and new tests without the change, where they should fail');
  return inPrivateCheckout(
    step,
    origin,
    'proof',
    { head, tree: () => treeOf(previous) },
    proofSchema,
    async (workspace, _tree, leftOut) => {
      let shown: readonly Change[] = previous;
      const trial = (label: string, now: CheckResult, { removals, env }: Narrowing): Promise<Proof> =>
        compare(step, now, { isOwnCheck: now === own, lacksFiles: leftOut.length > 0 }, async (side) => {
          const wanted =
            side === 'without' && removals.length === 0
              ? previous
              : [...(side === 'with' ? changes : previous), ...removals];
          if (wanted !== shown)
            await step.once(`proof-${label}-${side}`, z.null(), async () => {
              await workspace.overwriter.switchTo(workspace.repo, await treeOf(wanted));
              await replaceTrackedLinks(origin.repo, workspace.repo);
              return null;
            });
          shown = wanted;
          const options = {
            runsTests: now !== own,
            env: { ...isolation(step, workspace), ...env },
            aside: `${side} the change`,
          };
          return runCheck(step, workspace, `${side}-change-${label}`, now.command, options);
        });
      if (own && (await trial('check', own, WHOLE)) === 'proven') return 'proven';
      if (!tested) return 'unshown';
      const narrowing = await narrowTo(origin.repo, head, tests, textBehind(tested.command, origin.workdir));
      const canNarrow = tested.tests && (narrowing.removals.length > 0 || Object.keys(narrowing.env).length > 0);
      const narrow = canNarrow ? await trial('new-tests', tested, narrowing) : 'unshown';
      return narrow === 'unshown' ? trial('all-tests', tested, WHOLE) : narrow;
    },
  );
}

/**
 * A failure without the change may be the private checkout's doing. So unless it is that of a named test among others
 * that pass, in a checkout that lacks none of the person's files, the same must be seen to pass there with the change.
 */
async function compare(
  step: Step,
  now: CheckResult,
  { isOwnCheck, lacksFiles }: { isOwnCheck: boolean; lacksFiles: boolean },
  runOn: (side: 'with' | 'without') => Promise<CheckResult>,
): Promise<Proof> {
  const testsOf = ({ tests }: CheckResult): TestResults => readTestsById(step.run, tests) ?? { passed: [], failed: [] };
  const without = await runOn('without');
  const [before, after] = [testsOf(without), testsOf(now)];
  const [passesNow, failsNow] = [new Set(after.passed), new Set(after.failed)];
  if (without.interrupted) return 'unshown';
  if (!lacksFiles && before.passed.length > 0 && before.failed.some((name) => passesNow.has(name))) return 'proven';
  if ((without.green || before.failed.length > 0) && before.failed.every((name) => failsNow.has(name)))
    return 'passes-anyway';
  const control = await runOn('with');
  const { passed, failed } = testsOf(control);
  const passedBefore = new Set(before.passed);
  if (passed.some((name) => !passedBefore.has(name)) || (control.green && (isOwnCheck || !control.tests)))
    return 'proven';
  return passed.length > 0 && failed.every((name) => failsNow.has(name)) ? 'passes-anyway' : 'unshown';
}

/** Keeps tools from finding the changed source in the person's folder, or a cache of it. */
function isolation({ run }: Step, { workdir, confinement }: Workspace): Record<string, string> {
  const source = join(workdir, 'src');
  const isPython = isDirectory(source) && ['pyproject.toml', 'setup.py'].some((file) => isFile(join(workdir, file)));
  return {
    PYTHONDONTWRITEBYTECODE: '1',
    // An editable install leads to the person's folder.
    ...(isPython && { PYTHONPATH: [source, process.env.PYTHONPATH].filter(Boolean).join(delimiter) }),
    // Cargo would build every dependency again for each task.
    ...(confinement.kind === 'none' && { CARGO_TARGET_DIR: proofBuildOf(run.directory) }),
  };
}
