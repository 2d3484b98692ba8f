import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';

export const HAS_PROC = existsSync('/proc/self/stat');

/** A process id is reused, above all after a reboot. With its start time it names one process. */
export const processIdSchema = z.object({ pid: z.number(), started: z.string().nullable() });
export type ProcessId = z.infer<typeof processIdSchema>;

export function identify(pid: number): ProcessId {
  if (!HAS_PROC) {
    const [state = 'Z', ...started] = ps(pid, 'stat=,lstart=').split(/\s+/).filter(Boolean);
    return { pid, started: state.startsWith('Z') ? null : started.join(' ') };
  }
  const stat = readProc(pid, 'stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { pid, started: fields[0] === 'Z' ? null : (fields[19] ?? null) };
}

export function isRunning(id: ProcessId | null | undefined): boolean {
  return Boolean(id?.started) && identify(id?.pid ?? 0).started === id?.started;
}

/** Empty for a process that has ended. */
export function commandLineOf(pid: number): string {
  return HAS_PROC ? readProc(pid, 'cmdline') : ps(pid, 'command=');
}

export function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function ps(pid: number, columns: string): string {
  return spawnSync('ps', ['-ww', '-o', columns, '-p', String(pid)], { encoding: 'utf8' }).stdout ?? '';
}

/** Gives false if there was nothing to signal. A negative id is a process group. */
export function sendSignal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
