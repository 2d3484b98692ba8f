import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { findProgram } from './find.ts';

/**
 * Keeps the machine from idle sleep until the returned function is called or this process ends. Either closes the input
 * of `cat`, which ends the program that holds the block. Without such a program it does nothing.
 */
export function keepAwake(why: string): () => void {
  const [program = '', ...args] =
    [
      ['caffeinate', '-i', 'cat'],
      ['systemd-inhibit', '--what=idle', '--who=durable-ralph', `--why=${why}`, 'cat'],
    ].find(([name = '']) => findProgram(name)) ?? [];
  if (!program) return () => undefined;
  const holder = spawn(program, args, { stdio: ['pipe', 'ignore', 'ignore'] }).on('error', () => undefined);
  holder.stdin.on('error', () => undefined);
  holder.unref();
  (holder.stdin as Socket).unref();
  return () => holder.stdin.destroy();
}
