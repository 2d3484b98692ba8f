import MarkdownIt from 'markdown-it';

export interface Line {
  number: number;
  start: number;
  /** With comments blanked out and unusual spaces made plain, so every offset still holds. */
  text: string;
  indent: number;
  /** In a code fence, or one of its markers. */
  fenced: boolean;
  heading: { level: number; text: string; offset: number } | null;
}

// Only the block structure is needed, and markdown-it finds that in linear time.
const markdown = new MarkdownIt();
markdown.core.ruler.enableOnly(['normalize', 'block']);

/** The lines of a Markdown file, with what CommonMark says is code or a heading. */
export function outline(source: string): Line[] {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes come along when text is copied from a terminal
  const text = source.replace(/[\u00a0\u2007\u202f\u3000]|\u001b\[[\d;]*m/g, (odd) => ' '.repeat(odd.length));
  const lines = classify(text);
  return text.includes('<!--') ? classify(withoutComments(text, lines)) : lines;
}

function classify(text: string): Line[] {
  const lines: Line[] = [];
  for (const match of text.matchAll(/([^\r\n]*)(?:\r\n|\r|\n|$)/g)) {
    const body = match[1] ?? '';
    const indent = (/^[ \t]*/.exec(body)?.[0] ?? '').replace(/\t/g, '    ').length;
    lines.push({ number: lines.length + 1, start: match.index, text: body, indent, fenced: false, heading: null });
  }
  for (const token of markdown.parse(text, {})) {
    const [from = 0, to = 0] = token.map ?? [];
    if (token.type === 'fence') for (const line of lines.slice(from, to)) line.fenced = true;
    const underlined = token.type === 'heading_open' && token.level === 0 && to - from === 2 && lines[from];
    if (underlined && !underlined.text.includes(':**')) {
      underlined.heading = { level: Number(token.tag[1]), text: underlined.text.trimEnd(), offset: 0 };
    }
  }
  for (const line of lines) {
    // Looser than CommonMark, which wants a space after the marks and allows little before them.
    const marks = line.fenced ? null : /^[ \t]*(#{1,6}(?=[ \t])|#{2,6}(?!#))[ \t]*/.exec(line.text);
    if (!marks?.[1] || (line.indent > 3 && marks[1].length === 1)) continue;
    const title = line.text.slice(marks[0].length).trimEnd().replace(/ #+$/, '');
    line.heading = { level: marks[1].length, text: title, offset: marks[0].length };
  }
  return lines;
}

function withoutComments(text: string, lines: readonly Line[]): string {
  let result = '';
  for (const line of lines) {
    if (line.fenced || !line.text.includes('<!--')) continue;
    for (const match of line.text.matchAll(/`[^`]*`|<!--/g)) {
      const start = line.start + match.index;
      if (match[0] !== '<!--' || start < result.length) continue;
      const close = text.indexOf('-->', start);
      if (close < 0) return result + text.slice(result.length);
      result += text.slice(result.length, start) + text.slice(start, close + 3).replace(/[^\r\n]/g, ' ');
    }
  }
  return result + text.slice(result.length);
}

/** Text without the marks of emphasis. Code spans and underscores within words stay. */
export function withoutEmphasis(text: string): string {
  return text.replace(/(`[^`]*`)|\*\*|(?<![\w*])__|__(?!\w)/g, (_, code?: string) => code ?? '').trim();
}
