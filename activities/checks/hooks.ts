import { oneLine, plainText } from '../../core/text.ts';
import type { Place } from '../../system/confinement.ts';
import { hookCommand } from '../../system/git/hooks.ts';
import type { Step } from '../step/step.ts';
import { describeEnd, runCommand } from './command.ts';

/** Runs one of the repository's hooks as git would, but confined and stoppable. Gives why it failed, or null. */
export async function runHook(
  step: Step,
  place: Place,
  id: string,
  [hook = '', ...args]: string[],
  input = '',
): Promise<string | null> {
  const { root } = place.repo.info;
  const argv = hookCommand(place.repo.info, hook);
  if (!argv) return null;
  const command = { argv: [...argv, ...args], stdin: input, commits: true };
  const { finished, output } = await runCommand(
    step,
    { workdir: root, repo: place.repo, confinement: place.confinement, env: place.env },
    `${id}-${hook}`,
    command,
  );
  if (finished.end === 'exited' && finished.exitCode === 0) return null;
  return `the ${hook} hook failed (${describeEnd(finished, step.run.options.checkTimeout)}): ${oneLine(plainText(output).trim().slice(-400), 400)}`;
}
