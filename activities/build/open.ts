import { join } from 'node:path';
import type { GraphNode } from '../../core/graph.ts';
import { writeDefinition } from '../../store/definition.ts';
import { writeStored } from '../../system/disk/json.ts';
import { checkStartingTree, gatesTask, startingChecksSchema } from '../checks/starting-tree.ts';
import type { Step } from '../step/step.ts';
import { buildOf, mergedRef, reportComponent } from './build.ts';

const GATES_COMPONENT = 'red-gates';

/**
 * Checks the starting tree. Gates that are red already become a component on which every other depends. A stop gives
 * no components.
 */
export async function openBuild(step: Step): Promise<GraphNode[]> {
  const { run } = step;
  const { red, suite, interrupted } = await step.once('survey', startingChecksSchema, () =>
    checkStartingTree(step, run.workspace, {}),
  );
  if (interrupted) return [];
  writeStored(join(run.directory, 'start.json'), { suiteGreen: suite?.green ?? false });
  const build = buildOf(run);
  if (red.length > 0 && !build.components.some(({ name }) => name === GATES_COMPONENT)) {
    for (const component of build.components) component.dependsOn = [GATES_COMPONENT, ...component.dependsOn];
    const chore = { dependsOn: [], weight: 1, plan: null, validation: null, interface: '', files: [], taskKey: null };
    build.components.unshift({ ...chore, name: GATES_COMPONENT, tasks: [gatesTask(red)] });
    writeDefinition(run.home, run.definition);
  }
  await run.workspace.repo.git(['update-ref', mergedRef(run), (await run.workspace.repo.head()).sha]);
  for (const { name } of build.components) reportComponent(step, name, 'pending', 'pending');
  return build.components.map(({ name, dependsOn, weight }) => ({ name, dependsOn, weight }));
}
