import { basename, join } from 'node:path';
import { INTEGRATION } from '../../core/policy/build.ts';
import { Clock } from '../../core/policy/clock.ts';
import { describeEvent } from '../../core/status/event-text.ts';
import { addCost, type RunEvent, type Standing } from '../../core/status/events.ts';
import type { Role } from '../../core/status/outcomes.ts';
import type { Phase } from '../../core/status/status.ts';
import { applyEvent, type RunView } from '../../core/status/view.ts';
import type { GraphNode } from '../../core/tasks/graph.ts';
import { rootIdOf } from '../../core/tasks/task.ts';
import { lastChars } from '../../core/text.ts';
import { type History, integrationId, readHistory } from '../../project/commits/history.ts';
import { componentsOf, type RunDefinition } from '../../store/definition.ts';
import type { EventReader } from '../../store/events.ts';
import { iterationLogs } from '../../store/journal.ts';
import type { RunDetails, StoredRun } from '../../store/runs.ts';
import { viewBeforeEvents } from '../../store/view.ts';
import { readTail } from '../../system/disk/files.ts';
import { type DetailedStatus, withWorker } from '../status.ts';

/** Diffs and output share this many characters, so that a long run still makes a page that opens. */
const TEXT_BUDGET = 12_000_000;
export const MOST_PER_TEXT = 60_000;
const MOST_LINES = 300;

const OUTSIDE_TASKS: Partial<Record<Role, string>> = {
  plan: 'Planning',
  pick: 'Choosing tasks',
  review: 'The review of the whole diff',
  judge: 'Holdout scenarios',
};

type EventOf<T extends RunEvent['type']> = Extract<RunEvent, { type: T }>;

export interface Check extends EventOf<'checked'> {
  /** The folder of its log. */
  logs: string;
}

export interface Iteration {
  /** Its position among all of the run's. */
  index: number;
  number: number;
  component: string | null;
  /** Its own task, which may be a follow-up or one of a component's. */
  id: string;
  title: string;
  /** The task of the run that it served. */
  serves: { id: string; title: string };
  spans: { phase: Phase | 'waiting'; from: number; to: number }[];
  costUsd: number | null;
  /** Null while it goes on, and for one that the run's failure has cut off. */
  recorded: EventOf<'recorded'> | null;
  verdict: EventOf<'verdict'> | null;
  said: EventOf<'said'>[];
  standings: Standing[];
  pictures: EventOf<'pictures'> | null;
  checks: Check[];
  lines: string[];
  /** The loop of a build that it belongs to, or nothing. */
  loopId: string;
}

/** What the journal says. */
interface Told {
  startedAt: number;
  clock: Clock;
  iterations: Iteration[];
  /** What each task asked for, by the id of the run's task, and then by its own title. */
  requests: Map<string, Map<string, string>>;
  /** The ids of the tasks whose work was taken out, and that have had no attempt since. */
  undone: Set<string>;
  /** Checks between iterations: of the starting tree, of merges, and the final ones. */
  otherChecks: { heading: string; checks: Check[] }[];
  /** The calls that served no one task, by what they were for. */
  otherCalls: Map<string, { calls: number; costUsd: number | null }>;
  /** The log of what happened between iterations. */
  otherLines: string[];
  /** The cost so far, after each call that had one. */
  costs: { at: number; total: number }[];
  estimated: boolean;
}

export interface ReportData extends Told, Omit<RunDetails, 'status'> {
  definition: RunDefinition;
  status: DetailedStatus;
  history: History;
  graph: GraphNode[];
}

/** Puts a run's events together by iteration. Each call reads only those that are new. */
export class ReportReader {
  private readonly events: EventReader;
  private readonly view: RunView;
  private readonly headings = new Map<string, string>();
  private readonly inHand = new Map<string, Iteration>();
  private history: { of: string; value: Promise<History> } | null = null;
  private readonly told: Told = {
    startedAt: 0,
    clock: new Clock(),
    iterations: [],
    requests: new Map(),
    undone: new Set(),
    otherChecks: [],
    otherCalls: new Map(),
    otherLines: [],
    costs: [],
    estimated: false,
  };

  constructor(readonly run: StoredRun) {
    this.events = run.events();
    this.view = viewBeforeEvents(run.definition);
  }

  async read(): Promise<ReportData> {
    const { run, told } = this;
    const { definition } = run;
    for (const event of this.events.read()) this.add(event);
    const details = run.details(this.view);
    const { snapshot, status } = details;
    const of = [snapshot.line.tip, ...status.tasks.map(({ commit }) => commit)].join();
    if (this.history?.of !== of) this.history = { of, value: readHistory(definition, snapshot, status.tasks) };
    return {
      ...told,
      ...details,
      definition,
      startedAt: told.startedAt || definition.createdAt,
      status: withWorker(run, status),
      history: await this.history.value,
      graph: componentsOf(definition),
    };
  }

  private add(event: RunEvent): void {
    const { told, headings, inHand } = this;
    applyEvent(this.view, event);
    told.startedAt ||= event.at;
    told.clock.add(event);
    const loopId = event.component ? (event.key.split('/')[0] ?? '') : '';
    if (event.type === 'task') {
      const id = idInRun(event);
      told.requests.set(id, (told.requests.get(id) ?? new Map()).set(event.title, event.request));
    }
    if (event.type === 'undone') for (const id of event.tasks) told.undone.add(id);
    if (event.type === 'iteration') told.undone.delete(idInRun(event));
    if (event.type === 'iteration') inHand.set(loopId, this.begin(event, loopId));
    if (event.type === 'section') {
      headings.set(loopId, `${event.text}${event.component ? ` (${event.component})` : ''}`);
      inHand.delete(loopId);
    }
    if (event.type === 'component') headings.delete('');
    const iteration = inHand.get(loopId);
    if (event.type === 'checked') {
      const logs = iterationLogs(join(this.run.definition.files.logs, loopId), event.iteration);
      (iteration?.checks ?? between(told, headings.get(loopId) ?? 'A merge or a set-up')).push({ ...event, logs });
    }
    if (event.type === 'called') addCall(told, event, iteration);
    if (iteration) extend(iteration, event);
    else if (event.type === 'warning' || event.type === 'decision')
      told.otherLines.push(describeEvent(event)?.text.trim() ?? '');
    if (event.type === 'recorded') inHand.delete(loopId);
  }

  private begin(event: EventOf<'iteration'>, loopId: string): Iteration {
    const { iterations } = this.told;
    const { task: id, title } = event;
    const isRoot = rootIdOf(id) === id;
    const earlier = isRoot ? null : iterations.findLast((one) => one.loopId === loopId && one.id === rootIdOf(id));
    const iteration: Iteration = {
      index: iterations.length,
      number: event.iteration,
      component: event.component ?? null,
      id,
      title,
      serves: earlier?.serves ?? { id: idInRun(event), title },
      spans: [{ phase: 'analyze', from: event.at, to: event.at }],
      costUsd: null,
      recorded: null,
      verdict: null,
      said: [],
      standings: [],
      pictures: null,
      checks: [],
      lines: [],
      loopId,
    };
    iterations.push(iteration);
    return iteration;
  }
}

/** The tasks of a component are one task of its build. */
function idInRun({ component, task }: { component?: string; task: string }): string {
  return component === INTEGRATION ? integrationId(rootIdOf(task)) : (component ?? rootIdOf(task));
}

export function outputOf({ key, logs }: Check, room = MOST_PER_TEXT): string {
  return lastChars(readTail(join(logs, `${basename(key)}.log`), room), room);
}

/** How long each diff and output may be on a page that holds them all. */
export function roomPerText({ iterations, otherChecks }: ReportData): number {
  const texts = [...iterations, ...otherChecks].reduce((sum, { checks }) => sum + checks.length + 1, 1);
  return Math.min(MOST_PER_TEXT, Math.floor(TEXT_BUDGET / texts));
}

function between({ otherChecks }: Told, heading: string): Check[] {
  if (otherChecks.at(-1)?.heading !== heading) otherChecks.push({ heading, checks: [] });
  return otherChecks.at(-1)?.checks ?? [];
}

function addCall(told: Told, { call, at }: EventOf<'called'>, iteration: Iteration | undefined): void {
  const { costUsd, role, estimated } = call;
  if (costUsd !== null) told.costs.push({ at, total: addCost(told.costs.at(-1)?.total ?? 0, costUsd) ?? 0 });
  told.estimated ||= estimated && costUsd !== null;
  if (iteration) {
    iteration.costUsd = addCost(iteration.costUsd, costUsd);
    return;
  }
  const purpose = OUTSIDE_TASKS[role] ?? 'Other calls';
  const before = told.otherCalls.get(purpose) ?? { calls: 0, costUsd: null };
  told.otherCalls.set(purpose, { calls: before.calls + 1, costUsd: addCost(before.costUsd, costUsd) });
}

function extend(iteration: Iteration, event: RunEvent): void {
  const { spans } = iteration;
  const last = spans.at(-1);
  if (last) last.to = event.at;
  const resumed = last?.phase === 'waiting' ? spans.findLast(({ phase }) => phase !== 'waiting')?.phase : undefined;
  const phase = event.type === 'phase' ? event.phase : event.type === 'waiting' ? 'waiting' : resumed;
  if (phase) spans.push({ phase, from: event.at, to: event.at });
  if (event.type === 'verdict') iteration.verdict = event;
  if (event.type === 'said') iteration.said.push(event);
  if (event.type === 'candidates') iteration.standings = event.standings;
  if (event.type === 'pictures' && !event.candidate) iteration.pictures = event;
  if (event.type === 'recorded') iteration.recorded = event;
  const text = describeEvent({ ...event, component: undefined })?.text;
  if (text && event.type !== 'iteration' && iteration.lines.length < MOST_LINES) iteration.lines.push(text.trim());
}
