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
