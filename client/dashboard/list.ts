import { addCost } from '../../core/status/events.ts';
import { isActive } from '../../core/status/status.ts';
import { countDone } from '../../core/tasks/task.ts';
import { count, dollars, oneLine } from '../../core/text.ts';
import { badge, type Html, html } from '../report/html.ts';
import { needsPerson, stateOf } from '../report/overview.ts';
import { type DetailedStatus, hasNoWorker } from '../status.ts';
import type { LiveParts } from './frame.ts';

export interface Listed {
  key: string;
  /** The key of the run that it was queued after. */
  after: string | null;
  status: DetailedStatus;
}

const GROUPS = ['Need you', 'At work', 'Ended'];

function groupOf({ status }: Listed): number {
  if (hasNoWorker(status) || ['escalated', 'exhausted', 'failed'].includes(status.state)) return 0;
  if (!isActive(status.state)) return 2;
  // It may be queued after a run that is stopped.
  return status.state === 'waiting' && status.after && status.attention.some(({ kind }) => kind === 'blocked') ? 0 : 1;
}

/** `runs` are newest first. Those that `--after` has chained are one night, in the order of their work. */
export function listParts(runs: readonly Listed[], token: string): LiveParts {
  const nightOf = new Map<string, Listed[]>();
  for (const run of runs.toReversed()) {
    const night = nightOf.get(run.after ?? '') ?? [];
    night.push(run);
    nightOf.set(run.key, night);
  }
  const nights = [...new Set(runs.map(({ key }) => nightOf.get(key) ?? []))];
  const groups = GROUPS.map((title, index) => ({
    title,
    own: nights.filter((night) => Math.min(...night.map(groupOf)) === index),
  }));
  const list = groups
    .filter(({ own }) => own.length > 0)
    .map(({ title, own }) => html`<h2>${title}</h2>${own.map((night) => nightPart(night, token))}`);
  const waiting = groups[0]?.own.length;
  const none = html`<p>There are no runs yet. Start one with <code>ralph run</code>.</p>`;
  return {
    title: `${waiting ? `(${waiting}) ` : ''}ralph`,
    parts: { runs: (list.length > 0 ? html`${list}` : none).source },
  };
}

function nightPart(night: readonly Listed[], token: string): Html {
  const rows = night.map((run) => row(run, token));
  if (night.length === 1) return html`${rows}`;
  const { done, total } = countDone(night.flatMap(({ status }) => status.tasks));
  const cost = night.map(({ status }) => status.costUsd).reduce(addCost, null);
  return html`<section class="night" id="night-${night[0]?.key}"><p><strong>One night of ${night.length} runs</strong> · ${done} of ${total} tasks${cost !== null && ` · ${dollars(cost)} in all`}</p>${rows}</section>`;
}

function row({ key, status }: Listed, token: string): Html {
  const { done, total } = countDone(status.tasks);
  const looks = status.attention.filter(needsPerson).length;
  const facts = [
    `${done} of ${total} tasks`,
    status.costUsd !== null && dollars(status.costUsd),
    looks > 0 && `${count(looks, 'thing')} to look at`,
    status.workdir,
  ];
  const now = hasNoWorker(status)
    ? `It has no worker: ${status.commands[0]}`
    : (isActive(status.state) && status.doing) || status.reason;
  return html`<a class="run" id="run-${key}" href="/runs/${key}?token=${token}"><strong>${status.name}</strong> ${badge(hasNoWorker(status) ? 'failed' : status.state, stateOf(status))} ${oneLine(status.request, 120)}<p>${oneLine(now, 240)}</p><p class="quiet">${facts.filter(Boolean).join(' · ')}</p></a>`;
}
