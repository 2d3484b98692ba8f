import { isActive, isLive } from '../../core/status.ts';
import { countDone, isOpen, type TaskSummary } from '../../core/task.ts';
import { count, dollars, oneLine } from '../../core/text.ts';
import { readText } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import type { ReportData } from '../report/data.ts';
import { Html, html } from '../report/html.ts';
import { page } from '../report/page.ts';
import {
  attentionPart,
  badge,
  chartsPart,
  figuresPart,
  handoffPart,
  headPart,
  iterationFrame,
  otherChecksPart,
  tasksPart,
} from '../report/parts.ts';
import type { DetailedStatus } from '../status.ts';

// The dashboard's two pages. Each is a frame, which its script fills with the parts that `live` gives.

/** Of a check between iterations. The report has more. */
const OUTPUT_SHOWN = 4000;
const CHECK_GROUPS_SHOWN = 10;
const GREEN_CHECKS_SHOWN = 20;

export interface LiveParts {
  title?: string;
  /** Markup, by the id of the element that holds it. */
  parts: Record<string, string>;
  iterations?: string[];
  canSteer?: boolean;
}

export const script = (): string => readText(shipped('templates', 'dashboard.js'));

function frame(body: Html): string {
  return page(
    'ralph',
    html`<link rel="icon" href="data:,"><style>${new Html(readText(shipped('templates', 'dashboard.css')))}</style>`,
    html`<main>${body}</main><p id="answer" role="status"></p><p id="offline" role="alert" hidden></p><script type="module">${new Html(script())}</script>`,
  );
}

export const listFrame = (): string => frame(html`<h1>Runs</h1><div id="runs"></div>`);

export function runFrame(token: string): string {
  const holders = (...ids: string[]): Html[] => ids.map((id) => html`<div id="${id}"></div>`);
  return frame(html`<p><a href="/?token=${token}">All runs</a></p>${holders('head', 'attention', 'controls')}
<form id="steer" data-action="steer" hidden><textarea name="note" rows="2" maxlength="8000" required aria-label="A note for the agent" placeholder="A note for the agent"></textarea><button>Steer</button><label><input type="checkbox" name="always"> for the rest of the run</label></form>
${holders('output', 'figures', 'tasks', 'charts')}<h2>Iterations, newest first</h2>${holders('iterations', 'checks', 'handoff')}`);
}

/** An escalated run waits for a person, and so does one that has lost its worker. */
const hasNoWorker = ({ state, workerAlive }: DetailedStatus): boolean => isActive(state) && !workerAlive;

export function listParts(runs: readonly { key: string; status: DetailedStatus }[], token: string): LiveParts {
  const groupOf = (status: DetailedStatus): string =>
    hasNoWorker(status) || ['escalated', 'exhausted', 'failed'].includes(status.state)
      ? 'Need you'
      : isActive(status.state)
        ? 'At work'
        : 'Ended';
  const groups = ['Need you', 'At work', 'Ended'].map((title) => ({
    title,
    own: runs.filter(({ status }) => groupOf(status) === title),
  }));
  const row = ({ key, status }: (typeof runs)[number]): Html => {
    const { done, total } = countDone(status.tasks);
    const looks = status.attention.filter(({ kind }) => kind !== 'ending').length;
    const facts = [
      `${done} of ${total} tasks`,
      status.costUsd !== null && dollars(status.costUsd),
      looks > 0 && `${count(looks, 'thing')} to look at`,
      status.workdir,
    ];
    const now = hasNoWorker(status) ? 'It has no worker.' : (isActive(status.state) && status.doing) || status.reason;
    return html`<a class="run" id="run-${key}" href="/runs/${key}?token=${token}"><strong>${status.name}</strong> ${badge(status.state)} ${oneLine(status.request, 120)}<p>${oneLine(now, 240)}</p><p class="quiet">${facts.filter(Boolean).join(' · ')}</p></a>`;
  };
  const list = groups
    .filter(({ own }) => own.length > 0)
    .map(({ title, own }) => html`<h2>${title}</h2>${own.map(row)}`);
  const waiting = groups[0]?.own.length;
  return {
    title: `${waiting ? `(${waiting}) ` : ''}ralph`,
    parts: {
      runs: (list.length > 0
        ? html`${list}`
        : html`<p>There are no runs yet. Start one with <code>ralph run</code>.</p>`
      ).source,
    },
  };
}

export function runParts(report: ReportData): LiveParts {
  const { status } = report;
  const parts = {
    head: headPart(report),
    attention: attentionPart(report),
    controls: controls(status),
    figures: figuresPart(report),
    tasks: tasksPart(report, (task) => taskControls(task, status)),
    charts: chartsPart(report),
    checks: otherChecksPart(
      { ...report, otherChecks: report.otherChecks.slice(-CHECK_GROUPS_SHOWN) },
      OUTPUT_SHOWN,
      GREEN_CHECKS_SHOWN,
    ),
    handoff: handoffPart(report),
  };
  return {
    title: `${status.name}: ${status.state}`,
    parts: Object.fromEntries(Object.entries(parts).map(([id, part]) => [id, part.source])),
    iterations: report.iterations.map(
      (one, index) => iterationFrame(one, index, html`<div id="body-${index}"></div>`).source,
    ),
    canSteer: status.state !== 'done',
  };
}

export function outputPart(
  { state, doing, phase }: Pick<DetailedStatus, 'state' | 'doing' | 'phase'>,
  lines: readonly string[],
): string {
  if (!isActive(state)) return '';
  const now = [phase, oneLine(doing)].filter(Boolean).join(': ');
  return html`<h2>Now</h2><p>${now}</p>${lines.length > 0 && html`<pre>${lines.map((line) => line.slice(0, 400)).join('\n')}</pre>`}`
    .source;
}

function button(label: string, action: string, values: object, about = ''): Html {
  return html`<button id="${`${label}-${about}`.replaceAll(' ', '-')}" data-action="${action}" data-values="${JSON.stringify(values)}" ${about && html`aria-label="${label} ${about}"`}>${label}</button>`;
}

const CAPS = [
  ['--max-iterations', 'maxIterations', 'iterations'],
  ['--max-total-cost-usd', 'maxTotalCostUsd', 'dollars in all'],
  ['--max-budget-usd', 'maxBudgetUsd', 'dollars a call'],
  ['--max-duration', 'maxDuration', 'such as 8h'],
];

function controls(status: DetailedStatus): Html {
  const { state, reason } = status;
  const [, option, unit] = (state === 'exhausted' && CAPS.find(([flag = '']) => reason.includes(flag))) || [];
  if (option)
    return html`<form data-action="resume"><label>A higher cap <input id="cap" name="${option}" required size="6"> ${unit}</label><button>Resume</button></form>`;
  const buttons = [
    state !== 'done' && (state !== 'running' || hasNoWorker(status)) && button('Resume', 'resume', {}),
    isActive(state) && button('Stop after this iteration', 'stop', {}),
    isLive(state) && button('Stop now', 'stop', { now: true }),
  ];
  return html`<div class="buttons">${buttons}</div>`;
}

function taskControls(task: TaskSummary, { state, acceptable }: DetailedStatus): Html {
  const { id } = task;
  if (state === 'done' || /-F\d+$/.test(id)) return html``;
  if (task.status === 'skipped') return button('Take back', 'skip', { task: id, undo: true }, id);
  return html`${acceptable.includes(id) && button('Accept', 'accept', { task: id }, id)}${isOpen(task) && button('Skip', 'skip', { task: id }, id)}`;
}
