import { join } from 'node:path';
import type { GraphNode } from '../../core/graph.ts';
import type { Ending } from '../../core/status.ts';
import { oneLine } from '../../core/text.ts';
import { startingChecksSchema } from '../../store/attempt.ts';
import type { Build } from '../../store/definition.ts';
import { writeStored } from '../../system/disk/json.ts';
import { gatesTask } from '../checks/starting-tree.ts';
import { rehearse } from '../records/rehearse.ts';
import type { Step } from '../step/step.ts';
import { buildOf, mergedRef, reportComponent } from './build.ts';

const GATES_COMPONENT = 'red-gates';

/**
 * Checks the starting tree. Gates that are red already become a component on which every other depends. A stop gives
 * no components.
 */
export async function openBuild(step: Step): Promise<GraphNode[] | { ending: Ending }> {
  const { run } = step;
  const { red, suite, interrupted, obstacle } = await step.once('survey', startingChecksSchema, () =>
    rehearse(step, run.workspace, { touched: {}, task: buildOf(run).components[0]?.tasks[0], mayHang: null }),
  );
  if (interrupted) return [];
  if (obstacle) return { ending: { state: 'escalated', reason: oneLine(obstacle, 1000) } };
  writeStored(join(run.directory, 'start.json'), { suiteGreen: suite?.green ?? false });
  // `buildOf` gives a copy, and this must change the definition itself.
  const build = run.definition.job.build as Build;
  if (red.length > 0 && !build.components.some(({ name }) => name === GATES_COMPONENT)) {
    for (const component of build.components) component.dependsOn = [GATES_COMPONENT, ...component.dependsOn];
    const chore = { dependsOn: [], weight: 1, plan: null, validation: null, interface: '', files: [], taskKey: null };
    build.components.unshift({ ...chore, name: GATES_COMPONENT, tasks: [gatesTask(red)] });
    run.amend(({ job }) => ({ job: { ...job, build } }));
  }
  await run.workspace.repo.git(['update-ref', mergedRef(run), (await run.workspace.repo.head()).sha]);
  for (const { name } of build.components) reportComponent(step, name, 'pending', 'pending');
  return build.components.map(({ name, dependsOn, weight }) => ({ name, dependsOn, weight }));
}
