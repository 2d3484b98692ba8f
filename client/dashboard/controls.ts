import { isActive, isLive } from '../../core/status/status.ts';
import { isOpen } from '../../core/tasks/task.ts';
import { hasFinishedWork } from '../amend.ts';
import type { ReportData } from '../report/data.ts';
import { type Html, html } from '../report/html.ts';
import type { Sheet } from '../report/sheets.ts';
import { hasNoWorker } from '../status.ts';

// The buttons and forms of a run's page. `actions.ts` has what they do.

const CAPS = [
  ['--max-iterations', 'maxIterations', 'iterations'],
  ['--max-total-cost-usd', 'maxTotalCostUsd', 'dollars in all'],
  ['--max-budget-usd', 'maxBudgetUsd', 'dollars a call'],
  ['--max-duration', 'maxDuration', 'such as 8h'],
];

function button(label: string, action: string, values: object, about = ''): Html {
  return html`<button type="button" id="${`${label}-${about}`.replaceAll(' ', '-')}" data-action="${action}" data-values="${JSON.stringify(values)}" ${about && html`aria-label="${label} ${about}"`}>${label}</button>`;
}

export function runControls(report: ReportData): Html {
  const { status, isUnmerged } = report;
  const { state, reason } = status;
  const [, option, unit] = (state === 'exhausted' && CAPS.find(([flag = '']) => reason.includes(flag))) || [];
  const buttons = [
    option &&
      html`<form id="resume" data-action="resume"><label>A higher cap <input id="cap" name="${option}" required size="6"> ${unit}</label><button>Resume</button></form>`,
    !option && state !== 'done' && (state !== 'running' || hasNoWorker(status)) && button('Resume', 'resume', {}),
    isActive(state) && button('Stop after this iteration', 'stop', {}),
    isLive(state) && button('Stop now', 'stop', { now: true }),
    isUnmerged && hasFinishedWork(report.definition, state) && button('Merge', 'merge', {}),
  ];
  return html`<div class="buttons">${buttons}</div>`;
}

/** For a task that is still to be done. They stand beside its line. */
export function taskButtons({ status: { state, acceptable } }: ReportData, { task, isListed }: Sheet): Html {
  const { id } = task;
  if (state === 'done' || !isListed) return html``;
  const buttons =
    task.status === 'skipped'
      ? button('Take back', 'skip', { task: id, undo: true }, id)
      : [
          acceptable.includes(id) && button('Accept', 'accept', { task: id }, id),
          isOpen(task) && button('Skip', 'skip', { task: id }, id),
        ];
  return html`<div class="beside">${buttons}</div>`;
}

/** For a finished task. They come after all that there is to read of it. */
export function verdictControls(
  report: ReportData,
  { task: { id }, anchor, commits, isListed, isDropped }: Sheet,
): Html {
  if (!hasFinishedWork(report.definition, report.status.state) || !isListed || (commits.length === 0 && !isDropped))
    return html``;
  const drop = !isDropped && button('Drop', 'drop', { task: id }, id);
  if (report.status.state !== 'done') return html`<div class="buttons">${drop}</div>`;
  return html`<form id="${anchor}-redo" data-action="redo"><input type="hidden" name="task" value="${id}"><textarea name="note" rows="2" maxlength="8000" aria-label="What to do differently in ${id}" placeholder="What to do differently"></textarea><button aria-label="Redo ${id}">Redo</button>${drop}</form>`;
}
