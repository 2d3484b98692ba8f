import { basename, join } from 'node:path';
import { describeEvent } from '../../core/event-text.ts';
import type { Standing } from '../../core/events.ts';
import { addCost, type RunEvent } from '../../core/events.ts';
import type { GraphNode } from '../../core/graph.ts';
import type { Phase } from '../../core/status.ts';
import { clip, lastChars, plainText } from '../../core/text.ts';
import { applyEvent, type RunView } from '../../core/view.ts';
import { findDefinition, type RunDefinition, refsOf } from '../../store/definition.ts';
import type { EventReader } from '../../store/events.ts';
import { iterationLogs } from '../../store/journal.ts';
import { pathsOutsideWork } from '../../store/paths.ts';
import type { StoredRun } from '../../store/runs.ts';
import { storedSecrets } from '../../store/secrets.ts';
import { viewBeforeEvents } from '../../store/view.ts';
import { readTail, readText } from '../../system/disk/files.ts';
import { orNull } from '../../system/git/git.ts';
import { Repo } from '../../system/git/repo.ts';
import { type DetailedStatus, localStatus } from '../status.ts';

/** Diffs and output share this many characters, so that a long run still makes a page that opens. */
const TEXT_BUDGET = 12_000_000;
const MOST_PER_TEXT = 60_000;

type EventOf<T extends RunEvent['type']> = Extract<RunEvent, { type: T }>;

export interface Check extends EventOf<'checked'> {
  /** The folder of its log. */
  logs: string;
}

export interface Iteration {
  number: number;
  component: string | null;
  task: string;
  spans: { phase: Phase | 'waiting'; from: number; to: number }[];
  costUsd: number | null;
  recorded: EventOf<'recorded'> | null;
  verdict: EventOf<'verdict'> | null;
  standings: Standing[];
  pictures: EventOf<'pictures'> | null;
  checks: Check[];
  lines: string[];
  /** The loop of a build that it belongs to, or nothing. */
  loopId: string;
}

export interface ReportData {
  status: DetailedStatus;
  from: number;
  to: number;
  iterations: Iteration[];
  /** Checks between iterations: of the starting tree, of merges, and the final ones. */
  otherChecks: { heading: string; checks: Iteration['checks'] }[];
  /** The cost so far, after each call that had one. */
  costs: { at: number; total: number }[];
  estimated: boolean;
  graph: GraphNode[];
}

/** Puts a run's events together by iteration. Each call reads only those that are new. */
export class ReportReader {
  private readonly events: EventReader;
  private readonly view: RunView;
  private readonly headings = new Map<string, string>();
  private readonly inHand = new Map<string, Iteration>();
  private readonly report: Omit<ReportData, 'status'>;

  constructor(readonly run: StoredRun) {
    const { definition } = run;
    this.events = run.events();
    this.view = viewBeforeEvents(definition);
    this.report = {
      from: 0,
      to: definition.createdAt,
      iterations: [],
      otherChecks: [],
      costs: [],
      estimated: false,
      graph: definition.job.build?.components ?? [],
    };
  }

  read(): ReportData {
    for (const event of this.events.read()) this.add(event);
    return { ...this.report, from: this.report.from || this.report.to, status: localStatus(this.run, this.view) };
  }

  /** The diff of an iteration, from its logs or its commit. */
  async diffOf({ loopId, number }: Iteration, room = MOST_PER_TEXT): Promise<string> {
    const { home, definition } = this.run;
    const loop = (loopId && findDefinition(home, `${definition.key}/${loopId}`)) || definition;
    const kept = readText(join(iterationLogs(join(definition.files.logs, loopId), number), 'attempt.diff'));
    const patch = plainText(kept || (await committedPatch(definition, loop, number, room)));
    return clip(storedSecrets(this.run.directory).redact(patch), room);
  }

  private add(event: RunEvent): void {
    const { report, headings, inHand } = this;
    applyEvent(this.view, event);
    report.from ||= event.at;
    report.to = event.at;
    const loopId = event.component ? (event.key.split('/')[0] ?? '') : '';
    if (event.type === 'iteration') {
      const iteration: Iteration = {
        number: event.iteration,
        component: event.component ?? null,
        task: `${event.task} ${event.title}`,
        spans: [{ phase: 'analyze', from: event.at, to: event.at }],
        costUsd: null,
        recorded: null,
        verdict: null,
        standings: [],
        pictures: null,
        checks: [],
        lines: [],
        loopId,
      };
      report.iterations.push(iteration);
      inHand.set(loopId, iteration);
    }
    if (event.type === 'section')
      headings.set(loopId, `${event.text}${event.component ? ` (${event.component})` : ''}`);
    if (event.type === 'component') headings.delete('');
    const iteration = inHand.get(loopId);
    if (event.type === 'checked') {
      const logs = iterationLogs(join(this.run.definition.files.logs, loopId), event.iteration);
      (iteration?.checks ?? between(report, headings.get(loopId) ?? 'A merge or a set-up')).push({ ...event, logs });
    }
    if (event.type === 'called' && event.call.costUsd !== null) {
      report.costs.push({ at: event.at, total: addCost(report.costs.at(-1)?.total ?? 0, event.call.costUsd) ?? 0 });
      report.estimated ||= event.call.estimated;
    }
    if (iteration) extend(iteration, event);
    if (event.type === 'recorded') inHand.delete(loopId);
  }
}

export function outputOf({ key, logs }: Check, room = MOST_PER_TEXT): string {
  return lastChars(readTail(join(logs, `${basename(key)}.log`), room), room);
}

/** How long each diff and output may be on a page that holds them all. */
export function roomPerText({ iterations, otherChecks }: ReportData): number {
  const texts = [...iterations, ...otherChecks].reduce((sum, { checks }) => sum + checks.length + 1, 1);
  return Math.min(MOST_PER_TEXT, Math.floor(TEXT_BUDGET / texts));
}

function between({ otherChecks }: Pick<ReportData, 'otherChecks'>, heading: string): Iteration['checks'] {
  if (otherChecks.at(-1)?.heading !== heading) otherChecks.push({ heading, checks: [] });
  return otherChecks.at(-1)?.checks ?? [];
}

function extend(iteration: Iteration, event: RunEvent): void {
  const { spans } = iteration;
  const last = spans.at(-1);
  if (last) last.to = event.at;
  const resumed = last?.phase === 'waiting' ? spans.findLast(({ phase }) => phase !== 'waiting')?.phase : undefined;
  const phase = event.type === 'phase' ? event.phase : event.type === 'waiting' ? 'waiting' : resumed;
  if (phase) spans.push({ phase, from: event.at, to: event.at });
  if (event.type === 'called') iteration.costUsd = addCost(iteration.costUsd, event.call.costUsd);
  if (event.type === 'verdict') iteration.verdict = event;
  if (event.type === 'candidates') iteration.standings = event.standings;
  if (event.type === 'pictures' && !event.candidate) iteration.pictures = event;
  if (event.type === 'recorded') iteration.recorded = event;
  const text = describeEvent({ ...event, component: undefined })?.text;
  if (text && event.type !== 'iteration' && iteration.lines.length < 300) iteration.lines.push(text.trim());
}

async function committedPatch(
  definition: RunDefinition,
  loop: RunDefinition,
  iteration: number,
  limit: number,
): Promise<string> {
  const ref = `${refsOf(loop)}/attempt-${iteration}`;
  const left = pathsOutsideWork(loop)
    .slice(0, 500)
    .map((path) => `:(exclude,literal)${path}`);
  return (await orNull(new Repo(definition.repo).patch(`${ref}^`, ref, left, limit))) ?? '';
}
