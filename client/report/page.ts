import { readText } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import type { Iteration } from './data.ts';
import { type ReportReader, roomPerText } from './data.ts';
import { Html, html } from './html.ts';
import {
  attentionPart,
  chartsPart,
  figuresPart,
  handoffPart,
  headPart,
  iterationBody,
  iterationFrame,
  otherChecksPart,
  tasksPart,
} from './parts.ts';
import { gallery } from './pictures.ts';

/** One self-contained page. It has no script, and its policy lets nothing load or run. */
export async function renderReport(reader: ReportReader): Promise<string> {
  const report = reader.read();
  const { status } = report;
  const room = roomPerText(report);
  const draw = gallery(reader.run);
  // The newest work that was kept comes first, where there is not room for all.
  const isKept = ({ recorded }: Iteration): number => Number(recorded?.result === 'verified');
  const byWorth = report.iterations.toReversed().sort((a, b) => isKept(b) - isKept(a));
  const pictures = new Map(byWorth.map((iteration) => [iteration, draw(iteration)]));
  const iterations: Html[] = [];
  for (const [index, iteration] of report.iterations.entries())
    iterations.push(
      iterationFrame(
        iteration,
        index,
        iterationBody(iteration, await reader.diffOf(iteration, room), pictures.get(iteration), room),
      ),
    );
  const policy = html`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">`;
  return page(
    `${status.name}: ${status.state}`,
    policy,
    html`<main>${headPart(report)}${attentionPart(report)}${figuresPart(report)}${tasksPart(report)}${chartsPart(report)}
<h2>Iterations</h2>${iterations}${otherChecksPart(report, room)}${handoffPart(report)}</main>`,
  );
}

export function page(title: string, head: Html, body: Html): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
${head}
<title>${title}</title><style>${new Html(readText(shipped('templates', 'report.css')))}</style></head>
<body>${body}</body></html>
`.source;
}
