import { readText } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { attemptBody, attemptFrame } from './attempts.ts';
import { Changes } from './changes.ts';
import { type Iteration, type ReportReader, roomPerText } from './data.ts';
import { Html, html } from './html.ts';
import {
  attentionPart,
  chartsPart,
  closingPart,
  figuresPart,
  headPart,
  otherChecksPart,
  saidPart,
  stateOf,
} from './overview.ts';
import { gallery } from './pictures.ts';
import { type Sheet, sheetsOf } from './sheets.ts';
import { picturedAttempt, startsOpen, taskBody, taskFrame } from './tasks.ts';

/** One self-contained page. It has no script, and its policy lets nothing load or run. */
export async function renderReport(reader: ReportReader): Promise<string> {
  const report = await reader.read();
  const sheets = sheetsOf(report);
  const room = roomPerText(report);
  const changes = new Changes(reader.run);
  const draw = gallery(reader.run);
  // The pictures of each task come first, where there is not room for those of every attempt.
  const pictures = new Map(
    [...sheets.byId.values()].flatMap((sheet) => picturedAttempt(sheet) ?? []).map((one) => [one, draw(one)]),
  );

  async function attempt(sheet: Sheet, iteration: Iteration): Promise<Html> {
    const isShownAbove =
      iteration.recorded?.result === 'verified' && iteration === sheet.attempts.at(-1) && sheet.commits.length > 0;
    const more = html`${!pictures.has(iteration) && draw(iteration)}${!isShownAbove && (await changes.ofAttempt(iteration, room))}`;
    return attemptFrame(
      report,
      iteration,
      html`<div id="iteration-${iteration.index}-body">${attemptBody(iteration, more, room)}</div>`,
    );
  }

  async function task(sheet: Sheet): Promise<Html> {
    const pictured = picturedAttempt(sheet);
    const body = taskBody(report, sheet, {
      change: await changes.ofCommits(sheet.commits, report.history, sheet.anchor, room),
      pictures: pictured && pictures.get(pictured),
      attempts: await inTurn(sheet.attempts, (iteration) => attempt(sheet, iteration)),
      repairs: await inTurn(sheet.repairs, task),
    });
    return taskFrame(sheet, html`<div id="${sheet.anchor}-body">${body}</div>`, {
      isOpen: startsOpen(sheets.top, sheet),
    });
  }

  const policy = html`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">`;
  return page(
    `${report.status.name}: ${stateOf(report.status)}`,
    policy,
    html`<main>${headPart(report)}${attentionPart(report, sheets)}${saidPart(report)}${figuresPart(report)}
<h2>Tasks</h2>${await inTurn(sheets.top, task)}${chartsPart(report, sheets)}${otherChecksPart(report, room)}${closingPart(report)}</main>`,
  );
}

/** One after the other, since each starts git. */
async function inTurn<T>(items: readonly T[], make: (item: T) => Promise<Html>): Promise<Html[]> {
  const made: Html[] = [];
  for (const item of items) made.push(await make(item));
  return made;
}

export function page(title: string, head: Html, body: Html): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
${head}
<title>${title}</title><style>${new Html(readText(shipped('templates', 'report.css')))}</style></head>
<body>${body}</body></html>
`.source;
}
