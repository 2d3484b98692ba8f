import { formatDuration } from '../../core/duration.ts';
import type { Tone } from '../../core/status/event-text.ts';
import type { RunView } from '../../core/status/view.ts';
import type { TaskSummary } from '../../core/tasks/task.ts';
import { dollars, oneLine } from '../../core/text.ts';
import { columns } from './output.ts';
import { MARKS } from './tasks.ts';

const BAR_WIDTH = 16;

export type Row = [text: string, tone: Tone];

export interface Live {
  view: RunView;
  tasks: readonly TaskSummary[];
  /** Shown in place of the tasks. */
  output: readonly string[] | null;
  /** The keys that work. Empty where there is no keyboard. */
  hint: string;
}

/** The block under the log, in at most `height` rows. */
export function liveRows({ view, tasks, output, hint }: Live, height: number): Row[] {
  const foot: Row[] = [
    ...(view.rows.size === 0 ? [[oneLine(view.doing || view.task), 'quiet'] as Row] : []),
    ...(hint ? [[hint, 'quiet'] as Row] : []),
  ];
  const room = Math.max(1, height - 1 - foot.length);
  const list = view.rows.size > 0 ? componentRows(view, room) : taskRows(view, tasks, Math.min(room, 8));
  const printed = output?.length === 0 ? ['Nothing has been printed yet.'] : output;
  const body = printed?.slice(-room).map((line): Row => [`│ ${line.replaceAll('\t', '  ')}`, 'plain']) ?? list;
  return [headOf(view), ...body, ...foot].slice(0, height);
}

function headOf({ status, done, total, startedAt, rows, metric }: RunView): Row {
  const filled = total > 0 ? Math.round((done / total) * BAR_WIDTH) : 0;
  const parts = [
    metric
      ? `best ${metric}`
      : `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${done}/${total} ${rows.size > 0 ? 'components' : 'tasks'}`,
    status.state === 'waiting' ? 'waiting' : status.phase,
    formatDuration(Math.max(1000, Math.floor((Date.now() - startedAt) / 1000) * 1000)),
    status.costUsd !== null && dollars(status.costUsd),
  ];
  return [parts.filter(Boolean).join(' · '), 'heading'];
}

/** The tasks around the one in hand. */
function taskRows({ inHand }: RunView, tasks: readonly TaskSummary[], room: number): Row[] {
  const at = tasks.findIndex(({ id, status }) => (inHand ? id === inHand.id : status !== 'done'));
  const fits = tasks.length <= room ? room : Math.max(1, room - 1);
  const from = Math.max(0, Math.min(at - Math.floor(fits / 3), tasks.length - fits));
  const rows = tasks.slice(from, from + fits).map(({ id, title, status, evidence }): Row => {
    const isInHand = id === inHand?.id && status !== 'done' && status !== 'skipped' && status !== 'blocked';
    const [mark, tone] = MARKS[isInHand ? 'in_progress' : status];
    const attempt =
      isInHand && `attempt ${inHand.attempt}${inHand.costUsd === null ? '' : `, ${dollars(inHand.costUsd)}`}`;
    const note = attempt || evidence || (status === 'blocked' || status === 'skipped' ? status : '');
    return [`${mark} ${id} ${oneLine(title, note ? 46 : 200)}${note ? ` (${note})` : ''}`, tone];
  });
  const hidden = [
    from > 0 && `${from} before`,
    tasks.length > from + fits && `${tasks.length - from - fits} after`,
  ].filter(Boolean);
  return hidden.length > 0 && room > 1 ? [...rows, [`    and ${hidden.join(', ')}`, 'quiet']] : rows;
}

/** Where they do not all fit, the components at work are shown first. */
function componentRows({ rows }: RunView, room: number): Row[] {
  const all = [...rows.values()];
  const isRunning = ({ summary }: (typeof all)[number]): number => Number(summary.state === 'running');
  const shown = (all.length > room ? all.toSorted((a, b) => isRunning(b) - isRunning(a)) : all).slice(0, room);
  const table = columns(
    shown.map(({ summary, stage, doing }) => [
      summary.name,
      stage,
      summary.iterations > 0 ? `iteration ${summary.iterations}` : '',
      oneLine(doing),
    ]),
  );
  const tones: Record<string, Tone> = { done: 'good', running: 'plain', pending: 'quiet' };
  return table.map((text, index): Row => [text, tones[shown[index]?.summary.state ?? ''] ?? 'bad']);
}
