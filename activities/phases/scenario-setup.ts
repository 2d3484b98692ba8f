import { basename, join } from 'node:path';
import type { Checkout } from '../../checkouts/checkout.ts';
import { commandsInData } from '../../plan/words/commands.ts';
import { checkCommand } from '../../project/checks/rehearsal.ts';
import type { Holdout } from '../../project/settings/scenarios.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { describeEnd, runCommand } from '../checks/command.ts';
import type { Step } from '../step/step.ts';

/** The engine runs the commands of a scenario's `setup`. Its sentences are for the judge. */
export function setupOf({ setup }: Holdout): { commands: string[]; sentences: string[] } {
  return {
    commands: setup.flatMap(commandsInData),
    sentences: setup.filter((text) => commandsInData(text).length === 0),
  };
}

/** Gives why the set-up failed, or null. That reason goes into the workspace's logs, so it quotes nothing of the scenario. */
export async function setUpScenario(
  step: Step,
  name: string,
  scenario: Holdout,
  checkout: Checkout,
  variables: Record<string, string>,
): Promise<string | null> {
  const { run } = step;
  for (const [index, command] of setupOf(scenario).commands.entries()) {
    const { argv, env } = checkCommand(command);
    const { finished, output } = await runCommand(step, checkout, `${name}-${index}`, {
      argv,
      env: { ...env, ...variables },
    });
    if (finished.exitCode === 0) continue;
    const log = join(run.directory, 'holdout', `${step.serial}-${name}.log`);
    writeAtomically(log, run.secrets.redact(`$ ${command}\n${output}`));
    const ending = describeEnd(finished, run.options.checkTimeout);
    return `the setup of a scenario in ${basename(scenario.key.replace(/#\d+$/, ''))} failed (${ending}). Its output is in ${log}`;
  }
  return null;
}
