import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { Briefing, PlacedAttention } from '../core/status/attention.ts';
import { isActive, isLive, type RunState, type RunStatus } from '../core/status/status.ts';
import type { RunView } from '../core/status/view.ts';
import { type Task, toTaskSummary } from '../core/tasks/task.ts';
import { PlanFile } from '../plan/index.ts';
import { listDirectory, sizeOf } from '../system/disk/files.ts';
import { unlessDamaged } from '../system/disk/json.ts';
import { pendingAmendment } from './amendment.ts';
import { briefingOf } from './briefing.ts';
import { findDefinition, landingBranch, type RunDefinition } from './definition.ts';
import { EventReader, eventsFile } from './events.ts';
import { ralphHome, runDirectory } from './home.ts';
import { knownFailuresOfRun } from './known-failures.ts';
import { awaitsMerge, WORK_IS_ON } from './merged.ts';
import { metricStatus } from './metric.ts';
import { storedSecrets } from './secrets.ts';
import { blankSnapshot, loadSnapshot, type Snapshot } from './snapshot.ts';
import { tasksToShow } from './tasks.ts';
import { viewOf } from './view.ts';

// How the command line, the library and the pages read runs. None of it needs a worker or the server.

export type StoredStatus = RunStatus & Briefing & Pick<RunView, 'doing' | 'handoff'>;

export interface RunDetails {
  status: StoredStatus;
  attention: PlacedAttention[];
  snapshot: Readonly<Snapshot>;
  /** The tasks with their texts, as the plan has them now. Empty once the run is done. */
  tasks: readonly Task[];
  /** The run has ended, and its branch has work that the person's lacks. */
  isUnmerged: boolean;
}

/** A run of this machine, as it is on disk. */
export class StoredRun {
  /** Kept, so that a plan which has not changed is not parsed for each status. */
  private plan: PlanFile | null = null;

  constructor(
    readonly home: string,
    readonly definition: RunDefinition,
  ) {}

  get directory(): string {
    return runDirectory(this.home, this.definition.key);
  }

  state(): RunState {
    return viewOf(this.home, this.definition).status.state;
  }

  /** A reader that follows the events passes the view that it has built. */
  status(view?: RunView): StoredStatus {
    return this.details(view).status;
  }

  /** The status, and what a page needs beside it. */
  details(view: RunView = viewOf(this.home, this.definition)): RunDetails {
    const { home, definition } = this;
    const { status, doing } = view;
    const snapshot = unlessDamaged(() => loadSnapshot(home, definition));
    const path = definition.files.plan;
    if (this.plan?.path !== path) this.plan = path ? new PlanFile(path) : null;
    const run = { home, definition, plan: this.plan };
    // The plan may be another's by now.
    const isOver =
      status.tasks.length > 0 &&
      (status.state === 'done' || (isActive(status.state) && snapshot && pendingAmendment(run, snapshot)));
    const current = (!isOver && snapshot && tasksToShow(run, snapshot, status.components)) || null;
    // An ending holds the task list, in which a person may since have skipped a task.
    const hasEnded = !isActive(status.state) && status.tasks.length > 0;
    const statuses = new Map(current?.map((task) => [task.id, task.status]));
    const asEnded = status.tasks.map((task) => {
      const now = statuses.get(task.id) ?? task.status;
      return now === 'skipped' || task.status === 'skipped' ? { ...task, status: now } : task;
    });
    const tasks = ((!hasEnded && current) || asEnded).map(toTaskSummary);
    const known = snapshot ?? blankSnapshot(definition.start.sha);
    const { placed, ...briefing } = briefingOf(run, {
      snapshot: known,
      status: { ...status, tasks },
      tasks: current ?? [],
      view,
    });
    const isUnmerged = !isLive(status.state) && awaitsMerge(definition, known);
    const isAdviceOver = status.state === 'done' && !isUnmerged;
    // It has words from the plan and from people, which no journal has redacted.
    const told = storedSecrets(this.directory).redactAll({
      attention: placed,
      status: {
        ...briefing,
        ...status,
        tasks,
        knownFailures: knownFailuresOfRun(this, known.checks),
        freshCheckout: known.checks.fresh?.state ?? null,
        branch: landingBranch(definition),
        pullRequest: known.pullRequest?.url ?? null,
        after: definition.after?.name ?? null,
        metric: metricStatus(definition, known.metric),
        doing,
        handoff: view.handoff.filter((line) => !(isAdviceOver && line.startsWith(WORK_IS_ON))),
      },
    });
    return { ...told, snapshot: known, tasks: current ?? [], isUnmerged };
  }

  /** A reader of the events after a cursor: from the beginning, or with `'now'` only those still to come. */
  events(after: number | 'now' = 0): EventReader {
    return new EventReader(this.directory, after === 'now' ? sizeOf(eventsFile(this.directory)) : after);
  }
}

export function findRun(home: string, key: string): StoredRun | null {
  const definition = findDefinition(home, key);
  return definition && new StoredRun(home, definition);
}

/** The runs of an installation, newest first. One that cannot be read is left out, and given to `onUnreadable`. */
export function listRuns(
  home: string = ralphHome(),
  onUnreadable?: (key: string, error: UsageError) => void,
): StoredRun[] {
  const open = (key: string): StoredRun | null => {
    try {
      return findRun(home, key);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      onUnreadable?.(key, error);
      return null;
    }
  };
  return listDirectory(join(home, 'runs'))
    .flatMap((key) => (/^\w[\w.-]*$/.test(key) ? (open(key) ?? []) : []))
    .sort((a, b) => b.definition.createdAt - a.definition.createdAt);
}

/** Why each run that `listRuns` leaves out cannot be read. */
export function unreadableRuns(home: string = ralphHome()): { key: string; problem: string }[] {
  const found: { key: string; problem: string }[] = [];
  listRuns(home, (key, { message }) => found.push({ key, problem: message }));
  return found;
}
