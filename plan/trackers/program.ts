import type * as z from 'zod';
import { UsageError } from '../../core/errors.ts';
import { fenced, oneLine } from '../../core/text.ts';
import { findProgram } from '../../system/process/find.ts';
import { markOf, type TrackerCommand, TrackerError, type WriteBack } from './tracker.ts';

export const TRACKER_TIMEOUT_MS = 60_000;

/** Runs a tracker's program to read from it. `install` says how to get that program. */
export async function ask(
  { argv: [program = '', ...args], env }: TrackerCommand,
  cwd: string,
  install: string,
): Promise<{ stdout: string; complaint: string | null; exitCode?: number }> {
  if (!findProgram(program)) throw new UsageError(`There is no \`${program}\` on PATH. ${install}`);
  const { execa } = await import('execa');
  const result = await execa(program, args, { cwd, env, stdin: 'ignore', timeout: TRACKER_TIMEOUT_MS, reject: false });
  const complaint = result.failed ? oneLine(result.stderr || result.stdout || (result.shortMessage ?? ''), 400) : null;
  return { stdout: result.stdout, complaint, exitCode: result.exitCode };
}

export function parseAnswer<T>(text: string, schema: z.ZodType<T>, program: string): T {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new TrackerError(`${program} gave an answer that could not be read: ${oneLine(text, 200)}`, 'down');
  }
}

/** A check's words stand in a code block, where they mention nobody. */
export function commentOn(write: WriteBack, more: string): string {
  const evidence = write.evidence.length > 0 ? `\n\n${fenced(write.evidence.join('\n'), 'text')}` : '';
  return `${markOf(write)}, by durable-ralph.${more}${evidence}`;
}
