import cliTruncate from 'cli-truncate';
import type { Tone } from '../../core/status/event-text.ts';
import { type Live, liveRows, type Row } from './live-rows.ts';
import { isTerminal, paint, print } from './output.ts';

const FRAME_MS = 100;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const ERASE_BELOW = '\r\u001b[J';
const [NO_WRAP, WRAP] = ['\u001b[?7l', '\u001b[?7h'];
/** The rows that are left for the lines that scroll. */
const LOG_ROWS = 8;

/** Lines that scroll, and on a terminal a live block under them. */
export class Display {
  live: Live | null = null;
  readonly isLive: boolean;
  private readonly timer: NodeJS.Timeout | undefined;
  private frame = 0;
  private isDrawn = false;
  /** The lines that came while the terminal was left to a question. Null at other times. */
  private held: Row[] | null = null;

  constructor(private readonly stream: NodeJS.WriteStream) {
    this.isLive = isTerminal(stream);
    this.timer = this.isLive ? setInterval(() => this.draw(), FRAME_MS) : undefined;
  }

  printLine(text: string, tone: Tone = 'plain'): void {
    if (this.held) this.held.push([text, tone]);
    else {
      this.replaceBlock([]);
      print(text, tone, this.stream);
    }
  }

  /** Leaves the terminal to `work`, as for a question. */
  async whilePaused<T>(work: () => Promise<T>): Promise<T> {
    const held: Row[] = [];
    this.replaceBlock([]);
    this.held = held;
    try {
      return await work();
    } finally {
      this.held = null;
      for (const row of held) this.printLine(...row);
    }
  }

  close(): void {
    clearInterval(this.timer);
    this.replaceBlock([]);
  }

  private draw(): void {
    if (this.held) return;
    const { columns = 80, rows: height = 24 } = this.stream;
    const spinner = SPINNER[this.frame++ % SPINNER.length];
    const room = Math.max(Math.min(4, (height || 24) - 2), (height || 24) - LOG_ROWS);
    const rows: Row[] = this.live ? liveRows(this.live, Math.max(1, room)) : [['starting', 'quiet']];
    const fitted = rows.map(([text, tone], index) =>
      paint(cliTruncate(`${index === 0 ? spinner : ' '} ${text}`, (columns || 80) - 1), tone, this.stream),
    );
    this.replaceBlock(fitted);
  }

  /**
   * The cursor rests at the top of the block, and the block is drawn without wrapping. So all below the cursor can be
   * erased, however a resize has broken its lines. log-update counts the lines that it wrote, and leaves those behind.
   */
  private replaceBlock(lines: string[]): void {
    const erase = this.isDrawn ? ERASE_BELOW : '';
    this.isDrawn = lines.length > 0;
    const block = this.isDrawn ? `${NO_WRAP}\n${lines.join('\n')}${WRAP}\r\u001b[${lines.length}A` : '';
    if (erase || block) this.stream.write(erase + block);
  }
}
