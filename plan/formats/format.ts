import { basename, dirname, join } from 'node:path';
import type { Plan } from '../../core/tasks/plan.ts';
import { filesUnder, isDirectory, listDirectory } from '../../system/disk/files.ts';
import type { DataFile } from '../data/tree.ts';

interface Places {
  /** Its plans in a project, at the places where its tool keeps them. They need not exist. */
  plansIn(project: string): string[];
  /** The documents that belong to a plan, the most important first. They need not exist. */
  documentsOf?(plan: string): string[];
  /** The tool's own settings that decide how a plan is read. */
  settingsOf?(plan: string): string[];
}

/** A tool that keeps tasks in Markdown. `read` gives null for a file that is not this tool's. */
export interface MarkdownFormat extends Places {
  name: string;
  read(text: string, file: string): Plan | null;
}

/** A tool that keeps tasks in JSON or YAML. */
export interface DataFormat extends Places {
  name: string;
  read(data: DataFile): Plan | null;
}

/** `tasks.md` in each folder that is directly under this one. */
export function taskFilesUnder(folder: string): string[] {
  return listDirectory(folder)
    .map((name) => join(folder, name))
    .filter(isDirectory)
    .map((feature) => join(feature, 'tasks.md'));
}

export const isTasksFile = (file: string): boolean => /tasks\.md$/i.test(basename(file));

/** Files, and the files in folders, by their names from the plan's folder. */
export function beside(plan: string, ...names: string[]): string[] {
  return names
    .map((name) => join(dirname(plan), name))
    .flatMap((path) => (isDirectory(path) ? filesUnder(path).filter((one) => TEXT.test(one)) : [path]));
}

const TEXT = /\.(md|txt|ya?ml|json|graphql|proto)$/i;
