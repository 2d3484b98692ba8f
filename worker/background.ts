import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sizeOf } from '../system/disk/files.ts';
import { NO_MARKERS } from '../system/process/end.ts';
import { identify, isRunning, type ProcessId, sendSignal } from '../system/process/identity.ts';

const LONGEST_LOG = 5 * 1024 * 1024;

/** Starts a process that outlives this one and its terminal. */
export function startInBackground(
  argv: readonly string[],
  log: string,
  env: NodeJS.ProcessEnv = process.env,
): ProcessId {
  const [program = '', ...args] = argv;
  mkdirSync(dirname(log), { recursive: true });
  if (sizeOf(log) > LONGEST_LOG) rmSync(log);
  const output = openSync(log, 'a');
  const child = spawn(program, args, {
    cwd: dirname(log),
    env: { ...env, ...NO_MARKERS },
    detached: true,
    stdio: ['ignore', output, output],
  });
  closeSync(output);
  // Whoever waits for the process finds that it is not running, and shows its log.
  child.on('error', () => undefined).unref();
  return identify(child.pid ?? 0);
}

/** Waits up to `ms` for a process to end, and says whether it has. */
export async function hasEnded(id: ProcessId | null | undefined, ms: number): Promise<boolean> {
  for (const started = performance.now(); isRunning(id); await sleep(10)) {
    if (performance.now() - started > ms) return false;
  }
  return true;
}

export async function endProcess(id: ProcessId | null | undefined, graceMs: number): Promise<void> {
  for (const name of ['SIGTERM', 'SIGKILL'] as const) {
    if (!id || !isRunning(id)) return;
    sendSignal(id.pid, name);
    await hasEnded(id, graceMs);
  }
}
