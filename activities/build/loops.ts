import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { INTEGRATION, type PreparedLoop } from '../../core/build.ts';
import type { GraphNode } from '../../core/graph.ts';
import { distinct } from '../../core/lists.ts';
import { childOptions } from '../../core/options.ts';
import { STOPPED } from '../../core/policy.ts';
import type { ComponentSummary } from '../../core/status.ts';
import { oneLine } from '../../core/text.ts';
import { checkConfinement } from '../../project/preflight.ts';
import { moveToWorktree } from '../../project/worktrees.ts';
import {
  type Build,
  branchOf,
  type Component,
  findDefinition,
  type Job,
  NO_JOB,
  type RunDefinition,
  refsOf,
  workspaceExists,
  writeDefinition,
} from '../../store/definition.ts';
import { loadFacts } from '../../store/facts.ts';
import { recordFiles } from '../../store/files.ts';
import { runDirectory } from '../../store/home.ts';
import { readBytes } from '../../system/disk/files.ts';
import { readStored, writeStored } from '../../system/disk/json.ts';
import { isInside } from '../../system/disk/paths.ts';
import { writeAtomically } from '../../system/disk/write.ts';
import { Repo } from '../../system/git/repo.ts';
import { runCheck } from '../checks/check.ts';
import { checkStartingTree, gatesTask } from '../checks/survey.ts';
import type { Run } from '../step/run.ts';
import type { Stage } from '../step/step.ts';

// Sets up the child loops of a build: one per component, and those that work on the merged tree.

const GATES_COMPONENT = 'red-gates';

export function buildOf({ definition }: Run): Build {
  return definition.job.build as Build;
}

export function componentOf(run: Run, name: string): Component {
  return buildOf(run).components.find((one) => one.name === name) as Component;
}

/** The last commit on which every merge so far was green. */
export function mergedRef({ definition }: Run): string {
  return `${refsOf(definition)}/+merged`;
}

export function reportComponent(stage: Stage, name: string, state: ComponentSummary['state'], label: string): void {
  const { home, definition } = stage.run;
  const child = findDefinition(home, `${definition.key}/${name}`);
  const saved = child && loadFacts(home, child).state;
  const iterations = saved && 'iterations' in saved ? saved.iterations : 0;
  stage.emit(`${name}/${label}`, { type: 'component', summary: { name, state, iterations }, stage: label });
}

/** Looks at the starting tree. Gates that are red already become a component on which every other depends. A stop gives no components. */
export async function openBuild(stage: Stage): Promise<GraphNode[]> {
  const { run } = stage;
  const { red, suite, interrupted } = await stage.once('survey', () => checkStartingTree(stage));
  if (interrupted) return [];
  writeStored(join(run.directory, 'start.json'), { suiteGreen: suite?.green ?? false });
  const build = buildOf(run);
  if (red.length > 0 && !build.components.some(({ name }) => name === GATES_COMPONENT)) {
    for (const component of build.components) component.dependsOn = [GATES_COMPONENT, ...component.dependsOn];
    const chore = { dependsOn: [], weight: 1, plan: null, validation: null, interface: '', files: [], taskKey: null };
    build.components.unshift({ ...chore, name: GATES_COMPONENT, tasks: [gatesTask(red)] });
    writeDefinition(run.home, run.definition);
  }
  await run.repo.git(['update-ref', mergedRef(run), (await run.repo.head()).sha]);
  for (const { name } of build.components) reportComponent(stage, name, 'pending', 'pending');
  return build.components.map(({ name, dependsOn, weight }) => ({ name, dependsOn, weight }));
}

/** A worktree of the build, ready to use: with its ignored files, and after the `setup` command. */
export async function makeWorkspace(
  stage: Stage,
  name: string,
  extra: readonly string[],
): Promise<RunDefinition | PreparedLoop> {
  const { run } = stage;
  const { definition, options } = run;
  const directory = join(run.directory, 'worktrees', name);
  const branch = branchOf(definition, name);
  const workspace = await stage.once(`${name}.worktree`, async () =>
    moveToWorktree(
      { ...definition, options: { ...options, copy: [...(options.copy ?? []), ...extra] } },
      directory,
      branch,
      // A worktree that a person has removed is made again from its branch.
      (await run.repo.resolve(`refs/heads/${branch}`)) ?? mergedRef(run),
    ),
  );
  if (options.devcontainer) await checkConfinement(run.home, workspace);
  const setup =
    options.setup && (await runCheck(stage, `${name}-setup`, options.setup, { within: workspace, mayBeEmpty: true }));
  if (!setup || setup.green) return workspace;
  return {
    ending: setup.interrupted
      ? STOPPED
      : {
          state: 'escalated',
          reason: `its setup command failed (${setup.summary}): ${oneLine(setup.output.slice(-400), 400)}`,
        },
  };
}

function pathIn(workspace: RunDefinition, { repo }: Run, path: string): string {
  return isInside(repo.info.root, path) ? join(workspace.repo.root, repo.path(path)) : path;
}

/** A loop in a worktree. Its records lie outside the tree, so that no two loops' files can ever conflict. */
export function writeLoop(
  run: Run,
  workspace: RunDefinition,
  loop: { id: string; component: string; judges: boolean; plan: string | null; job: Partial<Job> },
): string {
  const key = `${run.definition.key}/${loop.id}`;
  const directory = runDirectory(run.home, key);
  const own = (name: string): string => join(directory, name);
  mkdirSync(directory, { recursive: true });
  writeAtomically(own('MEMORIES.md'), readBytes(run.files.memories) ?? '');
  const { files } = workspace;
  const { file, components } = buildOf(run);
  // The compose file and the other components' plans say what is checked, so they are not this loop's to change.
  const rules = distinct([file, ...components.map(({ plan }) => plan)])
    .filter((path) => isInside(run.repo.info.root, path))
    .map((path) => pathIn(workspace, run, path));
  const suiteGreen =
    loop.component === INTEGRATION ||
    Boolean(readStored<{ suiteGreen: boolean }>(join(run.directory, 'start.json'))?.suiteGreen);
  writeDefinition(run.home, {
    ...workspace,
    key,
    workflowId: `${run.definition.workflowId}/${loop.id}`,
    options: childOptions(run.options),
    job: { ...NO_JOB, ...loop.job },
    foreign: [...workspace.foreign, ...recordFiles(files)],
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

export async function prepareComponent(stage: Stage, name: string): Promise<PreparedLoop> {
  const { run } = stage;
  const component = componentOf(run, name);
  reportComponent(stage, name, 'running', 'started');
  // A resumed component goes on in the worktree that it has.
  const earlier = findDefinition(run.home, `${run.definition.key}/${name}`);
  if (earlier && workspaceExists(earlier)) return { run: earlier.key };
  const workspace = await makeWorkspace(stage, name, component.plan ? [component.plan] : []);
  if (!('key' in workspace)) return workspace;
  const plan = component.plan && pathIn(workspace, run, component.plan);
  const others = buildOf(run).components.filter((one) => one !== component);
  const job = {
    tasks: component.tasks,
    checks: distinct([component.plan && component.validation]),
    otherChecks: distinct([...others.map(({ validation }) => validation), buildOf(run).validation]),
    context: describeSurroundings(component, others),
  };
  return { run: writeLoop(run, workspace, { id: name, component: name, judges: true, plan, job }) };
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

/** The worktree in which merges are made and the integration pass runs. It is made when first needed. */
export async function mergedWorkspace(stage: Stage): Promise<RunDefinition | PreparedLoop> {
  const file = join(stage.run.directory, 'merged.json');
  const earlier = readStored<RunDefinition>(file);
  const workspace = earlier && workspaceExists(earlier) ? earlier : await makeWorkspace(stage, INTEGRATION, []);
  if ('key' in workspace) writeStored(file, workspace);
  return workspace;
}

export async function resetTo(workspace: RunDefinition, commit: string): Promise<void> {
  const repo = new Repo(workspace.repo);
  await repo.git(['reset', '-q', '--hard', commit]);
  const kept = [...workspace.foreign, ...recordFiles(workspace.files)].filter((path) => isInside(repo.info.root, path));
  await repo.git(['clean', '-fdq', ...kept.flatMap((path) => ['-e', `/${repo.path(path)}`])]);
}
