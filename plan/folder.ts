import { basename, dirname, join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { emptyPlan, MAX_TASKS, type Plan, type PlanTask } from '../core/tasks/plan.ts';
import { isDirectory, isFile, listDirectory, sizeOf } from '../system/disk/files.ts';
import { decode, MAX_FILE_BYTES, readUserBytes, type UserText } from '../system/disk/user-text.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { holdBack } from './data/entries.ts';
import { backlog } from './formats/backlog.ts';

// Backlog.md's plan is a folder with a file for each task. It is handled as one text, in which each file follows its
// name, so that reading and ticking need no other code.

const BETWEEN = '\0';

/** The files that a plan is kept in. */
export function filesOfPlan(path: string): string[] {
  if (!isDirectory(path)) return [path];
  return listDirectory(path)
    .filter((name) => /^[a-z]+-\d.*\.md$/i.test(name))
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .map((name) => join(path, name))
    .filter(isFile);
}

export interface PlanText {
  text: string;
  write(text: string): void;
}

export function openFolder(folder: string): PlanText {
  const paths = filesOfPlan(folder);
  if (paths.length > MAX_TASKS) throw new UsageError(`${folder} has more than ${MAX_TASKS} tasks. Archive some.`);
  if (paths.reduce((sum, path) => sum + sizeOf(path), 0) > MAX_FOLDER_BYTES)
    throw new UsageError(`The tasks in ${folder} have more than 16 MiB. Archive some.`);
  const files = paths.map((path): UserText => decode(readUserBytes(path) ?? Buffer.alloc(0)));
  const binary = paths.find((_, index) => files[index]?.text.includes(BETWEEN));
  if (binary) throw new UsageError(`${binary}:1: this is not text. Save it as UTF-8, or move it away.`);
  return {
    text: paths
      .flatMap((path, index) => [basename(path), files[index]?.text])
      .map((part) => BETWEEN + part)
      .join(''),
    write(text) {
      for (const [index, part] of partsOf(text).entries()) {
        const file = files[index];
        if (file && part.text !== file.text) writeAtomically(join(folder, part.name), file.encode(part.text));
      }
    },
  };
}

/** Finished tasks stay in the folder with their notes, so it may be larger than one file. */
const MAX_FOLDER_BYTES = 8 * MAX_FILE_BYTES;

export const isFolderText = (text: string, path: string): boolean =>
  (text === '' || text.startsWith(BETWEEN)) && isDirectory(path);

function partsOf(text: string): { name: string; text: string; start: number }[] {
  return [...text.matchAll(/\0([^\0]*)\0([^\0]*)/g)].map(({ index, 1: name = '', 2: part = '' }) => ({
    name,
    text: part,
    start: index + name.length + 2,
  }));
}

export function readFolder(text: string, folder: string): Plan {
  const plan = { ...emptyPlan(backlog.name, text), preamble: '' };
  for (const { name: file, text: part, start } of partsOf(text)) {
    const own = backlog.read(part, join(folder, file));
    if (!own) plan.leftOut.push({ file, line: 1, text: file, why: 'it has no id, title and status at its top' });
    for (const task of own?.tasks ?? []) {
      const sites = task.sites.map((site) => ({ ...site, start: site.start + start, end: site.end + start }));
      plan.tasks.push({ file, ...task, sites });
    }
    plan.leftOut.push(...(own?.leftOut ?? []).map((one) => ({ ...one, file })));
    plan.doubts.push(...(own?.doubts ?? []).map((one) => ({ ...one, file })));
    plan.warnings.push(...(own?.warnings ?? []).map((one) => `${file}, ${one}`));
  }
  const by = (index: number, a: PlanTask, b: PlanTask): number => (a.order?.[index] ?? 0) - (b.order?.[index] ?? 0);
  plan.tasks.sort((a, b) => by(0, a, b) || by(1, a, b));
  linkAcrossFolders(plan, folder);
  return plan;
}

/** A dependency may have moved to the finished tasks, or still be a draft. A task with subtasks comes after them. */
function linkAcrossFolders(plan: Plan, folder: string): void {
  const idsIn = (name: string): string[] =>
    listDirectory(join(dirname(folder), name)).map((file) => file.split(' ')[0] ?? '');
  // `task-7`, `BACK-007` and `7` are the same task.
  const numberOf = (id: string): string => id.replace(/^[a-z]+-/i, '').replace(/\b0+(?=\d)/g, '');
  const finished = new Set(idsIn('completed').map(numberOf));
  const drafts = idsIn('drafts');
  const tasks = new Map(plan.tasks.map((task) => [numberOf(task.id), task]));
  for (const task of plan.tasks)
    task.dependsOn = task.dependsOn.flatMap((id) => {
      if (/^draft-/i.test(id)) return [id];
      return tasks.get(numberOf(id))?.id ?? (finished.has(numberOf(id)) || task.status === 'done' ? [] : [id]);
    });
  for (const task of plan.tasks) {
    const parent = task.parent ? tasks.get(numberOf(task.parent)) : undefined;
    if (parent && parent !== task && !task.dependsOn.includes(parent.id)) parent.dependsOn.push(task.id);
  }
  holdBack(plan, drafts, 'is a draft');
}
