import { createInterface } from 'node:readline/promises';
import { isTerminal } from './output.ts';

/** Whether a person is there to answer a question. */
export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY) && isTerminal(process.stdout);
}

/** Asks a yes-or-no question. Enter gives `usual`, and Ctrl-C, Ctrl-D or no answer in time gives no. */
export async function confirm(question: string, usual: boolean, patienceMs?: number): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('no')));
  const answer = await Promise.race([
    terminal
      .question(`${question} ${usual ? '[Y/n]' : '[y/N]'} `, {
        signal: patienceMs === undefined ? undefined : AbortSignal.timeout(Math.max(0, patienceMs)),
      })
      .catch(() => 'no'),
    closed,
  ]);
  terminal.close();
  return answer.trim() ? /^y(es)?$/i.test(answer.trim()) : usual;
}
