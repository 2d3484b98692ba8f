// People quote a Markdown file in a fence of three backticks, although it has such fences of its own. CommonMark ends the
// quotation at the first of them, and takes the rest for the plan's own headings and boxes.

interface Marker {
  index: number;
  marks: string;
  /** It names a language, so it can only open a block. */
  isNamed: boolean;
  isMarkdown: boolean;
}

const MARKER = /^[ \t]*(`{3,}(?=[^`]*$)|~{3,})[ \t]*(\S*)/;
const OF_A_PLAN = /^[ \t]*(#{2,6} |[-*+] \[[ xX]\]|(?:[-*+] )?[*_]*validation[*_]*:)/i;

export const looksLikePlan = (line: string): boolean => OF_A_PLAN.test(line);

function markerIn(line: string, index: number): Marker[] {
  const [, marks, name = ''] = MARKER.exec(line) ?? [];
  return marks ? [{ index, marks, isNamed: Boolean(name), isMarkdown: /^(md|markdown)$/i.test(name) }] : [];
}

/** Whether a block, as CommonMark reads it, holds a marker that opens another block of its own kind. */
export function opensAgain(block: readonly string[]): boolean {
  const [opener, ...rest] = block.flatMap(markerIn);
  return rest.some(({ marks, isNamed }) => isNamed && marks === opener?.marks);
}

/** Whether a block, as CommonMark reads it, ends without a closing marker. */
export function isLeftOpen(block: readonly string[]): boolean {
  return block.length < 2 || markerIn(block.at(-1) ?? '', 0).length === 0;
}

/**
 * The indexes of the markers that stand inside another block with the same marks. It stops at a block whose markers do
 * not pair up.
 */
export function nestedMarkers(lines: readonly string[]): number[] {
  const markers = lines.flatMap(markerIn);
  const isBlank = (index: number): boolean => !lines[index]?.trim();
  // In a quotation of Markdown, a bare marker opens a block if text follows it at once, and none follows its partner.
  for (const [at, marker] of markers.entries()) {
    const [before, next] = [markers[at - 1], markers[at + 1]];
    const isPair =
      before?.isMarkdown && next && !next.isNamed && [before, next].every((one) => one.marks === marker.marks);
    const endsPlainly = next && (isBlank(next.index + 1) || markers[at + 2]?.index === next.index + 1);
    if (isPair && endsPlainly && isBlank(marker.index - 1) && !isBlank(marker.index + 1)) marker.isNamed = true;
  }
  const nested: number[] = [];
  for (let first = 0; first < markers.length; ) {
    const last = closerOf(first, markers, lines);
    if (last === null) break;
    const inner = markers.slice(first + 1, last);
    if (inner.some(({ isNamed, marks }) => isNamed && marks === markers[first]?.marks))
      for (const { index } of inner) nested.push(index);
    first = last + 1;
  }
  return nested;
}

/** A bare marker closes the outer block if the plan goes on after it. Otherwise it opens an inner one. */
function closerOf(first: number, markers: readonly Marker[], lines: readonly string[]): number | null {
  const outer = markers[first]?.marks ?? '';
  let depth = 1;
  for (let at = first + 1; at < markers.length; at++) {
    const { index, marks, isNamed } = markers[at] as Marker;
    const next = markers[at + 1];
    if (marks !== outer) {
      if (marks.startsWith(outer) && !isNamed && depth === 1) return at;
      continue;
    }
    if (isNamed) depth++;
    else if (depth > 1) depth--;
    else if (next?.marks !== marks || next.isNamed || lines.slice(index, next.index).some(looksLikePlan)) return at;
    else depth++;
  }
  return null;
}
