import { basename, dirname, join } from 'node:path';
import { quote } from 'shell-quote';
import { UsageError } from '../core/errors.ts';
import { distinct } from '../core/lists.ts';
import type { Plan } from '../core/tasks/plan.ts';
import { countDone } from '../core/tasks/task.ts';
import { isDirectory, isFile, listDirectory } from '../system/disk/files.ts';
import { displayPath, realPath } from '../system/disk/paths.ts';
import { filesOfPlan } from './folder.ts';
import { backlog } from './formats/backlog.ts';
import { beside } from './formats/format.ts';
import { FORMATS, isDataFile } from './formats/index.ts';
import { ANY_LIST } from './formats/prd.ts';
import { NoTasksError, PlanFile } from './index.ts';

// Finds the plans of spec-driven tools, and the files that belong to one.

const MOST_LISTED = 20;
const NOT_PLANS = /^(PROGRESS|COSTS|MEMORIES|REVIEWS|README)\./i;
/** Tasks in the folder of one feature, however they are written. */
const FEATURE = /\/(specs|changes)\/[^/]+\/tasks\.md$/i;

interface Candidate {
  file: PlanFile;
  /** Null if it cannot be read. It is still offered, so that a person sees why. */
  plan: Plan | null;
}

/** The plans that tools keep in a project. */
export function toolPlansIn(project: string): Candidate[] {
  const paths = FORMATS.flatMap((format) => format.plansIn(project));
  // A project may have a `tasks.yml` or a `features.json` for something else.
  return candidatesAmong(paths).filter(({ plan }) => plan?.format !== ANY_LIST);
}

/** The plan that a folder stands for: a feature's, a tool's own folder, or a project. */
export function planInFolder(folder: string, from: string): PlanFile {
  const inside = listDirectory(folder).map((name) => join(folder, name));
  const isTaskList = (path: string): boolean =>
    /^(tasks\.(md|json|ya?ml)|(fix_|implementation_)plan\.md|prd\.json)$/i.test(basename(path));
  const tries = [
    () => inside.filter(isTaskList),
    () => [folder, join(folder, 'tasks')],
    () =>
      [folder, ...ancestorsOf(folder, 3)].flatMap((project) => FORMATS.flatMap((format) => format.plansIn(project))),
    () => inside.filter((path) => (/\.md$/i.test(path) || isDataFile(path)) && !NOT_PLANS.test(basename(path))),
  ];
  for (const [index, paths] of tries.entries()) {
    const found = candidatesAmong(paths().filter((path) => path.startsWith(`${folder}/`) || path === folder));
    const chosen = chooseAmong(index === tries.length - 1 ? found.filter(({ plan }) => plan) : found, from);
    if (chosen) return chosen;
  }
  throw new UsageError(`There is no plan in the folder ${folder}. Give --plan the file that has the tasks.`);
}

/** The only plan with open tasks, or else the only plan. Several are listed, and none is guessed. */
export function chooseAmong(candidates: readonly Candidate[], from: string): PlanFile | null {
  const open = candidates.filter(({ plan }) => !plan || plan.tasks.some(({ status }) => status !== 'done'));
  const [first, second] = open.length > 0 ? open : candidates;
  if (!second) return first?.file ?? null;
  const shown = open.length > 0 ? open : candidates;
  const rows = shown.slice(0, MOST_LISTED).map(({ file: { path }, plan }) => {
    const { done, total } = countDone(plan?.tasks ?? []);
    return `  --plan ${quote([displayPath(from, path)])}  (${plan ? `${plan.format}, ${done} of ${total} done` : 'cannot be read'})`;
  });
  const more = shown.length > MOST_LISTED ? `\n  and ${shown.length - MOST_LISTED} more` : '';
  throw new UsageError(`There are ${shown.length} plans in ${from}. Choose one:\n\n${rows.join('\n')}${more}`);
}

function candidatesAmong(paths: readonly string[]): Candidate[] {
  const exists = (path: string): boolean => isFile(path) || (isDirectory(path) && filesOfPlan(path).length > 0);
  return distinct(paths.filter(exists).map(realPath)).flatMap((path): Candidate[] => {
    const file = new PlanFile(path);
    try {
      return [{ file, plan: file.read() }];
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      return error instanceof NoTasksError ? [] : [{ file, plan: null }];
    }
  });
}

function ancestorsOf(folder: string, levels: number): string[] {
  return levels === 0 ? [] : [dirname(folder), ...ancestorsOf(dirname(folder), levels - 1)];
}

export interface PlanCompany {
  /** The feature's own documents. Null where the format has none, so that the project's spec applies. */
  documents: string[] | null;
  settings: string[];
  /** Its tool would take any other file beside the plan for a task. */
  allowsRecords: boolean;
}

/** What belongs to a plan beside its tasks. */
export function companyOf(plan: Plan, path: string): PlanCompany {
  const isDocument = (file: string): boolean => !NOT_PLANS.test(basename(file)) && !file.includes('/iterations/');
  const format = FORMATS.find(({ name }) => name === plan.format);
  return {
    documents:
      format?.documentsOf?.(path).filter(isFile) ?? (FEATURE.test(path) ? beside(path, '.').filter(isDocument) : null),
    settings: format?.settingsOf?.(path).filter(isFile) ?? [],
    allowsRecords: format !== backlog,
  };
}
