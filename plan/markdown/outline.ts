import MarkdownIt from 'markdown-it';
import { isLeftOpen, looksLikePlan, nestedMarkers, opensAgain } from './fences.ts';

export interface Line {
  number: number;
  start: number;
  /** With comments blanked out and unusual spaces made plain, so every offset still holds. */
  text: string;
  indent: number;
  /** In a code fence, or one of its markers. */
  fenced: boolean;
  /** It opens a code block that lacks its closing marker, and so takes in what may be tasks. */
  hidesTasks?: boolean;
  heading: { level: number; text: string; offset: number } | null;
}

const FRONT_MATTER = /^---[ \t]*[\r\n]+[\w-]+[ \t]*:/;

// Only the block structure is needed, and markdown-it finds that in linear time.
const markdown = new MarkdownIt();
markdown.core.ruler.enableOnly(['normalize', 'block']);
const FENCE_OR_UNDERLINE = /```|~~~|^[ \t]*[=-]+[ \t]*$/;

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
  const texts = lines.map((line) => line.text);
  // Front matter would be read as a heading with a line under it.
  const frontMatter = FRONT_MATTER.test(text) ? texts.findIndex((one, index) => index > 0 && /^---\s*$/.test(one)) : -1;
  texts.fill('', 0, frontMatter + 1);
  for (const token of blocksOf(texts)) {
    const [from = 0, to = 0] = token.map ?? [];
    if (token.type === 'fence') {
      const block = texts.slice(from, to);
      for (const line of lines.slice(from, to)) line.fenced = true;
      if ((opensAgain(block) || isLeftOpen(block)) && block.some(looksLikePlan))
        (lines[from] as Line).hidesTasks = true;
    }
    const underlined = token.type === 'heading_open' && token.level === 0 && to - from === 2 && lines[from];
    if (underlined && !underlined.text.includes(':**')) {
      underlined.heading = { level: Number(token.tag[1]), text: underlined.text.trimEnd(), offset: 0 };
    }
  }
  for (const line of lines.slice(frontMatter + 1)) {
    // Looser than CommonMark, which wants a space after the marks and allows little before them.
    const marks = line.fenced ? null : /^[ \t]*(#{1,6}(?=[ \t])|#{2,6}(?!#))[ \t]*/.exec(line.text);
    if (!marks?.[1] || (line.indent > 3 && marks[1].length === 1)) continue;
    const title = line.text.slice(marks[0].length).trimEnd().replace(/ #+$/, '');
    line.heading = { level: marks[1].length, text: title, offset: marks[0].length };
  }
  return lines;
}

/** Parses the lines, if they may hold code or an underlined heading. It first blanks the markers of nested fences out of `texts`. */
function blocksOf(texts: string[]): ReturnType<typeof markdown.parse> {
  if (!texts.some((text) => FENCE_OR_UNDERLINE.test(text))) return [];
  for (const index of nestedMarkers(texts)) texts[index] = '';
  return markdown.parse(texts.join('\n'), {});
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
