import { chmodSync, mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { realPath } from '../system/disk/paths.ts';

/** Where the embedded server's data and all per-user state live. */
export function ralphHome(env: NodeJS.ProcessEnv = process.env): string {
  return realPath(resolve(env.RALPH_HOME || join(homedir(), '.ralph')));
}

const STICKY = 0o1000;

/** Keys, prompts and copies of ignored files are kept here, so it is closed to others, also if the person made it. */
export function makeHome(home: string): void {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { mode, uid } = statSync(home);
  if ((mode & 0o077) === 0) return;
  if (mode & STICKY || uid !== process.getuid?.())
    throw new UsageError(
      `Other users share ${home}, and would read your runs there. Set RALPH_HOME to a folder of your own, such as ${join(home, 'ralph')}.`,
    );
  chmodSync(home, 0o700);
}

/** The folder of a run. The key of a child loop is `<build>/<component>`. */
export function runDirectory(home: string, key: string): string {
  const parts = key.split('/');
  if (parts.length > 2 || !parts.every((part) => /^\w[\w.+-]*$/.test(part))) {
    throw new UsageError(`"${oneLine(key, 80)}" is not the name of a run.`);
  }
  return join(home, 'runs', parts.join('/loops/'));
}

/** Holds the process of the last worker that was started for a run. */
export function lastWorkerFile(home: string, key: string): string {
  return join(runDirectory(home, key), 'worker.json');
}

export function stepDirectory(runDirectory: string, serial: number): string {
  return join(runDirectory, 'steps', String(serial));
}

/** The file in a step's folder that has its processes ended. */
export const HALT_FILE = 'halt';
