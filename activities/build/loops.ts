import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { INTEGRATION, type PreparedLoop, SKIPPED } from '../../core/build.ts';
import { distinct } from '../../core/lists.ts';
import { childOptions } from '../../core/options.ts';
import { intentOf } from '../../plan/intent.ts';
import { type Checkout, workspaceExists } from '../../store/checkout.ts';
import { skippedOf } from '../../store/decisions.ts';
import { type Component, createDefinition, findDefinition, type Job, NO_JOB } from '../../store/definition.ts';
import { recordFiles } from '../../store/files.ts';
import { runDirectory } from '../../store/home.ts';
import { readBytes } from '../../system/disk/files.ts';
import { readRebuildable } from '../../system/disk/json.ts';
import { isInside, movePath } from '../../system/disk/paths.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { buildOf, buildStartSchema, componentOf, reportComponent } from './build.ts';
import { makeCheckout } from './worktrees.ts';

// Sets up the child loops of a build: one per component, and those that work on the merged tree.

/** A loop in a worktree. Its records lie outside the tree, so that no two loops' files can ever conflict. */
export function writeLoop(
  run: Run,
  checkout: Checkout,
  loop: { id: string; component: string; judges: boolean; plan: string | null; job: Partial<Job> },
): string {
  const key = `${run.definition.key}/${loop.id}`;
  const directory = runDirectory(run.home, key);
  const own = (name: string): string => join(directory, name);
  mkdirSync(directory, { recursive: true });
  writeAtomically(own('MEMORIES.md'), readBytes(run.files.memories) ?? '');
  const { files } = checkout;
  const { file, components } = buildOf(run);
  // The compose file and the other components' plans say what is checked, so this loop may not change them.
  const rules = distinct([file, ...components.map(({ plan }) => plan)])
    .filter((path) => isInside(run.workspace.repo.info.root, path))
    .map((path) => movePath(path, run.definition.repo.root, checkout.repo.root));
  const suiteGreen =
    loop.component === INTEGRATION ||
    Boolean(readRebuildable(join(run.directory, 'start.json'), buildStartSchema)?.suiteGreen);
  createDefinition(run.home, {
    ...run.definition,
    ...checkout,
    key,
    workflowId: `${run.definition.workflowId}/${loop.id}`,
    options: childOptions(run.options),
    job: { ...NO_JOB, intent: run.plan ? intentOf(run.plan.read()) : null, ...loop.job },
    foreign: [...checkout.foreign, ...recordFiles(files)],
    files: {
      ...files,
      plan: loop.plan,
      configs: [...files.configs, ...rules.filter((path) => path !== loop.plan)],
      progress: own('PROGRESS.md'),
      ledger: own('COSTS.jsonl'),
      costs: own('COSTS.md'),
      memories: own('MEMORIES.md'),
      reviews: own('REVIEWS.md'),
      logs: join(run.files.logs, loop.id),
    },
    child: { build: run.definition.key, component: loop.component, judges: loop.judges, suiteGreen },
  });
  return key;
}

export async function prepareComponent(step: Step, name: string): Promise<PreparedLoop> {
  const { run } = step;
  const component = componentOf(run, name);
  if (skippedOf(run).has(name)) return { ending: SKIPPED };
  reportComponent(step, name, 'running', 'started');
  // A resumed component goes on in the worktree that it has.
  const earlier = findDefinition(run.home, `${run.definition.key}/${name}`);
  if (earlier && workspaceExists(earlier)) return { run: earlier.key };
  const checkout = await makeCheckout(step, name, component.plan ? [component.plan] : []);
  if ('ending' in checkout) return checkout;
  const plan = component.plan && movePath(component.plan, run.definition.repo.root, checkout.repo.root);
  const others = buildOf(run).components.filter((one) => one !== component);
  const job = {
    tasks: component.tasks,
    checks: distinct([component.plan && component.validation]),
    otherChecks: distinct([...others.map(({ validation }) => validation), buildOf(run).validation]),
    context: describeSurroundings(component, others),
  };
  return { run: writeLoop(run, checkout, { id: name, component: name, judges: true, plan, job }) };
}

function describeSurroundings(
  { name, dependsOn, files, interface: own, taskKey }: Component,
  others: readonly Component[],
): string {
  const used = others.filter((one) => dependsOn.includes(one.name) && one.interface);
  return [
    `You are building "${name}". Other parts are being built at the same time, each in its own copy of the repository, so change only what belongs to yours${files.length > 0 ? `: ${files.join(', ')}` : ''}.`,
    ...(own && !taskKey ? [`Others rely on its interface:\n\n${own}`] : []),
    ...(used.length > 0
      ? [
          'It builds on these, whose code is already in the tree:',
          ...used.map((one) => `### ${one.name}\n\n${one.interface}`),
        ]
      : []),
  ].join('\n\n');
}
