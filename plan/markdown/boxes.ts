import { isStatusWord, leadingBox, type StatusMark } from './marks.ts';
import type { Line } from './outline.ts';

export const BULLET = /^[ \t]*(?:(?:[-*+•–]|\d+[.)])[ \t]*)?/;

export interface Box extends StatusMark {
  /** The text after the box. */
  rest: string;
  /** The index of its line. */
  index: number;
  line: Line;
  /** Its indentation and bullet. */
  prefix: string;
}

export function boxIn(line: Line, index: number): Box[] {
  if (line.fenced || line.heading) return [];
  const prefix = BULLET.exec(line.text)?.[0] ?? '';
  const box = leadingBox(line.text.slice(prefix.length), line.start + prefix.length);
  // "⬜ Not Started" is a status or a legend, and "⬜ Review" is work.
  if (!box?.rest.trim() || (box.site.done === '✅' && isStatusWord(box.rest) && !/^\W*review\W*$/i.test(box.rest)))
    return [];
  return [{ index, line, prefix, ...box }];
}

/** Where a box's text ends: after what is indented under it, and any sentence that continues without indentation. */
export function itemEnd(box: Box, lines: readonly Line[]): number {
  let index = box.index + 1;
  for (; index < lines.length; index++) {
    const line = lines[index] as Line;
    const previous = lines[index - 1] as Line;
    // A box that is indented by one space only is taken as a typo, and not as nested.
    const nested = line.indent > box.line.indent + (boxIn(line, index).length > 0 ? 1 : 0);
    const runsOn = previous.text.trim() !== '' && (line.fenced || /^[\p{L}`]/u.test(line.text));
    if (line.heading || (line.text.trim() && !nested && !runsOn && !(line.fenced && previous.fenced))) break;
  }
  return index;
}

/** The boxes that are not indented under another of them. */
export function outermost(boxes: readonly Box[], lines: readonly Line[]): Box[] {
  let end = 0;
  return boxes.filter((box) => {
    if (box.index < end) return false;
    end = itemEnd(box, lines);
    return true;
  });
}

const ANNOUNCES_CRITERIA =
  /\b(criteria|acceptance|expect\w*|requirements|should|must|will|done when|definition of done)\b/i;

function announcesCriteria({ heading, text }: Line): boolean {
  return (heading !== null || /(:|\*\*)[*_\s]*$/.test(text.slice(-80))) && ANNOUNCES_CRITERIA.test(text.slice(0, 1000));
}

/** The emoji that are the bullets of a list of what must hold, as ✅ is under "Acceptance criteria:". They are no steps. */
export function criteriaIn(body: readonly Line[], boxes: readonly Box[]): Set<Box> {
  const boxOf = new Map(boxes.map((box) => [box.line, box]));
  const criteria = new Set<Box>();
  let lead: Line | undefined;
  let boxIndent = Number.POSITIVE_INFINITY;
  for (const line of body) {
    const box = boxOf.get(line);
    if (box?.site.done === '✅' && lead && announcesCriteria(lead)) criteria.add(box);
    if (box) boxIndent = line.indent;
    else if (line.text.trim() && line.indent <= boxIndent) lead = line;
  }
  return criteria;
}
