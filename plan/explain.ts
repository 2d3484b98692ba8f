import { isFor, type Part, type Plan } from '../core/tasks/plan.ts';

export interface ExplainedLine {
  line: number;
  /** In a plan that is a folder, each file is one row. */
  file?: string;
  text: string;
  /** Null for a blank line. */
  use: Part['use'] | null;
  /** The task that it belongs to, or the first and the last of those that it is context for. */
  tasks: string[];
}

/** Says what each line of a plan was taken for. */
export function explain({ text, parts, tasks, leftOut }: Plan): ExplainedLine[] {
  if (tasks.some(({ file }) => file))
    return [
      ...tasks.map(({ file, title, id }): ExplainedLine => ({ line: 1, file, text: title, use: 'task', tasks: [id] })),
      ...leftOut.map(
        ({ file, text: said }): ExplainedLine => ({ line: 1, file, text: said, use: 'left-out', tasks: [] }),
      ),
    ];
  const rows = text
    .trimEnd()
    .split(/\r\n|\r|\n/)
    .map((said, index): ExplainedLine => ({ line: index + 1, text: said, use: null, tasks: [] }));
  const inOrder = tasks.toSorted((a, b) => a.line - b.line);
  for (const part of parts) {
    const ends = [inOrder.find(({ line }) => isFor(part, line)), inOrder.findLast(({ line }) => isFor(part, line))];
    const ids = [...new Set(ends.flatMap((task) => task?.id ?? []))];
    for (const row of rows.slice(part.from - 1, part.to))
      if (row.text.trim() && row.use !== 'task') Object.assign(row, { use: part.use, tasks: ids });
  }
  return rows;
}
