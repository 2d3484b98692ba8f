import type { Doubt } from '../../core/answers/doubts.ts';
import { addCost } from '../../core/status/events.ts';
import { type TaskSummary, withoutFollowUps } from '../../core/tasks/task.ts';
import { doubtsByTask } from '../../store/briefing.ts';
import type { Iteration, ReportData } from './data.ts';

/** All that a page has on one task. */
export interface Sheet {
  task: TaskSummary;
  /** The id of its element. */
  anchor: string;
  /** False for a task that was worked on and is in the run's list no longer, or never was. */
  isListed: boolean;
  isDropped: boolean;
  request: string;
  doubts: Doubt[];
  /** Its commits, oldest first. */
  commits: string[];
  attempts: Iteration[];
  /** The repairs that belong to it. */
  repairs: Sheet[];
}

export interface Sheets {
  /** Without the repairs that sit under a task. */
  top: Sheet[];
  byId: Map<string, Sheet>;
}

export function sheetsOf(report: ReportData): Sheets {
  const { status, snapshot, history, requests, iterations, undone } = report;
  const listed = withoutFollowUps(status.tasks);
  const doubts = doubtsByTask(snapshot, listed);
  const planned = new Map(report.tasks.map(({ id, description }) => [id, description]));
  const byId = new Map<string, Sheet>();
  const add = (task: TaskSummary, isListed: boolean): Sheet => {
    const { id, title } = task;
    const anchor = `task-${id.replace(/[^A-Za-z0-9.-]/g, (letter) => `_${letter.charCodeAt(0)}`)}`;
    const isDropped = undone.has(id) && (task.status === 'skipped' || !isListed);
    const told = [...(requests.get(id) ?? [])];
    const texts = told.map(([own, text]) => (own === title || told.length === 1 ? text : `${own}\n${text}`));
    const request = requests.get(id)?.get(title) ?? (planned.get(id) || texts.join('\n\n'));
    const sheet = {
      task,
      anchor,
      isListed,
      isDropped,
      request,
      doubts: doubts.get(id) ?? [],
      commits: [],
      attempts: [],
      repairs: [],
    };
    byId.set(id, sheet);
    return sheet;
  };
  const byTitle = new Map(listed.map((task) => [task.title, add(task, true)]));
  for (const iteration of iterations) {
    const { id, title } = iteration.serves;
    // An id by position changes when a person adds a task above it.
    const isSame = iteration.component !== null || byId.get(id)?.task.title === title;
    const sheet =
      (isSame ? null : byTitle.get(title)) ??
      byId.get(id) ??
      add({ id, title, status: 'pending', validation: null }, false);
    sheet.attempts.push(iteration);
    if (!sheet.isListed)
      sheet.task.status = sheet.isDropped ? 'skipped' : iteration.recorded?.result === 'verified' ? 'done' : 'pending';
  }
  for (const { sha, task } of history.commits) byId.get(task ?? '')?.commits.push(sha);
  const nested = new Set<Sheet>();
  for (const [id, sheet] of byId) {
    const owner = byId.get(history.mends.get(id) ?? '');
    owner?.repairs.push(sheet);
    if (owner) nested.add(sheet);
  }
  return { top: [...byId.values()].filter((sheet) => !nested.has(sheet)), byId };
}

/** With that of its repairs. */
export function costOf({ attempts, repairs }: Sheet): number | null {
  return [...attempts.map(({ costUsd }) => costUsd), ...repairs.map(costOf)].reduce(addCost, null);
}
