import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { type RunDefinition, readDefinition } from '../store/definition.ts';
import { runDirectory } from '../store/home.ts';
import { shipped } from '../system/disk/shipped.ts';
import { writeAtomically } from '../system/disk/write.ts';
import { workerFile } from './registry.ts';

/**
 * Waits for the end of its input, which is when the worker dies. A worker that ends on purpose has removed its file.
 * This shell holds the run's environment, so the next worker has it too and it is never written down.
 */
const WAIT_FOR_DEATH = 'cat >/dev/null; [ -e "$1" ] || exit 0; shift; exec "$@"';

/** Starts the keeper of this process, which is a run's own worker, and starts it again whenever it is killed. */
export function startKeeper(home: string, { key, queue }: RunDefinition): void {
  const reviver = [process.execPath, shipped('dist', 'reviver.js'), home, key];
  const keeper = spawn('/bin/sh', ['-c', WAIT_FOR_DEATH, 'ralph-keeper', workerFile(home, queue), ...reviver], {
    detached: true,
    stdio: ['pipe', 'inherit', 'inherit'],
  });
  keeper
    .on('error', () => undefined)
    .once('exit', () => setTimeout(() => startKeeper(home, readDefinition(home, key)), 1000));
  writeAtomically(keptFile(home, key), String(process.pid), { flush: false });
}

/** Holds the pid of the last worker that has started a keeper. */
export function keptFile(home: string, key: string): string {
  return join(runDirectory(home, key), 'kept-worker');
}
