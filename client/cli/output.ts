import { styleText } from 'node:util';
import type { Tone } from '../../core/status/event-text.ts';
import { plainText } from '../../core/text.ts';

const STYLES = { plain: null, quiet: 'dim', heading: 'bold', good: 'green', bad: 'red', notice: 'yellow' } as const;

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && process.env.TERM !== 'dumb';
}

/** Text with a tone, and without any escape of its own. */
export function paint(text: string, tone: Tone, stream: NodeJS.WriteStream = process.stdout): string {
  const style = STYLES[tone];
  return style && isTerminal(stream) && !process.env.NO_COLOR
    ? styleText(style, plainText(text), { validateStream: false } as never)
    : plainText(text);
}

export function print(text: string, tone: Tone = 'plain', stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(`${paint(text, tone, stream)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Rows with their columns lined up. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
