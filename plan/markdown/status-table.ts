import { anyLabel, labelOf, seriesOf } from './labels.ts';
import { leadingStatus, type StatusMark } from './marks.ts';
import type { Line } from './outline.ts';
import type { Section } from './sections.ts';

export interface StatusCell {
  line: number;
  /** Null for words that are no known status. */
  mark: StatusMark | null;
}

/** `3`, `T3`, `Step 3: Print it` or `3. Print it`, and not `GET /v3/users`. */
const ROW_NUMBER = /^[^\p{L}\p{N}]*(?:(\p{L}+)[\s#-]*)?(\d+(?:\.\d+)*)/u;
const OF_TASKS = /^\W*(tasks?|steps?|stages?|story|stories)\b/i;
const OF_OTHER_THINGS =
  /^\W*(?:\w+ )?(risks?|questions?|decisions?|assumptions?|bugs?|requirements?|criteri(on|a)|endpoints?|scenarios?)\W*$/i;

/**
 * The status cells of tables such as `| # | Step | Status |`, by the number that the row starts with. A table of risks, or
 * one that a task gives as its data, has numbers and statuses too, and says nothing of the tasks.
 */
export function statusTable(lines: readonly Line[], tasks: readonly Section[]): Map<string, StatusCell> {
  const found = new Map<string, StatusCell>();
  const series = new Set(tasks.map(({ title }) => seriesOf(title)?.word));
  const titles = new Set(tasks.map(({ title }) => anyLabel(title).rest));
  let table: { column: number; isOfTasks: boolean } | null = null;
  for (const [index, line] of lines.entries()) {
    const cells =
      line.fenced || !line.text.trimStart().startsWith('|') ? [] : [...line.text.matchAll(/\|([^|]*)(?=\|)/g)];
    const texts = cells.map((cell) => cell[1] ?? '');
    const column = texts.findIndex((text) => /^\W*status\W*$/i.test(text));
    if (cells.length === 0) table = null;
    if (column >= 0) {
      const unit = /^\W*(milestone|phase|sprint|epic)s?\W*$/i.exec(texts[0] ?? '')?.[1]?.toLowerCase();
      const isOther =
        (unit !== undefined && !series.has(unit) && !series.has(unit.charAt(0))) ||
        texts.slice(0, 2).some((text) => OF_OTHER_THINGS.test(text)) ||
        (texts.length > 2 && tasks.some(({ from, to }) => index >= from && index < to));
      table = { column, isOfTasks: texts.some((text) => OF_TASKS.test(text)) || !isOther };
      continue;
    }
    const cell = table && cells[table.column];
    const [start = '', word, number] = ROW_NUMBER.exec(texts[0] ?? '') ?? [];
    if (!table || !cell || !number || !/[^\s—–-]/.test(cell[1] ?? '') || found.get(number)?.mark) continue;
    const namesTask = word ? labelOf(start.trim()) || series.has(word.toLowerCase()) : false;
    const isOnlyNumber = (word ?? '').length < 2;
    if (namesTask || (isOnlyNumber && table.isOfTasks) || texts.some((text) => text.trim() && titles.has(text.trim())))
      found.set(number, { line: line.number, mark: leadingStatus(cell[1] ?? '', line.start + cell.index + 1) });
  }
  return found;
}
