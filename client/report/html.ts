import { formatDuration } from '../../core/duration.ts';

/** Markup that is known to be safe. Everything else that goes into a page is escaped. */
export class Html {
  constructor(readonly source: string) {}
}

type Part = Html | string | number | false | null | undefined | readonly Part[];

function toSource(part: Part): string {
  if (part instanceof Html) return part.source;
  if (Array.isArray(part)) return part.map(toSource).join('');
  return part === false || part === null || part === undefined
    ? ''
    : String(part).replace(/[&<>"']/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

export function html(literals: TemplateStringsArray, ...parts: Part[]): Html {
  return new Html(literals.reduce((source, literal, index) => source + toSource(parts[index - 1]) + literal));
}

export function badge(state: string, text = state): Html {
  return html`<b class="badge ${state}">${text.replace('_', ' ')}</b>`;
}

/** A duration. With `since`, a live page keeps adding the time from that moment. */
export function duration(ms: number, since: number | null = null): Html {
  return html`<time ${since !== null && html`data-from="${since - ms}"`}>${formatDuration(ms)}</time>`;
}
