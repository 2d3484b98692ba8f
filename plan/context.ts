import { isFor, type Part, type Plan } from '../core/tasks/plan.ts';
import { clip } from '../core/text.ts';

const LIMIT = 8000;
const CUT = '(Cut here. The plan has the rest.)';
const SAYS_NOTHING = /^(?:# +(?:(?:implementation )?plan|tasks|to-?do)|[-*_ ]*)$/gim;

/** What a plan says around one of its tasks. Where that is too much for a prompt, the text that is nearest to it stays. */
export function contextOf({ parts, tasks }: Plan, key: string): string {
  const task = tasks.find((one) => one.key === key);
  const own = parts.filter((part) => task && part.use === 'context' && isFor(part, task.line));
  const width = ({ tasks: [from, to] = [0, 0] }: Part): number => to - from;
  const shown = new Map<Part, string>();
  let room = LIMIT;
  for (const part of own.toSorted((a, b) => width(a) - width(b))) {
    const text = part.text?.replace(SAYS_NOTHING, '') ?? '';
    if (room > 0) shown.set(part, clip(text, room));
    room -= text.length;
  }
  return [...own.map((part) => shown.get(part) ?? ''), room < 0 ? CUT : '']
    .join('\n\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}
