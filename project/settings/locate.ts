import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { distinct } from '../../core/lists.ts';
import type { Options, ParsedOptions } from '../../core/options/options.ts';
import { chooseAmong, type PlanCompany, planInFolder, toolPlansIn } from '../../plan/find.ts';
import { PlanFile, TASK_EXAMPLE } from '../../plan/index.ts';
import type { RunFiles } from '../../store/files.ts';
import { filesUnder, isDirectory, isFile, listDirectory } from '../../system/disk/files.ts';
import { isInside, realPath } from '../../system/disk/paths.ts';
import { configFiles } from './config.ts';

export const PLAN_PLACES = [
  'ralph/PLAN.md',
  '.wgm/IMPLEMENTATION_PLAN.md',
  'IMPLEMENTATION_PLAN.md',
  '.ralph/fix_plan.md',
  'fix_plan.md',
  'PLAN.md',
  'prd.json',
  'scripts/ralph/prd.json',
];
const MAX_SPECS = 100;

/** The file, or the one whose name differs from it in case alone. */
function anyCase(path: string): string {
  if (isFile(path)) return path;
  const twin = listDirectory(dirname(path)).find((name) => name.toLowerCase() === basename(path).toLowerCase());
  return twin ? join(dirname(path), twin) : path;
}

/** A path that is given is relative to the workdir. One that exists only relative to this folder means that file. */
export function resolveGivenPaths<T extends ParsedOptions>(given: T): T {
  const paths = (['plan', 'gates', 'promptFile', 'scenarios', 'mcpConfig'] as const).flatMap((option) => {
    const path = given[option];
    return typeof path === 'string' && !existsSync(resolve(given.workdir ?? '.', path)) && existsSync(path)
      ? [[option, resolve(path)]]
      : [];
  });
  return { ...given, ...Object.fromEntries(paths) };
}

/** The plan that is named, or the first at one of `PLAN_PLACES`. */
export function findPlan(directory: string, named: string | undefined): PlanFile | null {
  const path = named && realPath(resolve(directory, named));
  if (path) return isDirectory(path) ? planInFolder(path, directory) : new PlanFile(path);
  const places = PLAN_PLACES.map((place) => join(directory, place));
  const found = places.find(isFile) ?? places.map(anyCase).find(isFile);
  return found ? new PlanFile(realPath(found)) : null;
}

/** The same, or else the one that a spec-driven tool keeps. */
export function requirePlan(directory: string, named: string | undefined): PlanFile {
  const plan = findPlan(directory, named) ?? chooseAmong(toolPlansIn(directory), directory);
  if (plan) return plan;
  const spec = ['SPEC.md', 'ralph/SPEC.md'].map((place) => anyCase(join(directory, place))).find(isFile);
  if (spec) {
    const path = relative(directory, spec);
    throw new UsageError(
      `There is no plan in ${directory}, but there is a spec. Have it planned and built with \`ralph run ${path}\`, or only planned with \`ralph plan ${path}\`.`,
    );
  }
  throw new UsageError(
    `There is no plan in ${directory}. Looked for ${PLAN_PLACES.join(', ')}, and the tasks of spec-driven tools.\nWrite PLAN.md with tasks like this:\n\n${TASK_EXAMPLE}`,
  );
}

/** Where a run's files are: beside the plan, or without one in `ralph/`. */
export function locateFiles(
  directory: string,
  plan: string | null,
  key: string,
  options: Options,
  company: PlanCompany | null,
): RunFiles {
  const folder = plan && company?.allowsRecords !== false ? dirname(plan) : join(directory, 'ralph');
  const named = (path: string | undefined): string | undefined => path && realPath(resolve(directory, path));
  const prompt = named(options.promptFile);
  if (prompt && !isFile(prompt)) throw new UsageError(`There is no prompt file at ${prompt}. Correct --prompt-file.`);
  const scenarios = named(options.scenarios) ?? join(directory, 'scenarios');
  if (options.scenarios && !isDirectory(scenarios))
    throw new UsageError(`There is no folder at ${scenarios}. Correct --scenarios.`);
  if (isInside(realPath(scenarios), directory))
    throw new UsageError(`${scenarios} holds the project itself. Give --scenarios a folder of their own.`);
  const hasScenarios = filesUnder(scenarios).some((file) => /\.ya?ml$/i.test(file));
  const logs = join(named(options.logDir) ?? join(folder, 'iterations'), key);
  const memories = join(directory, '.wgm', 'memories.md');
  return {
    plan,
    progress: join(folder, 'PROGRESS.md'),
    ledger: join(folder, 'COSTS.jsonl'),
    costs: join(folder, 'COSTS.md'),
    memories: isFile(memories) || basename(folder) === '.wgm' ? memories : join(folder, 'MEMORIES.md'),
    reviews: first(join(folder, 'REVIEWS.md'), join(directory, 'REVIEWS.md')),
    agentLog: plan?.endsWith('.json') ? join(folder, 'progress.txt') : null,
    stop: options.stopFile
      ? [named(options.stopFile) ?? '']
      : [join(folder, 'STOP'), ...(folder === directory ? [] : [join(directory, 'STOP')])],
    logs,

    prompt: prompt ?? first(join(folder, 'PROMPT.md'), join(directory, 'PROMPT.md')),
    specs: specsOf(directory, folder, plan, company?.documents ?? null),
    configs: [...configFiles(directory, options), ...(company?.settings ?? [])],
    templates: join(directory, 'ralph', 'prompts'),
    scenarios: hasScenarios ? scenarios : null,
    standsFor: {},
  };
}

const first = (...paths: [string, ...string[]]): string => paths.map(anyCase).find(isFile) ?? paths[0];

/** A feature in a folder of its own has its own documents, and those of the other features under `specs/` are not its spec. */
function specsOf(directory: string, folder: string, plan: string | null, documents: string[] | null): string[] {
  const main = first(join(folder, 'SPEC.md'), join(directory, 'SPEC.md'), join(directory, 'ralph', 'SPEC.md'));
  const specFolders = documents && folder !== directory ? [] : [join(folder, 'specs'), join(directory, 'specs')];
  const others = specFolders
    .flatMap(filesUnder)
    .filter((file) => /\.md$/i.test(file) && !/\/(PROGRESS|COSTS|MEMORIES)\.md$|\/iterations\//.test(file));
  return distinct([...(documents ?? []), main, ...others])
    .filter((file) => file !== plan)
    .slice(0, MAX_SPECS);
}
