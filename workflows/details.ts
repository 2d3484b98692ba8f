import { aroundFirstOpen } from '../core/lists.ts';
import type { RunStatus } from '../core/status/status.ts';
import { countDone } from '../core/tasks/task.ts';
import { dollars, escapeMarkdown, oneLine } from '../core/text.ts';

const ROWS_SHOWN = 25;
const MARKS: Record<string, string> = { done: '✅', in_progress: '🔄', running: '🔄', pending: '⬜', skipped: '⏭️' };

/** The Markdown that the Temporal UI shows as a run's current details. */
export function describeRun(status: RunStatus): string {
  const { done, total } = countDone(status.tasks);
  const rows =
    status.components.length > 0
      ? aroundFirstOpen(status.components, ({ state }) => state, ROWS_SHOWN).map(({ name, state }) => [
          state,
          `${name}: ${state}`,
        ])
      : aroundFirstOpen(status.tasks, (task) => task.status, ROWS_SHOWN).map((task) => [
          task.status,
          `${task.id} ${task.title}`,
        ]);
  return [
    `**${status.state}**${status.phase ? ` (${status.phase})` : ''}${status.reason && `: ${escapeMarkdown(oneLine(status.reason, 800))}`}`,
    '',
    `Tasks done: ${done} of ${total}. Iterations: ${status.iterations}. Cost: ${dollars(status.costUsd)}.`,
    '',
    ...rows.map(([state = '', text = '']) => `- ${MARKS[state] ?? '⛔'} ${escapeMarkdown(oneLine(text, 100))}`),
    ...(status.state === 'escalated'
      ? ['', `Send the \`resume\` signal, or run \`ralph resume ${status.name}\`.`]
      : []),
  ].join('\n');
}
