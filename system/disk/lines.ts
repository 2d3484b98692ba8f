import { readRange } from './files.ts';

const CHUNK = 1024 * 1024;
const LONGEST_LINE = 16 * CHUNK;

/** Reads the lines of a growing file, in bounded memory. A line longer than 16 MiB is dropped. */
export class LineReader {
  private pending: Buffer[] = [];
  private pendingBytes = 0;

  constructor(
    private readonly path: string,
    private offset = 0,
  ) {}

  /** The offset just after the last whole line that has been read. */
  get position(): number {
    return this.offset - this.pendingBytes;
  }

  /** The whole lines in the next chunk, or null at the end of what is written. */
  next(): string[] | null {
    const chunk = readRange(this.path, this.offset, CHUNK);
    if (chunk.length === 0) return null;
    this.offset += chunk.length;
    const end = chunk.lastIndexOf(0x0a);
    const lines =
      end < 0
        ? []
        : Buffer.concat([...this.pending, chunk.subarray(0, end)])
            .toString()
            .split('\n');
    if (end >= 0) this.rest();
    this.pendingBytes += chunk.length - end - 1;
    this.pending = this.pendingBytes > LONGEST_LINE ? [] : [...this.pending, chunk.subarray(end + 1)];
    return lines;
  }

  /** Takes the last line, which has no newline yet. */
  rest(): string {
    const rest = Buffer.concat(this.pending).toString();
    this.pending = [];
    this.pendingBytes = 0;
    return rest;
  }

  *all(): Generator<string> {
    for (let lines = this.next(); lines; lines = this.next()) yield* lines;
  }
}
