import { isActive } from '../../core/status/status.ts';
import { oneLine } from '../../core/text.ts';
import type { StoredRun } from '../../store/runs.ts';
import { digest } from '../../system/disk/digest.ts';
import { attemptBody, attemptFrame } from '../report/attempts.ts';
import { Changes } from '../report/changes.ts';
import { type Iteration, MOST_PER_TEXT, type ReportData } from '../report/data.ts';
import { type Html, html } from '../report/html.ts';
import {
  attentionPart,
  chartsPart,
  closingPart,
  figuresPart,
  headPart,
  otherChecksPart,
  saidPart,
  stateOf,
} from '../report/overview.ts';
import { gallery } from '../report/pictures.ts';
import { type Sheet, sheetsOf } from '../report/sheets.ts';
import { picturedAttempt, startsOpen, taskBody, taskFrame } from '../report/tasks.ts';
import { type DetailedStatus, hasNoWorker } from '../status.ts';
import { runControls, taskButtons, verdictControls } from './controls.ts';
import type { LiveParts } from './frame.ts';

// A run's live page. It is the report, with buttons, and with each task and attempt fetched only when it is opened.

/** Of a check between iterations. The report has more. */
const OUTPUT_SHOWN = 4000;
const CHECK_GROUPS_SHOWN = 10;
const GREEN_CHECKS_SHOWN = 20;

export function runParts(report: ReportData): LiveParts {
  const { status, otherChecks } = report;
  const sheets = sheetsOf(report);
  const parts = {
    head: headPart(report),
    attention: attentionPart(report, sheets),
    controls: runControls(report),
    said: saidPart(report),
    figures: figuresPart(report),
    tasks: html`${sheets.top.map((sheet) => liveTask(report, sheet, startsOpen(sheets.top, sheet)))}`,
    charts: chartsPart(report, sheets),
    checks: otherChecksPart({ otherChecks: otherChecks.slice(-CHECK_GROUPS_SHOWN) }, OUTPUT_SHOWN, GREEN_CHECKS_SHOWN),
    closing: closingPart(report),
  };
  return {
    title: `${status.name}: ${stateOf(status)}`,
    parts: Object.fromEntries(Object.entries(parts).map(([id, part]) => [id, part.source])),
    canSteer: status.state !== 'done',
  };
}

/** The page fetches the body again whenever `stamp` changes. `inner` are the bodies that it holds in its turn. */
function lazyBody(id: string, stamp: unknown, inner: readonly string[] = []): Html {
  return html`<div id="${id}-body" data-stamp="${digest(JSON.stringify(stamp))}" data-holds="${inner.map((one) => `${one}-body`).join(' ')}"></div>`;
}

const stampOf = ({ lines, spans, said, recorded }: Iteration): unknown => [
  lines.length,
  spans.at(-1)?.to,
  said.length,
  recorded?.at,
];

function liveTask(report: ReportData, sheet: Sheet, isOpen: boolean): Html {
  const { task, request, doubts, commits, attempts, repairs } = sheet;
  const all = [...attempts, ...repairs.flatMap((one) => one.attempts)];
  const notes = report.attention.filter((one) => one.task === task.id).length;
  const stamp = [
    stateOf(report.status),
    task,
    request,
    doubts,
    commits,
    notes,
    repairs.map((one) => one.task),
    all.length,
    all.slice(-2).map(stampOf),
  ];
  const inner = [...repairs.map(({ anchor }) => anchor), ...all.map(({ index }) => `iteration-${index}`)];
  return taskFrame(sheet, lazyBody(sheet.anchor, stamp, inner), { isOpen, buttons: taskButtons(report, sheet) });
}

/** The body of the task or the attempt that has this id on the page. Null if there is none. */
export async function bodyOf(run: StoredRun, report: ReportData, id: string): Promise<Html | null> {
  const changes = new Changes(run);
  const draw = gallery(run);
  const iteration = report.iterations[Number(/^iteration-(\d+)-body$/.exec(id)?.[1])];
  if (iteration)
    return attemptBody(iteration, html`${draw(iteration)}${await changes.ofAttempt(iteration, MOST_PER_TEXT)}`);
  const sheet = [...sheetsOf(report).byId.values()].find(({ anchor }) => `${anchor}-body` === id);
  if (!sheet) return null;
  const pictured = picturedAttempt(sheet);
  return taskBody(report, sheet, {
    change: await changes.ofCommits(sheet.commits, report.history, sheet.anchor, MOST_PER_TEXT),
    pictures: pictured && draw(pictured, sheet.anchor),
    attempts: sheet.attempts.map((one) => attemptFrame(report, one, lazyBody(`iteration-${one.index}`, stampOf(one)))),
    repairs: sheet.repairs.map((one) => liveTask(report, one, false)),
    controls: verdictControls(report, sheet),
  });
}

/** It keeps its height, so that nothing below it moves while an agent prints. */
export function outputPart(status: DetailedStatus, lines: readonly string[]): string {
  if (!isActive(status.state) || hasNoWorker(status)) return '';
  const now = [status.phase, oneLine(status.doing)].filter(Boolean).join(': ') || status.state;
  return html`<h2>Now</h2><p>${now}</p><pre><span>${lines.map((line) => line.slice(0, 400)).join('\n')}</span></pre>`
    .source;
}
