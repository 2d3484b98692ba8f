import { join } from 'node:path';
import type { Ending } from '../../core/status/status.ts';
import type { GraphNode } from '../../core/tasks/graph.ts';
import { oneLine } from '../../core/text.ts';
import { startingChecksSchema } from '../../store/attempt.ts';
import { loadSnapshot, writeSnapshot } from '../../store/snapshot.ts';
import { writeStored } from '../../system/disk/json.ts';
import { branchTip } from '../land/line.ts';
import { rehearse } from '../opening/rehearse.ts';
import { gatesTask } from '../opening/starting-tree.ts';
import type { Step } from '../step/step.ts';
import { baseRef, buildOf, mergedRef, reportComponent } from './build.ts';

const GATES_COMPONENT = 'red-gates';

/**
 * Checks the starting tree. Gates that are red already become a component on which every other depends. A stop gives
 * no components.
 */
export async function openBuild(step: Step): Promise<GraphNode[] | { ending: Ending }> {
  const { run } = step;
  const snapshot = loadSnapshot(run.home, run.definition);
  const { red, suite, interrupted, obstacle, passable } = await step.once('survey', startingChecksSchema, () =>
    rehearse({ run, step, snapshot }, buildOf(run).components[0]?.tasks[0], snapshot.checks.toldOf),
  );
  if (interrupted) return [];
  if (passable) snapshot.checks.toldOf.push(passable);
  writeSnapshot(run.home, run.definition, snapshot);
  if (obstacle) return { ending: { state: 'escalated', reason: oneLine(obstacle, 1000) } };
  writeStored(join(run.directory, 'start.json'), { suiteGreen: suite?.green ?? false });
  const build = buildOf(run);
  if (red.length > 0 && !build.components.some(({ name }) => name === GATES_COMPONENT)) {
    for (const component of build.components) component.dependsOn = [GATES_COMPONENT, ...component.dependsOn];
    const chore = { dependsOn: [], weight: 1, plan: null, validation: null, interface: '', files: [], taskKey: null };
    build.components.unshift({ ...chore, name: GATES_COMPONENT, tasks: [gatesTask(red)] });
    run.amend(({ job }) => ({ job: { ...job, build } }));
  }
  const start = (await branchTip(run)) ?? run.definition.start.sha;
  for (const ref of [mergedRef(run), baseRef(run)]) await run.repo.git(['update-ref', ref, start]);
  for (const { name } of build.components) reportComponent(step, name, 'pending', 'pending');
  return build.components.map(({ name, dependsOn, weight }) => ({ name, dependsOn, weight }));
}
