import { type Box, boxIn, itemEnd } from './boxes.ts';
import type { Line } from './outline.ts';
import { oddBoxIn } from './strays.ts';

// Text between boxes that is not indented under any. It is the box's above it, but for a line that leads the next ones in.

const RULE = /^\s*([-*_])(\s*\1){2,}\s*$/;
const NUMBERED = /^ ?\d+[.)]\s/;
const LEADS_IN = /^\s*(?:[-*+]\s+)?(?:(?:\*\*|__)[^*_]+(?:\*\*|__):?(?:\s*\(.*\))?|.*[:：][*_]*)\s*$/;

export interface LooseText {
  /** Indexes of the lines that may be the box's. */
  from: number;
  to: number;
  /** The index of the line that leads the next box in. */
  lead: number | null;
  /** No box follows before the next heading or rule, so it may as well close the whole list. */
  isLast: boolean;
}

export function looseTextAfter(box: Box, lines: readonly Line[]): LooseText {
  const from = itemEnd(box, lines);
  let to = from;
  let next: Box | undefined;
  for (; to < lines.length; to++) {
    const line = lines[to] as Line;
    [next] = boxIn(line, to);
    const isNextItem = NUMBERED.test(box.prefix) && NUMBERED.test(line.text);
    if (next || line.heading || (!line.fenced && (isNextItem || RULE.test(line.text) || oddBoxIn(line.text)))) break;
  }
  const last = lines.slice(from, to).findLast(({ text }) => text.trim());
  const leads = next && last && !last.fenced && (next.line.indent > last.indent + 1 || LEADS_IN.test(last.text));
  return leads
    ? { from, to: last.number - 1, lead: last.number - 1, isLast: false }
    : { from, to, lead: null, isLast: !next };
}
