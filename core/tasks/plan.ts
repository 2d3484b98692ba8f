import type { Task } from './task.ts';

/** A range of the plan's text that holds a status, with the text to put there for done and for open. */
export interface StatusSite {
  start: number;
  end: number;
  done: string;
  open: string;
}

export interface PlanTask extends Task {
  /** From 1. */
  line: number;
  /** Its own file, in a plan that is a folder. */
  file?: string;
  sites: StatusSite[];
  /** Where the task's text ends. */
  end: number;
  /** How a new task at the same level must begin: its heading marks, or its indentation and bullet. */
  prefix: string;
  /** Other names by which a dependency may refer to it. */
  aliases: string[];
  /** What its key is made from if it has no id, where that is not simply its title. */
  keyText?: string;
  /** The first word of its title, where that only looks like an id, as in "Ctrl-F5 reloads". It stays the task's key. */
  formerId?: string;
  /** The number that the plan gives it, such as `2.1`. It is its id if no other task has the same. */
  number?: string;
  /** Its title with the fields that were taken out of it. */
  wholeTitle?: string;
  /** It has no status, and a sentence of it has a word or a mark for done where a status could stand. */
  mentionsDone?: boolean;
  /** Where the format says what may be built at once: the tasks of a wave wait for those of the wave before. */
  wave?: number;
  /** In a plan that is a folder: the numbers that it is sorted by, and the id of the task that waits for it as its part. */
  order?: number[];
  parent?: string;
}

/** A status that follows from several tasks, such as that of a group's box or of a whole story. */
export interface SharedStatus {
  tasks: PlanTask[];
  site: StatusSite;
  isDone: boolean;
}

export interface LeftOut {
  /** From 1, or 0 for an issue in a tracker. */
  line: number;
  file?: string;
  text: string;
  why: string;
}

/** Some lines of a plan, from 1 and with both ends, and what they were taken for. */
export interface Part {
  from: number;
  to: number;
  /** `comment` is an HTML comment, and `syntax` is what JSON and YAML have around their values. Neither is in a prompt. */
  use: 'task' | 'preamble' | 'context' | 'memory' | 'left-out' | 'comment' | 'syntax';
  /** It is for the tasks that begin between these two lines. */
  tasks?: [number, number];
  /** What prompts carry of context. */
  text?: string;
}

/** Whether a part is for the task that begins on a line. */
export const isFor = ({ tasks }: Pick<Part, 'tasks'>, line: number): boolean =>
  Boolean(tasks && tasks[0] <= line && line <= tasks[1]);

export interface Plan {
  /** The name of its format, for a person. */
  format: string;
  /** How a task is added to it. Another tool's file gets no task from the engine, and is never written anew. */
  form: 'headings' | 'checklist' | 'foreign';
  text: string;
  tasks: PlanTask[];
  sharedStatuses: SharedStatus[];
  /** Open boxes and tasks that the loop will not work on, each with the reason. */
  leftOut: LeftOut[];
  /** Every line that is not blank is in one of these. */
  parts: Part[];
  warnings: string[];
  /** Places that can be read in two ways which change the work, each with the fix. No run starts on such a plan. */
  doubts: { line: number; file?: string; text: string }[];
  /** What it says of all its tasks, if that is not simply the text above the first. */
  preamble: string | null;
  /** The body of the Working Memory section. */
  memory: { start: number; end: number } | null;
}

export const MAX_TASKS = 2000;

export function emptyPlan(format: string, text: string): Plan {
  return {
    format,
    form: 'foreign',
    text,
    tasks: [],
    sharedStatuses: [],
    leftOut: [],
    parts: [],
    warnings: [],
    doubts: [],
    preamble: null,
    memory: null,
  };
}

/** Where something is in a plan, as `line 3` or `task-7.md, line 3`. */
export function placeIn({ line, file }: { line: number; file?: string }): string {
  return `${file ? `${file}, ` : ''}line ${line}`;
}
