import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';

/** `RALPH_WITHOUT_PROC` lets tests on Linux take the paths that macOS takes. */
export const HAS_PROC = !process.env.RALPH_WITHOUT_PROC && existsSync('/proc/self/stat');

/** `ps` prints times in the caller's language and time zone, which differ from shell to shell. */
const NEUTRAL = { LC_ALL: 'C', TZ: 'UTC0' };

/** A process id is reused, above all after a reboot. With its start time it names one process. */
export const processIdSchema = z.object({ pid: z.number(), started: z.string().nullable() });
export type ProcessId = z.infer<typeof processIdSchema>;

export function identify(pid: number): ProcessId {
  if (!HAS_PROC) return { pid, started: startByPs(pid, NEUTRAL) };
  const stat = readProc(pid, 'stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { pid, started: fields[0] === 'Z' ? null : (fields[19] ?? null) };
}

function startByPs(pid: number, env: NodeJS.ProcessEnv): string | null {
  const [state = 'Z', ...started] = ps(['-o', 'stat=,lstart=', '-p', String(pid)], env)
    .split(/\s+/)
    .filter(Boolean);
  return state.startsWith('Z') ? null : started.join(' ');
}

export function isRunning(id: ProcessId | null | undefined): boolean {
  if (!id?.started) return false;
  // Release 0.1.0 stored the time as the person's own settings print it.
  return identify(id.pid).started === id.started || (!HAS_PROC && startByPs(id.pid, {}) === id.started);
}

/** Empty for a process that has ended. */
export function commandLineOf(pid: number): string {
  return HAS_PROC ? readProc(pid, 'cmdline') : ps(['-o', 'command=', '-p', String(pid)]);
}

export function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

export function ps(args: string[], env: NodeJS.ProcessEnv = NEUTRAL): string {
  const options = { encoding: 'utf8', env: { ...process.env, ...env }, maxBuffer: 256 * 1024 ** 2 } as const;
  return spawnSync('ps', [...args, '-ww'], options).stdout ?? '';
}

/**
 * Gives false if there was nothing to signal. A negative id is a process group. 0, 1 and -1 are never a process that
 * the engine started: they mean its own group, the machine's init process, and every process.
 */
export function sendSignal(pid: number, name: NodeJS.Signals | 0): boolean {
  if (Math.abs(pid) <= 1) return false;
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
