import { createLogUpdate } from 'log-update';
import { formatDuration } from '../../core/duration.ts';
import type { Tone } from '../../core/event-text.ts';
import { clip, dollars, oneLine } from '../../core/text.ts';
import type { RunView } from '../../core/view.ts';
import { columns, isTerminal, paint, print } from './output.ts';

const FRAME_MS = 100;
const BAR_WIDTH = 16;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** Lines that scroll, and on a terminal a live block under them. */
export class Display {
  view: RunView | null = null;
  readonly isLive: boolean;
  private readonly block: ReturnType<typeof createLogUpdate> | null;
  private readonly timer: NodeJS.Timeout | undefined;
  private frame = 0;
  private isPaused = false;

  constructor(private readonly stream: NodeJS.WriteStream) {
    this.isLive = isTerminal(stream);
    this.block = this.isLive ? createLogUpdate(stream, { showCursor: true }) : null;
    this.timer = this.isLive ? setInterval(() => this.draw(), FRAME_MS) : undefined;
  }

  printLine(text: string, tone: Tone = 'plain'): void {
    this.block?.clear();
    print(text, tone, this.stream);
  }

  /** Leaves the terminal to `work`, as for a question. */
  async whilePaused<T>(work: () => Promise<T>): Promise<T> {
    this.isPaused = true;
    this.block?.clear();
    try {
      return await work();
    } finally {
      this.isPaused = false;
    }
  }

  close(): void {
    clearInterval(this.timer);
    this.block?.clear();
  }

  private draw(): void {
    if (this.isPaused) return;
    const width = (this.stream.columns || 80) - 1;
    const spinner = SPINNER[this.frame++ % SPINNER.length];
    const rows: [string, Tone][] = this.view
      ? liveRows(this.view, Math.max(3, (this.stream.rows || 24) - 8))
      : [['starting', 'quiet']];
    this.block?.(
      `\n${rows.map(([text, tone], index) => paint(clip(`${index === 0 ? spinner : ' '} ${text}`, width), tone, this.stream)).join('\n')}`,
    );
  }
}

function liveRows({ status, done, total, startedAt, task, doing, rows }: RunView, room: number): [string, Tone][] {
  const filled = total > 0 ? Math.round((done / total) * BAR_WIDTH) : 0;
  const progress = [
    `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${done}/${total} ${rows.size > 0 ? 'components' : 'tasks'}`,
    status.state === 'waiting' ? 'waiting' : status.phase,
    formatDuration(Math.max(1000, Math.floor((Date.now() - startedAt) / 1000) * 1000)),
    status.costUsd !== null && dollars(status.costUsd),
  ];
  const head: [string, Tone] = [progress.filter(Boolean).join(' · '), 'heading'];
  if (rows.size === 0) return [head, [oneLine(task), 'plain'], [oneLine(doing), 'quiet']];
  // Where they do not all fit, the components at work are shown first.
  const all = [...rows.values()];
  const shown = (
    all.length > room
      ? all.toSorted((a, b) => Number(b.summary.state === 'running') - Number(a.summary.state === 'running'))
      : all
  ).slice(0, room);
  const table = columns(
    shown.map(({ summary, stage, doing: own }) => [
      summary.name,
      stage,
      summary.iterations > 0 ? `iteration ${summary.iterations}` : '',
      oneLine(own),
    ]),
  );
  const tones: Record<string, Tone> = { done: 'good', running: 'plain', pending: 'quiet' };
  return [
    head,
    ...table.map((text, index): [string, Tone] => [text, tones[shown[index]?.summary.state ?? ''] ?? 'bad']),
  ];
}
