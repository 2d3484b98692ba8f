import type { Standing } from '../../core/status/events.ts';
import { isActive } from '../../core/status/status.ts';
import { dollars, oneLine } from '../../core/text.ts';
import { hasNoWorker } from '../status.ts';
import { type Check, type Iteration, outputOf, type ReportData } from './data.ts';
import { badge, duration, type Html, html } from './html.ts';

export function labelOf({ component, number }: Iteration): string {
  return `${component ? `${component} ` : ''}#${number}`;
}

/** One line on an attempt, which opens to `body`. */
export function attemptFrame({ clock, status }: ReportData, iteration: Iteration, body: Html): Html {
  const { index, id, title, serves, recorded, spans, costUsd, said } = iteration;
  const isAtWork = !recorded && isActive(status.state) && !hasNoWorker(status);
  // A task can be done above a test that was red before it, so the badge claims no more than that.
  const result = recorded?.result === 'verified' ? 'done' : (recorded?.result ?? (isAtWork ? 'running' : 'cut'));
  const measured = recorded?.isMeasured && result !== 'cut' && (result === 'done' ? 'kept' : 'thrown away');
  const [from, to] = [spans[0]?.from ?? 0, spans.at(-1)?.to ?? 0];
  const own = (id !== serves.id || title !== serves.title) && `${id} ${oneLine(title, 160)}`;
  const words = oneLine(said.at(-1)?.text ?? '', 160);
  return html`<details class="iteration" id="iteration-${index}"><summary>${badge(result, measured || result)} ${labelOf(iteration)} ${own} <span class="quiet">${duration(clock.at(to) - clock.at(from), isAtWork ? to : null)}${costUsd !== null && ` · ${dollars(costUsd)}`}</span>${words && html`<span class="words">${words}</span>`}</summary>${body}</details>`;
}

export function attemptBody(
  { recorded, verdict, said, standings, checks, lines, index }: Iteration,
  more: Html,
  room?: number,
): Html {
  return html`<p>${recorded?.commit ?? recorded?.why}</p>
${said.map(({ text, candidate }) => html`<p class="quiet">${candidate ? `Candidate ${candidate}` : 'The agent'} said:</p><blockquote>${text}</blockquote>`)}
${verdict && html`<p>The review: ${badge(verdict.verdict === 'RUGGED' ? 'done' : 'failed', verdict.verdict ?? 'no verdict')} ${verdict.why}${verdict.inline && ' (inline fallback)'}</p>`}
${standings.length > 0 && standingsTable(standings)}
${checks.map((check) => checkSection(check, !check.green && !check.candidate, room))}
${more}
<details id="log-${index}"><summary>Log</summary><pre tabindex="0">${lines.join('\n')}</pre></details>`;
}

function standingsTable(standings: readonly Standing[]): Html {
  const rows = standings.map(
    ({ number, agent, hasWon, why, costUsd }) =>
      html`<tr><td>${number}<br><span class="quiet">${agent}</span></td><td>${hasWon && badge('done', 'won')} ${why}</td><td>${dollars(costUsd)}</td></tr>`,
  );
  return html`<table><thead><tr><th>Candidate</th><th>Outcome</th><th>Cost</th></tr></thead><tbody>${rows}</tbody></table>`;
}

export function checkSection(check: Check, open: boolean, room?: number): Html {
  const { green, command, summary, key } = check;
  return html`<details id="check-${key}" ${open && 'open'}><summary>${badge(green ? 'done' : 'failed', green ? 'green' : 'red')} ${check.candidate && `Candidate ${check.candidate}: `}<code>${oneLine(command, 200)}</code> <span class="quiet">${summary}</span></summary><pre tabindex="0">${outputOf(check, room)}</pre></details>`;
}
