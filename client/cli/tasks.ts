import type { Tone } from '../../core/status/event-text.ts';
import { placeIn } from '../../core/tasks/plan.ts';
import { countDone, type TaskStatus, type TaskSummary } from '../../core/tasks/task.ts';
import { oneLine, plainText } from '../../core/text.ts';
import type { ExplainedLine } from '../../plan/explain.ts';
import { type PlanReading, readTasks, type TaskSource } from '../tasks.ts';
import { paint, print, printJson } from './output.ts';

export const MARKS: Record<TaskStatus, [string, Tone]> = {
  done: ['[x]', 'quiet'],
  pending: ['[ ]', 'plain'],
  in_progress: ['[~]', 'notice'],
  blocked: ['[!]', 'bad'],
  skipped: ['[-]', 'quiet'],
};

export async function tasks(flags: TaskSource & { json?: boolean }): Promise<number> {
  const reading = await readTasks(flags);
  if (flags.json) {
    printJson(reading);
    return 0;
  }
  const { done, total } = countDone(reading.tasks);
  print(`${reading.plan}: ${done} of ${total} done (${reading.format})`, 'heading');
  if (reading.lines) printLines(reading.lines);
  printTasks(reading.lines ? [] : reading.tasks, reading.leftOut);
  for (const warning of reading.warnings) print(`Warning: ${warning}`, 'notice');
  return 0;
}

function printLines(lines: readonly ExplainedLine[]): void {
  const rows = lines.map(({ line, file, text, use, tasks: ids }) => {
    const label =
      use === 'task' ? ids.join() : use === 'context' ? `context ${ids.join('..')}` : (use ?? '').replace('-', ' ');
    const tone: Tone = use === 'task' ? 'plain' : use === 'left-out' ? 'notice' : 'quiet';
    return { place: file ?? String(line), label, text: plainText(text), tone };
  });
  const widthOf = (column: 'place' | 'label'): number =>
    rows.reduce((most, row) => Math.max(most, row[column].length), 0);
  const [places, labels] = [widthOf('place'), widthOf('label')];
  const shown = rows.map(({ place, label, text, tone }) =>
    paint(`${place.padStart(places)}  ${label.padEnd(labels)} | ${text}`.trimEnd(), tone),
  );
  process.stdout.write(`${shown.join('\n')}\n`);
}

export function printTasks(
  all: readonly (TaskSummary & { dependsOn?: string[] })[],
  leftOut: PlanReading['leftOut'],
): void {
  const lines = all.flatMap(({ id, title, status, validation, dependsOn = [] }) => {
    const [mark, tone] = MARKS[status];
    const after = dependsOn.length > 0 ? `  (after ${dependsOn.join(', ')})` : '';
    const check = validation ? [paint(`      $ ${oneLine(validation, 2000)}`, 'quiet')] : [];
    return [paint(`${mark} ${id}  ${oneLine(title, 160)}${after}`, tone), ...check];
  });
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
  if (leftOut.length > 0) print('Left out:', 'heading');
  for (const one of leftOut) print(`  ${one.line > 0 ? `${placeIn(one)}: ` : ''}${one.text} (${one.why})`);
}
