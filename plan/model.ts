import type { Task } from '../core/task.ts';

/** A stretch of the plan's text, and what stands there when its task is done or open. */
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
  /** What a task beside this one starts with: its heading marks, or its indentation and bullet. */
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
