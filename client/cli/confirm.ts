import { createInterface } from 'node:readline/promises';
import { ps } from '../../system/process/identity.ts';
import { isTerminal } from './output.ts';

/** Whether a person is there to answer a question. A job in the background would be stopped if it read a key. */
export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY) && isTerminal(process.stdout) && isInForeground();
}

export type Typed = { line: string } | 'cancelled' | 'away';

/** Asks for a line. Ctrl-C and Ctrl-D cancel, and a person who presses no key for `patienceMs` is away. */
export function askLine(question: string, patienceMs?: number): Promise<Typed> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  return new Promise<Typed>((resolve) => {
    const timer = patienceMs === undefined ? null : setTimeout(() => end('away'), Math.max(0, patienceMs));
    const onKey = (): void => void timer?.refresh();
    let isOver = false;
    function end(typed: Typed): void {
      if (isOver) return;
      isOver = true;
      clearTimeout(timer ?? undefined);
      process.stdin.off('keypress', onKey);
      terminal.close();
      if (typeof typed === 'string') process.stdout.write('\n');
      resolve(typed);
    }
    process.stdin.on('keypress', onKey);
    terminal.once('close', () => end('cancelled'));
    terminal.question(question).then(
      (line) => end({ line: line.trim() }),
      () => end('cancelled'),
    );
  });
}

/** Asks a yes-or-no question. Enter gives `usual`, and Ctrl-C, Ctrl-D or no answer in time gives no. */
export async function confirm(question: string, usual: boolean, patienceMs?: number): Promise<boolean> {
  const typed = await askLine(`${question} ${usual ? '[Y/n]' : '[y/N]'} `, patienceMs);
  return typeof typed !== 'string' && (typed.line ? /^y(es)?$/i.test(typed.line) : usual);
}

function isInForeground(): boolean {
  const [own, foreground] = ps(['-o', 'pgid=,tpgid=', '-p', String(process.pid)])
    .trim()
    .split(/\s+/);
  return own === foreground || !(Number(foreground) > 0);
}
