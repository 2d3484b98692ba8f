import { EVIDENCE_MEANS } from '../../core/tasks/evidence.ts';
import type { TaskSummary } from '../../core/tasks/task.ts';
import { count, dollars, oneLine } from '../../core/text.ts';
import { fieldName } from '../../plan/markdown/fields.ts';
import type { ReportData } from './data.ts';
import { badge, type Html, html } from './html.ts';
import { costOf, type Sheet } from './sheets.ts';

/** With more tasks than this, each is closed until it is asked for. */
const MOST_OPEN = 12;

export function startsOpen(sheets: readonly Sheet[], { attempts, task }: Sheet): boolean {
  return sheets.length <= MOST_OPEN && attempts.length > 0 && task.status !== 'in_progress';
}

/** One line on a task, which opens to `body`. */
export function taskFrame(sheet: Sheet, body: Html, { isOpen, buttons }: { isOpen: boolean; buttons?: Html }): Html {
  const { task, anchor, attempts, repairs, doubts, isDropped } = sheet;
  const { id, title, status, evidence } = task;
  const cost = costOf(sheet);
  const facts = [
    evidence,
    attempts.length > 0 && count(attempts.length, 'attempt'),
    repairs.length > 0 && `with ${repairs.map((one) => one.task.id).join(', ')}`,
    doubts.length > 0 && count(doubts.length, 'doubt'),
    cost !== null && dollars(cost),
  ];
  return html`<section class="task" id="${anchor}">${buttons}<details id="${anchor}-details" ${isOpen && 'open'}><summary><strong>${id}</strong> ${oneLine(title, 400)}<span class="words">${badge(status, isDropped ? 'dropped' : status)} ${facts.filter(Boolean).join(' · ')}</span></summary>${body}</details></section>`;
}

/** The parts that differ between the report and the dashboard, or that take time to make. */
export interface Contents {
  change: Html[];
  pictures: Html | undefined;
  attempts: Html[];
  repairs: Html[];
  controls?: Html;
}

export function taskBody(
  { attention }: ReportData,
  sheet: Sheet,
  { change, pictures, attempts, repairs, controls }: Contents,
): Html {
  const { task, doubts } = sheet;
  const request = sheet.request
    .split('\n')
    .filter((line) => !['status', 'validation'].includes(fieldName(line) ?? ''))
    .join('\n')
    .trim();
  const notes = attention.filter(
    (one) => one.task === task.id && !['doubt', 'weak-evidence', 'skipped'].includes(one.kind),
  );
  const part = (heading: string, items: readonly Html[]): Html | false =>
    items.length > 0 && html`<h3>${heading}</h3>${items}`;
  const list = (heading: string, items: readonly (Html | string)[]): Html | false =>
    items.length > 0 && html`<h3>${heading}</h3><ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;
  return html`${request && html`<blockquote aria-label="What was asked">${request}</blockquote>`}
${task.validation && html`<p>Its check: <code>${oneLine(task.validation, 1000)}</code></p>`}
${evidencePart(task)}
${list(
  'What could not be checked',
  doubts.map(({ by, text }) => html`<span class="quiet">The ${by}:</span> ${text}`),
)}
${list(
  'To look at',
  notes.map(({ text }) => text),
)}
${pictures}
${part('The change', change)}
${part('Attempts', attempts)}
${part('Repairs', repairs)}
${controls}`;
}

function evidencePart({ evidence, proof }: TaskSummary): Html | false {
  if (!evidence) return false;
  const names = (items: readonly string[]): Html =>
    html`<ul>${items.map((name) => html`<li><code>${oneLine(name, 400)}</code></li>`)}</ul>`;
  const when = proof?.how === 'mutant' ? 'once a changed function is emptied' : 'without it';
  const shown = proof?.tests.length
    ? html`these pass with the change, and fail ${when}.</p>${names(proof.tests)}`
    : html`${EVIDENCE_MEANS[evidence]}.</p>`;
  return html`<h3>Evidence</h3><p>It is <strong>${evidence}</strong>: ${shown}${Boolean(proof?.untested.length) && html`<p>No test fails when one of these changed functions is emptied:</p>${names(proof?.untested ?? [])}`}`;
}

/** The attempt whose pictures show the task as it is: the last that was kept, or else the last that has any. */
export function picturedAttempt({ attempts }: Sheet): Sheet['attempts'][number] | undefined {
  const pictured = attempts.filter(({ pictures }) => pictures);
  return pictured.findLast(({ recorded }) => recorded?.result === 'verified') ?? pictured.at(-1);
}
