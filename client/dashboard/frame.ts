import { readText } from '../../system/disk/files.ts';
import { shipped } from '../../system/disk/shipped.ts';
import { Html, html } from '../report/html.ts';
import { page } from '../report/page.ts';

// Each of the dashboard's two pages is a frame, which its script fills with the parts that `live` gives.

export interface LiveParts {
  title?: string;
  /** Markup, by the id of the element that holds it. */
  parts: Record<string, string>;
  canSteer?: boolean;
  /** The server's time, by which the page's clocks go. */
  now?: number;
}

export const script = (): string => readText(shipped('dist', 'dashboard.js'));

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
  return frame(html`<p><a href="/?token=${token}">All runs</a></p>${holders('head', 'attention')}
<form id="steer" data-action="steer" hidden><textarea name="note" rows="2" maxlength="8000" required aria-label="A note for the agent" placeholder="A note for the agent"></textarea><button>Steer</button><label><input type="checkbox" name="always"> for the rest of the run</label></form>
${holders('controls', 'said', 'output', 'figures')}<h2>Tasks</h2>${holders('tasks', 'charts', 'checks', 'closing')}`);
}
