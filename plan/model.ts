import type { Task } from '../core/task.ts';

/** A range of the plan's text that holds a task's status, with the text to put there for done and for open. */
export interface StatusSite {
  start: number;
  end: number;
  done: string;
  open: string;
}

export interface PlanTask extends Task {
  /** From 1. */
  line: number;
  sites: StatusSite[];
  /** Where the task's text ends. */
  end: number;
  /** How a new task at the same level must begin: its heading marks, or its indentation and bullet. */
  prefix: string;
  /** Other names by which a dependency may refer to it. */
  aliases: string[];
}

export interface Plan {
  form: 'headings' | 'checklist' | 'prd';
  text: string;
  tasks: PlanTask[];
  /** Open boxes and tasks that the loop will not work on, each with the reason. */
  leftOut: { line: number; text: string; why: string }[];
  warnings: string[];
  /** The body of the Working Memory section. */
  memory: { start: number; end: number } | null;
}

export const MAX_TASKS = 2000;
