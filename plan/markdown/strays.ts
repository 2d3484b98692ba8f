import type { Plan } from '../../core/tasks/plan.ts';
import { oneLine } from '../../core/text.ts';
import { fieldName } from './fields.ts';
import { isStatusWord } from './marks.ts';
import type { Line } from './outline.ts';

const MARKED_ITEM = /^\s*(?:[-*+•]|\d+[.)])\s*\[([^\]]{1,20})\](?![(:[])\s*(\S.*)/u;
const QUOTED_BOX = /^\s*>[>\s]*(?:[-*+]|\d+[.)])\s*\[ \]\s*(\S.*)/;
const BOX_IN_TABLE = /^\s*\|(?:[^|]*\|)*?\s*(?:\[ \]|[⬜☐🔲]\ufe0f?)[^|]{0,20}\|/u;
const INLINE_CHECK = /\bvalidation[*_]{0,2}:[*_]{0,2} ?`/i;
const CHECKS_HEADING = /^\W*validation( commands?)?\W*$/i;
const ADVICE = 'Put it under a task, or give it as --test-cmd or in the gates.';

/** Reports the lines that look like a check or a task, and that no task has taken. */
export function reportStrays(plan: Plan, lines: readonly Line[], isStray: (index: number) => boolean): void {
  let isUnderChecks = false;
  for (const [index, { number, text, heading, fenced, hidesTasks }] of lines.entries()) {
    if (hidesTasks)
      plan.doubts.push({
        line: number,
        text: 'this code block is not closed, so it takes in the headings or boxes after it. Close it. If it quotes Markdown, put four backticks around it.',
      });
    if (heading) isUnderChecks = CHECKS_HEADING.test(heading.text);
    if (!isStray(index)) continue;
    const isCheck = !fenced && (fieldName(text) === 'validation' || INLINE_CHECK.test(text));
    if (isCheck || (isUnderChecks && text.includes('`'))) {
      plan.warnings.push(`line ${number}: this validation belongs to no task, so it is not run. ${ADVICE}`);
      isUnderChecks = false;
    }
    if (fenced) continue;
    const odd = oddBoxIn(text);
    if (odd) plan.leftOut.push({ line: number, ...odd });
  }
}

/** What is written as a task and is none, with the reason. */
export function oddBoxIn(text: string): { text: string; why: string } | null {
  if (BOX_IN_TABLE.test(text.slice(0, 2000))) return { text: oneLine(text, 120), why: 'a box in a table' };
  const [, mark = '', marked] = MARKED_ITEM.exec(text) ?? [];
  // Spec Kit explains its mark [P] in a list.
  const isUnknown = /^[^\sPxX✓✔~/>!\d-]\ufe0f?$/u.test(mark.trim()) || isStatusWord(mark);
  const title = isUnknown ? marked : QUOTED_BOX.exec(text)?.[1];
  const why = isUnknown ? `[${mark}] is no box. Use [ ] or [x]` : 'a box in a quotation';
  return title ? { text: oneLine(title, 120), why } : null;
}
