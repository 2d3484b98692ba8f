import { join } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { oneLine } from '../core/text.ts';
import { readTail, sizeOf } from '../system/disk/files.ts';
import { parseJsonObject } from '../system/disk/json.ts';
import { LineReader } from '../system/disk/lines.ts';
import { type Adapter, blankOutput, type Json } from './adapter.ts';

const FINAL_MESSAGE_BYTES = 2 * 1024 * 1024;
const PEEK_EVERY_MS = 1000;

/** Reads a call's output as it grows. Memory stays flat however much the agent prints. */
export class OutputMonitor {
  readonly output = blankOutput();
  private readonly stdout: string;
  private readonly lines: LineReader;
  private readonly readEvent: ((event: Json) => void) | undefined;
  private usageLines: LineReader | null = null;
  private readonly readUsage: ((line: string) => void) | undefined;
  private actionCount = 0;
  private peeked = { at: performance.now(), size: 0 };

  /** `onAction` gets each thing that the agent does, with a key that is the same when the output is read again. */
  constructor(
    private readonly adapter: Adapter,
    private readonly directory: string,
    private readonly onAction: (key: string, text: string) => void,
  ) {
    this.stdout = join(directory, 'stdout');
    this.lines = new LineReader(this.stdout);
    this.readEvent = adapter.reader?.(this.output);
    this.readUsage = adapter.usageLog?.reader(this.output);
  }

  /** Grows whenever the agent prints anything. */
  get bytesPrinted(): number {
    return sizeOf(this.stdout) + sizeOf(join(this.directory, 'stderr'));
  }

  /** Reads up to `chunks` MiB of new output. */
  async catchUp(chunks: number): Promise<void> {
    if (!this.readEvent) return this.reportLatestLine();
    for (let read = 0; read < chunks; read++) {
      const lines = this.lines.next();
      // The log is read between taking the events and parsing them, so it is never behind the final totals in them.
      const usage = this.nextUsage();
      if (!lines && !usage) return;
      for (const text of usage ?? []) this.readUsage?.(text);
      for (const text of lines ?? []) this.read(text);
      await yieldToOthers();
    }
  }

  private nextUsage(): string[] | null {
    const file = !this.usageLines && this.adapter.usageLog?.find(this.output, join(this.directory, 'stderr'));
    if (file) this.usageLines = new LineReader(file);
    return this.usageLines?.next() ?? null;
  }

  async readToEnd(exitCode: number | null): Promise<void> {
    if (this.readEvent) {
      await this.catchUp(Number.POSITIVE_INFINITY);
      this.read(this.lines.rest());
    }
    const stdout = this.readEvent ? '' : readTail(this.stdout, FINAL_MESSAGE_BYTES);
    this.adapter.parseEnding?.(this.output, { exitCode, stdout });
  }

  private read(text: string): void {
    const event = text.startsWith('{') && parseJsonObject(text);
    if (!event) return;
    try {
      this.readEvent?.(event);
    } catch {
      // An event of a shape that this version does not know is ignored, like an unknown type.
    }
    for (const doing of this.output.actions.splice(0)) this.onAction(String(++this.actionCount), oneLine(doing, 300));
  }

  /** For an agent that prints plain text, reports its latest line, at most once a second. */
  private reportLatestLine(): void {
    const size = sizeOf(this.stdout);
    if (performance.now() - this.peeked.at < PEEK_EVERY_MS || size === this.peeked.size) return;
    this.peeked = { at: performance.now(), size };
    const latest = oneLine(readTail(this.stdout, 600).trim().split('\n').at(-1) ?? '', 160);
    if (latest) this.onAction(`at-${size}`, latest);
  }
}
