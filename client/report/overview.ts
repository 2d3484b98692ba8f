import { type AttentionKind, groupAttention, type PlacedAttention } from '../../core/status/attention.ts';
import { addCost } from '../../core/status/events.ts';
import { isActive } from '../../core/status/status.ts';
import { describeMetric, figure } from '../../core/tasks/metric.ts';
import { countDone, countEvidence } from '../../core/tasks/task.ts';
import { count, dollars, oneLine } from '../../core/text.ts';
import { hasNoWorker } from '../status.ts';
import { checkSection } from './attempts.ts';
import { componentGraph, costPlot, metricPlot, timeline } from './charts.ts';
import type { ReportData } from './data.ts';
import { badge, duration, type Html, html } from './html.ts';
import { costOf, type Sheets } from './sheets.ts';

// The parts of a run's page that are about the whole run. The report and the dashboard share them.

const SHOWN_OF_A_KIND = 8;
const LINES_SHOWN = 500;
/** The ending is in the page's head, and the others are the person's own doing. */
const NO_CALL_FOR_ACTION: readonly AttentionKind[] = ['ending', 'note', 'skipped'];

export function needsPerson({ kind }: Pick<PlacedAttention, 'kind'>): boolean {
  return !NO_CALL_FOR_ACTION.includes(kind);
}

export function stateOf(status: ReportData['status']): string {
  return hasNoWorker(status) ? 'no worker' : status.state;
}

export function headPart({ status, startedAt, definition }: ReportData): Html {
  const { name, state, workdir, branch, after, pullRequest, request, reason } = status;
  const facts = [
    workdir,
    branch && html`branch <code>${branch}</code>`,
    `started ${new Date(startedAt).toISOString().replace(/T(.{5}).*/, ' $1 UTC')}`,
    after && `after ${after}`,
    pullRequest && /^https?:\/\//.test(pullRequest) && html`<a href="${pullRequest}" rel="noreferrer">pull request</a>`,
  ].filter(Boolean);
  const isUnlanded = definition.job.build && isActive(state);
  return html`<h1>${name} ${badge(hasNoWorker(status) ? 'failed' : state, stateOf(status))}</h1>
<p class="quiet">${facts.map((fact, index) => html`${index > 0 && ' · '}${fact}`)}</p>
${request && html`<blockquote aria-label="The request">${request}</blockquote>`}
<p id="reason">${hasNoWorker(status) ? 'No worker is alive for this run, so nothing is going on.' : oneLine(reason, 2000)}</p>
${isUnlanded && html`<p class="quiet">Nothing has landed yet, since a build lands as a whole.</p>`}`;
}

export function attentionPart({ status, attention, isUnmerged, definition }: ReportData, { byId }: Sheets): Html {
  const { commands, state, name, branch, handoff } = status;
  const placeOf = ({ kind, task = '' }: PlacedAttention): string => {
    const sheet = byId.get(task);
    if (sheet) return `${sheet.anchor}-body`;
    if (kind === 'known-failure') return 'between';
    return ['not-landed', 'blocked'].includes(kind) ? (handoff.length > 1 ? 'summary' : 'reason') : 'other-log';
  };
  const list = (items: readonly PlacedAttention[]): Html =>
    html`<ul>${items.map((item) => html`<li><a href="#${placeOf(item)}">${item.text}</a></li>`)}</ul>`;
  const groups = groupAttention(attention.filter(needsPerson)).map(({ kind, title, items }) => {
    const rest = items.slice(SHOWN_OF_A_KIND);
    return html`<h3>${title.replaceAll('`', '')}</h3>${list(items.slice(0, SHOWN_OF_A_KIND))}${rest.length > 0 && html`<details id="more-${kind}"><summary>${rest.length} more</summary>${list(rest)}</details>`}`;
  });
  if (commands.length > 0) groups.push(html`<h3>To get it going</h3><pre>${commands.join('\n# or\n')}</pre>`);
  if (isUnmerged && !status.pullRequest)
    groups.push(
      html`<h3>To take the work from ${branch} into ${definition.baseBranch ?? 'your branch'}</h3><pre>ralph merge ${name}</pre>`,
    );
  if (groups.length === 0) return html`${!isActive(state) && html`<p class="quiet">Nothing needs you.</p>`}`;
  return html`<section class="attention"><h2>What needs you</h2>${groups}</section>`;
}

/** What a person has said to the run, and what has come of it. */
export function saidPart({ status: { pending }, attention }: ReportData): Html {
  const isWaiting = (text: string): boolean =>
    pending.some((one) => one.includes(text.slice(0, text.lastIndexOf('": ') + 1)));
  const notes = attention.filter(({ kind, text }) => kind === 'note' && !isWaiting(text));
  const items = [
    ...pending.map((text) => html`${badge('waiting', 'pending')} ${text}`),
    ...notes.map(({ text }) => text),
  ];
  return html`${items.length > 0 && html`<h2>What you have said</h2><ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`}`;
}

export function figuresPart({ status, clock, estimated }: ReportData): Html {
  const { done, total } = countDone(status.tasks);
  const figures = [
    ['Tasks done', `${done} of ${total}`],
    ...(status.metric ? [['Metric', `${figure(status.metric.start)} → ${figure(status.metric.best)}`]] : []),
    ['Iterations', status.iterations],
    ['Time at work', duration(clock.total, hasNoWorker(status) ? null : clock.runsSince)],
    [estimated ? 'Cost (estimate)' : 'Cost', dollars(status.costUsd)],
    ['Evidence', countEvidence(status.tasks).replace(/(\d) /g, '$1\u00a0') || 'none'],
    ['Fresh checkout', status.freshCheckout ?? 'not checked'],
  ];
  return html`<dl>${figures.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}

export function chartsPart(report: ReportData, sheets: Sheets): Html {
  return html`${report.graph.length > 0 && html`<h2>Components</h2>${componentGraph(report)}`}
${report.status.metric && html`<h2>The metric</h2><p>The best is ${describeMetric(report.status.metric)}.</p>${metricPlot(report.status.metric)}`}
${report.iterations.length > 0 && html`<h2>Timeline</h2>${timeline(report)}`}
<h2>Cost</h2>${report.costs.length > 0 && costTable(report, sheets)}${costPlot(report)}`;
}

/** Its rows add up to the run's cost. */
function costTable({ otherCalls, status }: ReportData, { top }: Sheets): Html {
  const rows = [
    html`<tr><td>The tasks, as above</td><td>${dollars(top.map(costOf).reduce(addCost, null) ?? 0)}</td></tr>`,
    ...[...otherCalls].map(
      ([purpose, { calls, costUsd }]) =>
        html`<tr><td>${purpose} <span class="quiet">${count(calls, 'call')}</span></td><td>${dollars(costUsd)}</td></tr>`,
    ),
  ];
  return html`<table id="costs"><tbody>${rows}</tbody><tfoot><tr><th>In all</th><th>${dollars(status.costUsd)}</th></tr></tfoot></table>`;
}

/** Each group shows all of its red checks, and its last `mostGreen` green ones. */
export function otherChecksPart(
  { otherChecks }: Pick<ReportData, 'otherChecks'>,
  room?: number,
  mostGreen = Infinity,
): Html {
  const groups = otherChecks.map(({ heading, checks }) => {
    const left = new Set(checks.filter(({ green }) => green).slice(0, -mostGreen));
    const shown = checks.filter((check) => !left.has(check)).map((check) => checkSection(check, false, room));
    return html`<p class="quiet">${heading}</p>${shown}${left.size > 0 && html`<p class="quiet">${left.size} more passed. <code>ralph report</code> shows them all.</p>`}`;
  });
  return html`<h2 id="between">Between iterations</h2>${groups}`;
}

export function closingPart({ status: { handoff }, otherLines }: ReportData): Html {
  return html`<details id="other-decisions"><summary>Decisions and warnings</summary><pre id="other-log" tabindex="0">${otherLines.slice(-LINES_SHOWN).join('\n') || 'There are none.'}</pre></details>
${handoff.length > 1 && html`<h2 id="summary">The closing summary</h2><pre tabindex="0">${handoff.join('\n')}</pre>`}`;
}
