// Formatters and linters of Markdown would object to the records, whose text comes partly from agents. So the engine's
// part of each record stands between comments that tell them to leave it alone.

const OPENING = ['<!-- markdownlint-disable -->', '<!-- deno-fmt-ignore-start -->', '<!-- prettier-ignore-start -->'];
const CLOSING = ['<!-- prettier-ignore-end -->', '<!-- deno-fmt-ignore-end -->', '<!-- markdownlint-enable -->'];

const patternOf = (comments: readonly string[]): string => comments.join('(?:\\r?\\n)+');
const OPENED = new RegExp(`${patternOf(OPENING)}(?:\\r?\\n){0,2}`, 'g');
const CLOSED = new RegExp(`(?:\\r?\\n)?${patternOf(CLOSING)}(?:\\r?\\n)?`, 'g');
/** The first line that the engine has written: one of its marks, or a lesson. */
const ENGINES_LINE = /^(<!-- ralph v1[ :]|- .*, iteration \d+: )/m;

export function unshielded(text: string): string {
  return text.replace(OPENED, '').replace(CLOSED, '');
}

/** The text with the comments around everything from the engine's first line on. What a person wrote above stays checked. */
export function shielded(text: string): string {
  const bare = unshielded(text);
  const start = bare.search(ENGINES_LINE);
  if (start < 0) return bare;
  const newline = bare.includes('\r\n') ? '\r\n' : '\n';
  const gap = newline + newline;
  const above = bare.slice(0, start).replace(/(\r?\n)+$/, gap);
  return `${above}${[...OPENING, bare.slice(start).replace(/[\r\n]+$/, ''), ...CLOSING].join(gap)}${newline}`;
}
