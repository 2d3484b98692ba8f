import { oneLine } from '../../core/text.ts';
import { setupOf } from '../../project/install.ts';
import type { CheckResult } from '../../store/attempt.ts';
import type { Workspace } from '../../system/workspace.ts';
import type { Step } from '../step/step.ts';
import { runCheck } from './check.ts';
import { runHook } from './hooks.ts';

/** Makes a new worktree usable. Gives the set-up's result if that keeps the run from going on, and otherwise null. */
export async function setUpWorktree(step: Step, workspace: Workspace, name: string): Promise<CheckResult | null> {
  const { run } = step;
  const { sha } = await workspace.repo.head();
  const refusal = await runHook(step, workspace, name, ['post-checkout', '0'.repeat(sha.length), sha, '1']);
  if (refusal) run.warn(refusal);
  const setup = setupOf(run.definition);
  if (!setup) return null;
  const result = await runCheck(step, workspace, name, setup.command, { mayBeEmpty: true, isSetup: true });
  if (result.green) return null;
  if (setup.isRequired || result.interrupted) return result;
  run.warn(
    `\`${setup.command}\` failed in a new worktree (${result.summary}), which goes on without it. Name another command with --setup`,
  );
  return null;
}

export function describeFailedSetup({ command, summary, output }: CheckResult): string {
  return `setup command failed (${summary}): ${oneLine(output.slice(-400), 400)} The command was \`${oneLine(command)}\`. Resume once it works, or with another --setup`;
}
