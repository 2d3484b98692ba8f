import * as z from 'zod';
import { oneLine } from '../../core/text.ts';
import { namesOwnFile } from '../../project/records.ts';
import { textBehind } from '../../project/survey/behind.ts';
import type { CheckResult } from '../../store/attempt.ts';
import { OWN_RECORDS } from '../../store/files.ts';
import { digest } from '../../system/disk/digest.ts';
import type { Change } from '../../system/git/repo.ts';
import type { Workspace } from '../../system/workspace.ts';
import { keepRecordsLocal } from '../step/local-records.ts';
import type { Step } from '../step/step.ts';
import { canCheckApart } from './apart.ts';
import { type CheckedWork, type Checker, checkPrivately, checkWork, type WorkToCheck } from './beside-person.ts';
import { runCheck } from './check.ts';

/** Whether output names one of the engine's files, and none of these paths, which are the work's. */
export function blamesOwnFiles({ run }: Step, output: string, work: readonly string[]): boolean {
  const isNamed = (path: string): boolean => output.includes(path.split('/').slice(-2).join('/'));
  return !run.definition.child && namesOwnFile(output, run.files) && !work.some(isNamed);
}

/**
 * If a check is red because of the engine's own files, moves those out of the tree for the rest of the run, and gives
 * true. The check is then to be run again.
 */
export async function stepAsideFor(
  step: Step,
  workspace: Workspace,
  name: string,
  results: readonly CheckResult[],
  work: { head: string; tree: string; changes: readonly Change[] },
): Promise<boolean> {
  const red = results.filter(({ green, interrupted }) => !green && !interrupted);
  if (red.length === 0) return false;
  const culprit = await step.once(`${name}.own-files`, z.string().nullable(), async () => {
    for (const result of red) {
      const paths = work.changes.map(({ path }) => path);
      if (blamesOwnFiles(step, result.output, paths) || (await isSilentAboutThem(step, workspace, name, result, work)))
        return result.command;
    }
    return null;
  });
  if (culprit) await keepRecordsLocal(step, `\`${oneLine(culprit, 120)}\` fails on the engine's own files`);
  return culprit !== null;
}

/** Like `checkWork`, but no check stays red because of the engine's own files. */
export async function checkWithoutOwnFaults(
  step: Step,
  workspace: Workspace,
  name: string,
  work: WorkToCheck,
  checker: Checker,
): Promise<CheckedWork> {
  const first = await checkWork(step, workspace, name, work, checker);
  if (checker.passes(first.results) || !(await stepAsideFor(step, workspace, name, first.results, work))) return first;
  const second = await checkWork(step, workspace, `${name}-again`, work, checker);
  return { ...second, absorbed: [...first.absorbed, ...second.absorbed] };
}

/** A search such as `grep -q` names no file, so it is tried in a checkout without the engine's. */
async function isSilentAboutThem(
  step: Step,
  workspace: Workspace,
  name: string,
  { command, output }: CheckResult,
  work: { head: string; tree: string; changes: readonly Change[] },
): Promise<boolean> {
  const { files, definition } = step.run;
  const { repo, workdir } = workspace;
  const canTry = !files.areLocal && !definition.child && repo.info.kind !== 'shadow' && canCheckApart(workspace);
  if (!canTry || output || !/\bgit grep|\brg\b|grep .*-\w*r/i.test(textBehind(command, workdir))) return false;
  const removals = OWN_RECORDS.map((record) => ({ path: repo.path(files[record]), before: null, after: null }));
  const { results } = await checkPrivately(
    step,
    workspace,
    `${name}-without-${digest(command).slice(0, 6)}`,
    { ...work, changes: [...work.changes, ...removals], persons: [], aside: [], mayChange: null },
    { run: async (place, id) => [await runCheck(step, place, id, command, { mayBeEmpty: true })], passes: () => true },
  );
  return results.every(({ green }) => green);
}
