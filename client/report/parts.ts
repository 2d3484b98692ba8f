import { groupAttention } from '../../core/attention.ts';
import { formatDuration } from '../../core/duration.ts';
import type { Standing } from '../../core/events.ts';
import { countEvidence, EVIDENCE_MEANS } from '../../core/evidence.ts';
import { describeMetric, figure } from '../../core/metric.ts';
import { isActive } from '../../core/status.ts';
import { countDone, type TaskSummary } from '../../core/task.ts';
import { dollars, oneLine } from '../../core/text.ts';
import { componentGraph, costPlot, labelOf, metricPlot, timeline } from './charts.ts';
import { type Check, type Iteration, outputOf, type ReportData } from './data.ts';
import { type Html, html } from './html.ts';

// The parts of a run's page, which the report and the dashboard share.

const SHOWN_OF_A_KIND = 8;

export const badge = (state: string, text = state): Html =>
  html`<b class="badge ${state}">${text.replace('_', ' ')}</b>`;

export function headPart({ status, from }: ReportData): Html {
  return html`<h1>${status.name} ${badge(status.state)}</h1>
<p class="quiet">${status.workdir} · started ${new Date(from).toISOString().replace(/T(.{5}).*/, ' $1 UTC')}</p>
${status.request && html`<blockquote aria-label="The request">${status.request}</blockquote>`}
<p>${oneLine(status.reason, 2000)}</p>`;
}

export function attentionPart({ status: { attention, commands, state } }: ReportData): Html {
  const groups = groupAttention(attention.filter(({ kind }) => kind !== 'ending')).map(({ kind, title, texts }) => {
    const list = (some: string[]): Html => html`<ul>${some.map((text) => html`<li>${text}</li>`)}</ul>`;
    const rest = texts.slice(SHOWN_OF_A_KIND);
    return html`<h3>${title.replaceAll('`', '')}</h3>${list(texts.slice(0, SHOWN_OF_A_KIND))}${rest.length > 0 && html`<details id="more-${kind}"><summary>${rest.length} more</summary>${list(rest)}</details>`}`;
  });
  if (groups.length + commands.length === 0)
    return html`${!isActive(state) && html`<p class="quiet">Nothing needs you.</p>`}`;
  return html`<section class="attention"><h2>What needs you</h2>${groups}${commands.length > 0 && html`<h3>To get it going</h3><pre>${commands.join('\n# or\n')}</pre>`}</section>`;
}

export function figuresPart({ status, from, to, estimated }: ReportData): Html {
  const { done, total } = countDone(status.tasks);
  const figures = [
    ['Tasks done', `${done} of ${total}`],
    ...(status.metric ? [['Metric', `${figure(status.metric.start)} → ${figure(status.metric.best)}`]] : []),
    ['Iterations', status.iterations],
    ['Duration', formatDuration(to - from)],
    [estimated ? 'Cost (estimate)' : 'Cost', dollars(status.costUsd)],
    ['Evidence', countEvidence(status.tasks).replace(/(\d) /g, '$1\u00a0') || 'none'],
    ['Fresh checkout', status.freshCheckout ?? 'not checked'],
  ];
  return html`<dl>${figures.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/** `controls` gives what a person can do to a task. */
export function tasksPart({ status }: ReportData, controls?: (task: TaskSummary) => Html): Html {
  const rows = status.tasks.map((task) => {
    const { id, title, status: state, validation, evidence } = task;
    return html`<tr><td>${id}</td><td>${oneLine(title, 400)}${validation && html`<br><code class="quiet">${oneLine(validation, 400)}</code>`}</td><td>${badge(state)} ${evidence && html`<span title="${EVIDENCE_MEANS[evidence]}">${evidence}</span>`}${controls?.(task)}</td></tr>`;
  });
  return html`<h2>Tasks</h2><table><thead><tr><th>Id</th><th>Task and check</th><th>Status</th></tr></thead><tbody>${rows}</tbody></table>`;
}

export function chartsPart(report: ReportData): Html {
  return html`${report.graph.length > 0 && html`<h2>Components</h2>${componentGraph(report)}`}
${report.status.metric && html`<h2>The metric</h2><p>The best is ${describeMetric(report.status.metric)}.</p>${metricPlot(report.status.metric)}`}
${report.iterations.length > 0 && html`<h2>Timeline</h2>${timeline(report)}`}
<h2>Cost</h2>${costPlot(report)}`;
}

export function iterationFrame(iteration: Iteration, index: number, body: Html): Html {
  const { recorded, spans, costUsd } = iteration;
  // A task can be done above a test that was red before it, so the badge claims no more than that.
  const result = recorded?.result === 'verified' ? 'done' : (recorded?.result ?? 'running');
  const duration = formatDuration((spans.at(-1)?.to ?? 0) - (spans[0]?.from ?? 0));
  return html`<details class="iteration" id="iteration-${index}"><summary>${badge(result, (recorded?.isMeasured && result !== 'cut' && (result === 'done' ? 'kept' : 'thrown away')) || result)} ${labelOf(iteration)} ${oneLine(iteration.task, 200)} <span class="quiet">${duration}${costUsd !== null && ` · ${dollars(costUsd)}`}</span></summary>${body}</details>`;
}

export function iterationBody(
  { recorded, verdict, standings, checks, lines }: Iteration,
  diff: string,
  pictures: Html | undefined,

  room?: number,
): Html {
  return html`<p>${recorded?.commit ?? recorded?.why}</p>
${verdict && html`<p>${badge(verdict.verdict === 'RUGGED' ? 'done' : 'failed', verdict.verdict ?? 'no verdict')} ${verdict.why}${verdict.inline && ' (inline fallback)'}</p>`}
${standings.length > 0 && standingsTable(standings)}
${pictures}
${checks.map((check) => checkSection(check, !check.green && !check.candidate, room))}
<details open><summary>Diff</summary>${diff ? html`<pre tabindex="0">${diff.split('\n').map(diffLine)}</pre>` : html`<p class="quiet">No change to show.</p>`}</details>
<details><summary>Log</summary><pre tabindex="0">${lines.join('\n')}</pre></details>`;
}

/** Each group shows all of its red checks, and its last `mostGreen` green ones. */
export function otherChecksPart({ otherChecks }: ReportData, room?: number, mostGreen = Infinity): Html {
  const groups = otherChecks.map(({ heading, checks }) => {
    const left = new Set(checks.filter(({ green }) => green).slice(0, -mostGreen));
    const shown = checks.filter((check) => !left.has(check)).map((check) => checkSection(check, false, room));
    return html`<p class="quiet">${heading}</p>${shown}${left.size > 0 && html`<p class="quiet">${left.size} more passed. <code>ralph report</code> shows them all.</p>`}`;
  });
  return html`${groups.length > 0 && html`<h2>Checks between iterations</h2>${groups}`}`;
}

export function handoffPart({ status: { handoff } }: ReportData): Html {
  return html`${handoff.length > 1 && html`<h2>The closing summary</h2><pre tabindex="0">${handoff.join('\n')}</pre>`}`;
}

function standingsTable(standings: readonly Standing[]): Html {
  const rows = standings.map(
    ({ number, agent, hasWon, why, costUsd }) =>
      html`<tr><td>${number}<br><span class="quiet">${agent}</span></td><td>${hasWon && badge('done', 'won')} ${why}</td><td>${dollars(costUsd)}</td></tr>`,
  );
  return html`<table><thead><tr><th>Candidate</th><th>Outcome</th><th>Cost</th></tr></thead><tbody>${rows}</tbody></table>`;
}

function checkSection(check: Check, open: boolean, room?: number): Html {
  const { green, command, summary } = check;
  return html`<details ${open && 'open'}><summary>${badge(green ? 'done' : 'failed', green ? 'green' : 'red')} ${check.candidate && `Candidate ${check.candidate}: `}<code>${oneLine(command, 200)}</code> <span class="quiet">${summary}</span></summary><pre tabindex="0">${outputOf(check, room)}</pre></details>`;
}

function diffLine(text: string): Html {
  const kind = /^(diff |index |@@|\+\+\+ |--- )/.test(text)
    ? 'quiet'
    : text.startsWith('+')
      ? 'added'
      : text.startsWith('-')
        ? 'removed'
        : null;
  return kind ? html`<span class="${kind}">${text}</span>\n` : html`${text}\n`;
}
