import * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { type Scenario, scenarioSchema } from '../../core/options/scenario.ts';
import { filesUnder } from '../../system/disk/files.ts';
import { readYaml } from '../../system/disk/yaml-file.ts';

const MAX_SCENARIOS = 200;
const KEYS = [...Object.keys(scenarioSchema.shape), 'action', 'expect', 'scenarios'];

export type Holdout = Scenario & { key: string };

/** Every scenario in a folder. A file holds one, or a list of them. */
export function readScenarios(directory: string | null): Holdout[] {
  const files = directory ? filesUnder(directory).filter((file) => /\.ya?ml$/i.test(file)) : [];
  const scenarios = files.slice(0, MAX_SCENARIOS + 1).flatMap((file) => {
    const yaml = readYaml(file, KEYS);
    if (yaml.value === null) throw yaml.errorAt([], 'this file is empty. Write a scenario in it, or remove it.');
    const under = Object(yaml.value).scenarios ? ['scenarios'] : [];
    try {
      const found =
        Array.isArray(yaml.value) || under.length > 0
          ? yaml.parse(z.array(scenarioSchema), under)
          : [yaml.parse(scenarioSchema)];
      return found.map((scenario, index) => ({ ...scenario, key: `${file}#${index}` }));
    } catch (error) {
      if (error instanceof UsageError)
        error.message +=
          ' A scenario has a name, and steps of action and expect. If this folder holds something else, point --scenarios at an empty one.';
      throw error;
    }
  });
  if (scenarios.length <= MAX_SCENARIOS) return scenarios;
  throw new UsageError(
    `${directory} has more than ${MAX_SCENARIOS} scenarios, each of which costs an agent call. Keep fewer.`,
  );
}
