import type { Part, Plan } from '../../core/tasks/plan.ts';
import { type DataFile, entriesOf, itemsOf, type Node, textsOf, wasRead } from './tree.ts';

// In JSON and YAML, a member that no reader has asked for is text for the prompts, so that none is lost.

/** The members of a task that say nothing of its work. */
const BOOKKEEPING = /^((created|updated|completed|started|modified)[\s_-]?(at|date|on)?|priority|id)$/i;

/** The members of an object that have not been read, each as a line of text. */
export function unreadIn(object: Node | undefined): string[] {
  return entriesOf(object).flatMap(([key, value]) => (wasRead(value) ? [] : asText(key, value)));
}

function asText(key: string, value: Node): string[] {
  const texts = BOOKKEEPING.test(key) ? [] : textsOf(value);
  if (texts.length === 0) return [];
  return [value.type === 'array' ? [`${key}:`, ...texts].join('\n- ') : `${key}: ${texts[0]}`];
}

/** Gives each line its use. `list` holds the tasks, and the members beside it are context for all of them. */
export function partsOfData(data: DataFile, plan: Plan, list: Node | undefined): Part[] {
  const linesOf = ({ offset, length }: Node): Pick<Part, 'from' | 'to'> => ({
    from: data.lineAt(offset),
    to: data.lineAt(offset + Math.max(0, data.text.slice(offset, offset + length).trimEnd().length - 1)),
  });
  const listed = new Set(plan.leftOut.map(({ line }) => line));
  const taken = new Set(plan.tasks.map(({ line }) => line));
  const entries = new Set(itemsOf(list));
  const isInside = ({ offset, length, children }: Node): boolean =>
    Boolean(children) && itemsOf(list).some((one) => offset <= one.offset && one.offset < offset + length);
  const beside = (object: Node | undefined, tasks: Part['tasks']): Part[] =>
    entriesOf(object).flatMap(([key, value]): Part[] => {
      const lines = linesOf(value);
      if (isInside(value)) {
        const groups = value.type === 'array' ? itemsOf(value).filter((one) => !entries.has(one)) : [value];
        return groups.flatMap((one) => beside(one, [linesOf(one).from, linesOf(one).to]));
      }
      if (object === data.root && /^description$/i.test(key)) return [{ ...lines, use: 'preamble' }];
      if (listed.has(lines.from) && value.children) return [{ ...lines, use: 'left-out' }];
      // Task Master's other tags, when they are finished.
      const isList = entriesOf(value).some(([name]) => name === 'tasks');
      return [{ ...lines, use: 'context', tasks, text: isList ? '' : asText(key, value).join('') }];
    });
  const own = itemsOf(list).map((entry): Part => {
    const lines = linesOf(entry);
    return taken.has(lines.from)
      ? { ...lines, use: 'task', tasks: [lines.from, lines.from] }
      : { ...lines, use: 'left-out' };
  });
  // A later part wins, so the first is left with brackets, names and comments.
  return [
    { from: 1, to: data.lineAt(data.text.length), use: 'syntax' },
    ...beside(data.root, [1, Number.MAX_SAFE_INTEGER]),
    ...own,
  ];
}
