import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { unlessRefused } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import { childOptions } from '../../core/options/options.ts';
import { INTEGRATION, type PreparedLoop, SKIPPED } from '../../core/policy/build.ts';
import { fenced } from '../../core/text.ts';
import { contextOf } from '../../plan/context.ts';
import { intentOf } from '../../plan/intent.ts';
import { skippedOf } from '../../store/decisions.ts';
import {
  branchOf,
  type Component,
  createDefinition,
  findDefinition,
  type Job,
  NO_JOB,
} from '../../store/definition.ts';
import { runDirectory } from '../../store/home.ts';
import { pathInRepo, pathsOutsideWork } from '../../store/paths.ts';
import { blankSnapshot, writeSnapshot } from '../../store/snapshot.ts';
import { isFile, readBytes } from '../../system/disk/files.ts';
import { readRebuildable } from '../../system/disk/json.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import type { Run } from '../step/run.ts';
import type { Step } from '../step/step.ts';
import { buildOf, buildStartSchema, componentOf, mergedRef, reportComponent } from './build.ts';

// Sets up the child loops of a build: one per component, and those that work on the merged tree.

/** Sets up a loop that lands on a ref of its own. Its plan and its records lie with it, so no two loops' can conflict. */
export async function writeLoop(
  run: Run,
  { ref, sha }: { ref: string; sha: string },
  loop: { id: string; component: string; judges: boolean; plan: string | null; job: Partial<Job> },
): Promise<string> {
  const { definition, files, repo } = run;
  const key = `${definition.key}/${loop.id}`;
  const own = (name: string): string => join(runDirectory(run.home, key), name);
  const plan = loop.plan && own(join('plan', basename(loop.plan)));
  const planInRepo = loop.plan && pathInRepo(definition, loop.plan);
  if (loop.plan && plan) cpSync(loop.plan, plan, { recursive: true });
  writeAtomically(own('MEMORIES.md'), readBytes(files.memories) ?? '');
  if (!(await repo.resolve(ref))) await repo.git(['update-ref', ref, sha]);
  const { file, components } = buildOf(run);
  // The compose file and the other components' plans say what is checked, so this loop may not change them.
  const rules = distinct([file, ...components.map((one) => one.plan)]).filter(
    (path) => path !== loop.plan && isFile(path),
  );
  const suiteGreen =
    loop.component === INTEGRATION ||
    Boolean(readRebuildable(join(run.directory, 'start.json'), buildStartSchema)?.suiteGreen);
  writeSnapshot(run.home, { key }, blankSnapshot(sha, loop.job.tasks));
  createDefinition(run.home, {
    ...definition,
    key,
    workflowId: `${definition.workflowId}/${loop.id}`,
    start: { ...definition.start, ref },
    options: childOptions(run.options),
    job: { ...NO_JOB, intent: run.plan ? intentOf(run.plan.read()) : null, ...loop.job },
    excludedPaths: pathsOutsideWork(definition),
    files: {
      ...files,
      plan,
      configs: [...files.configs, ...rules],
      progress: own('PROGRESS.md'),
      ledger: own('COSTS.jsonl'),
      costs: own('COSTS.md'),
      memories: own('MEMORIES.md'),
      reviews: own('REVIEWS.md'),
      agentLog: null,
      logs: join(files.logs, loop.id),
      standsFor: plan && planInRepo ? { [plan]: planInRepo } : {},
    },
    child: { build: definition.key, component: loop.component, judges: loop.judges, suiteGreen },
  });
  return key;
}

export async function prepareComponent(step: Step, name: string): Promise<PreparedLoop> {
  const { run } = step;
  const component = componentOf(run, name);
  if (skippedOf(run).has(name)) return { ending: SKIPPED };
  reportComponent(step, name, 'running', 'started');
  const key = `${run.definition.key}/${name}`;
  if (findDefinition(run.home, key)) return { run: key };
  const start = {
    ref: `refs/heads/${branchOf(run.definition, name)}`,
    sha: await run.repo.git(['rev-parse', mergedRef(run)]),
  };
  const others = buildOf(run).components.filter((one) => one !== component);
  const around =
    component.taskKey && unlessRefused(() => run.plan && contextOf(run.plan.read(), component.taskKey ?? ''));
  const job = {
    tasks: component.tasks,
    checks: distinct([component.plan && component.validation]),
    otherChecks: distinct([...others.map(({ validation }) => validation), buildOf(run).validation]),
    context: [
      describeSurroundings(component, others),
      around && `The plan says this around your task:\n\n${fenced(around, 'markdown')}`,
    ]
      .filter(Boolean)
      .join('\n\n'),
  };
  return { run: await writeLoop(run, start, { id: name, component: name, judges: true, plan: component.plan, job }) };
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
