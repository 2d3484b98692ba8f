import { countDone } from '../core/events.ts';
import type { RunStatus } from '../core/status.ts';
import { dollars, line, literal } from '../core/text.ts';

const ROWS_SHOWN = 25;
const MARKS: Record<string, string> = { done: '✅', in_progress: '🔄', running: '🔄', pending: '⬜' };

/** The Markdown that the Temporal UI shows as a run's current details. */
export function describeRun(status: RunStatus): string {
  const { done, total } = countDone(status.tasks);
  const rows =
    status.components.length > 0
      ? status.components.map(({ name, state }) => ({ state, text: `${name}: ${state}` }))
      : status.tasks.map(({ id, title, status: state }) => ({ state, text: `${id} ${title}` }));
  const first = Math.max(0, Math.min(rows.findIndex(({ state }) => state !== 'done') - 5, rows.length - ROWS_SHOWN));
  return [
    `**${status.state}**${status.phase ? ` (${status.phase})` : ''}${status.reason && `: ${literal(line(status.reason, 800))}`}`,
    '',
    `Tasks done: ${done} of ${total}. Iterations: ${status.iterations}. Cost: ${dollars(status.costUsd)}.`,
    '',
    ...rows
      .slice(first, first + ROWS_SHOWN)
      .map(({ state, text }) => `- ${MARKS[state] ?? '⛔'} ${literal(line(text, 100))}`),
    ...(status.state === 'escalated'
      ? ['', `Send the \`resume\` signal, or run \`ralph resume ${status.name}\`.`]
      : []),
  ].join('\n');
}
