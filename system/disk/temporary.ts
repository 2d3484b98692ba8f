import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { listDirectory, statOf } from './files.ts';

export const TEMPORARY_SUFFIX = '.ralph-tmp';

const WRITERS_PID = /\.([1-9]\d{0,8})\.ralph-tmp$/;
const LONGEST_WRITE_MS = 60 * 60_000;
const FOLDERS_REMEMBERED = 1000;

const cleared = new Set<string>();

/**
 * Where to write a file's new content before it takes the file's place. A process that is killed leaves that file
 * behind, perhaps in a person's tree, so each process clears a folder of such files when it first writes there.
 */
export function temporaryBeside(path: string): string {
  const folder = dirname(path);
  if (!cleared.has(folder)) {
    if (cleared.size === FOLDERS_REMEMBERED) cleared.clear();
    cleared.add(folder);
    clearLeftovers(folder);
  }
  return `${path}.${process.pid}${TEMPORARY_SUFFIX}`;
}

function clearLeftovers(folder: string): void {
  try {
    for (const name of listDirectory(folder)) {
      const [path, pid] = [join(folder, name), Number(WRITERS_PID.exec(name)?.[1])];
      // After a reboot, another process may have the writer's pid.
      if (pid && (hasEnded(pid) || Date.now() - (statOf(path)?.mtimeMs ?? 0) > LONGEST_WRITE_MS))
        rmSync(path, { force: true });
    }
  } catch {
    // A leftover that cannot be removed does not stand in the way of the write.
  }
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
