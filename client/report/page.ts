import { formatDuration } from '../../core/duration.ts';
import { countEvidence, EVIDENCE_MEANS } from '../../core/evidence.ts';
import { countDone } from '../../core/task.ts';
import { dollars, oneLine } from '../../core/text.ts';
import { readText } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { componentGraph, costPlot, labelOf, timeline } from './charts.ts';
import type { Iteration, ReportData } from './data.ts';
import { Html, html } from './html.ts';

/** One self-contained page. It has no script, and its policy lets nothing load or run. */
export function renderReport(report: ReportData): string {
  const { status, iterations, otherChecks } = report;
  const { done, total } = countDone(status.tasks);
  const figures = [
    ['Tasks done', `${done} of ${total}`],
    ['Iterations', status.iterations],
    ['Duration', formatDuration(report.to - report.from)],
    [report.estimated ? 'Cost (estimate)' : 'Cost', dollars(status.costUsd)],
    ['Evidence', countEvidence(status.tasks).replace(/(\d) /g, '$1\u00a0') || 'none'],
    ['Fresh checkout', status.freshCheckout ?? 'not checked'],
  ];
  const tasks = status.tasks.map(
    ({ id, title, status: state, validation, evidence }) =>
      html`<tr><td>${id}</td><td>${oneLine(title, 400)}</td><td><code>${oneLine(validation ?? '', 400)}</code></td><td><b class="badge ${state}">${state.replace('_', ' ')}</b></td><td title="${evidence ? EVIDENCE_MEANS[evidence] : ''}">${evidence ?? ''}</td></tr>`,
  );
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${status.name}: ${status.state}</title><style>${new Html(readText(shipped('templates', 'report.css')))}</style></head>
<body><main>
<h1>${status.name} <b class="badge ${status.state}">${status.state}</b></h1>
<p>${oneLine(status.reason, 2000)}</p><p class="quiet">${status.workdir} · started ${new Date(report.from).toISOString().replace(/T(.{5}).*/, ' $1 UTC')}</p>
<dl>${figures.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
${status.handoff.length > 1 && html`<h2>Handoff</h2><pre>${status.handoff.join('\n')}</pre>`}
${report.graph.length > 0 && html`<h2>Components</h2>${componentGraph(report)}`}
${iterations.length > 0 && html`<h2>Timeline</h2>${timeline(report)}`}
<h2>Cost</h2>${costPlot(report)}
<h2>Tasks</h2><div class="scroll"><table><thead><tr><th>Id</th><th>Task</th><th>Check</th><th>Status</th><th>Evidence</th></tr></thead><tbody>${tasks}</tbody></table></div>
<h2>Iterations</h2>${iterations.map(iterationSection)}
${otherChecks.length > 0 && html`<h2>Checks between iterations</h2>${otherChecks.map(({ heading, checks }) => html`<p class="quiet">${heading}</p>${checks.map((check) => checkSection(check, false))}`)}`}
</main></body></html>
`.source;
}

function iterationSection(iteration: Iteration, index: number): Html {
  const { recorded, verdict, spans, costUsd } = iteration;
  // A task can be done above a test that was red before it, so the badge claims no more than that.
  const result = recorded?.result === 'verified' ? 'done' : (recorded?.result ?? 'running');
  const duration = formatDuration((spans.at(-1)?.to ?? 0) - (spans[0]?.from ?? 0));
  return html`<details class="iteration" id="iteration-${index}"><summary><b class="badge ${result}">${result}</b> ${labelOf(iteration)} ${oneLine(iteration.task, 200)} <span class="quiet">${duration}${costUsd !== null && ` · ${dollars(costUsd)}`}</span></summary>
<p>${recorded?.commit ?? recorded?.why}</p>
${verdict && html`<p><b class="badge ${verdict.verdict === 'RUGGED' ? 'done' : 'failed'}">${verdict.verdict ?? 'no verdict'}</b> ${verdict.why}${verdict.inline && ' (inline fallback)'}</p>`}
${iteration.checks.map((check) => checkSection(check, !check.green))}
<details open><summary>Diff</summary>${iteration.diff ? html`<pre>${iteration.diff.split('\n').map(diffLine)}</pre>` : html`<p class="quiet">No change to show.</p>`}</details>
<details><summary>Log</summary><pre>${iteration.lines.join('\n')}</pre></details></details>`;
}

function checkSection({ green, command, summary, output }: Iteration['checks'][number], open: boolean): Html {
  return html`<details ${open && 'open'}><summary><b class="badge ${green ? 'done' : 'failed'}">${green ? 'green' : 'red'}</b> <code>${oneLine(command, 200)}</code> <span class="quiet">${summary}</span></summary><pre>${output}</pre></details>`;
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
