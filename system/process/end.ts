import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../disk/digest.ts';
import { HAS_PROC, ps, readProc, sendSignal } from './identity.ts';

const MARKER = 'RALPH_PROCESS';

/**
 * Every process that the engine starts has these variables, and hands them down. The first is the process's folder.
 * The second says the same in plain ASCII, which is all that `ps` prints faithfully.
 */
export function markers(directory: string): Record<string, string> {
  return { [MARKER]: directory, [`${MARKER}_ID`]: digest(directory) };
}

/** For a process that must outlive the call or check from within which it was started. */
export const NO_MARKERS = { [MARKER]: undefined, [`${MARKER}_ID`]: undefined };

/**
 * Ends a process group, and the descendants that left it, such as an agent's commands or a daemonised server. They get
 * SIGTERM, and SIGKILL after the grace period.
 */
export async function endProcesses(
  directory: string,
  group: number | null,
  graceMs: number,
  isYoung = false,
): Promise<void> {
  const found = new Set<number>();
  // Groups 0 and 1 hold the system's own processes.
  const ours = group !== null && group > 1 ? group : null;
  const targets = (): number[] =>
    HAS_PROC ? descendants(directory, ours, isYoung) : descendantsByPs(directory, ours, found);
  let left = targets();
  for (const pid of left) sendSignal(pid, 'SIGTERM');
  const deadline = performance.now() + graceMs;
  for (let kills = 0; left.length > 0 && kills < 50; left = targets()) {
    if (performance.now() >= deadline) {
      kills++;
      for (const pid of left) sendSignal(pid, 'SIGKILL');
    }
    await sleep(10);
  }
}

/** Whether a process that was started for this folder still lives. */
export function hasProcesses(directory: string): boolean {
  return (HAS_PROC ? descendants(directory, null, false) : descendantsByPs(directory, null, new Set())).length > 0;
}

function descendants(directory: string, group: number | null, isYoung: boolean): number[] {
  // Pids count upwards, so unless they have wrapped around, a young process's descendants have higher ones.
  const least = isYoung && group && Number(readProc('.', 'loadavg').split(' ')[4]) >= group ? group : 0;
  const mark = `${MARKER}=${directory}\0`;
  const groupLives = group !== null && sendSignal(-group, 0);
  const inGroup = (pid: string): boolean => {
    const stat = readProc(pid, 'stat');
    const [state, , own] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return state !== 'Z' && Number(own) === group;
  };
  return readdirSync('/proc')
    .filter((pid) => Number(pid) >= least && (readProc(pid, 'environ').includes(mark) || (groupLives && inGroup(pid))))
    .map(Number);
}

/**
 * macOS hides the environment of its own programs, so the children of each process that is found count too. `found`
 * remembers them, since they get another parent once theirs has ended.
 */
function descendantsByPs(directory: string, group: number | null, found: Set<number>): number[] {
  const withEnvironment = process.platform === 'darwin' ? '-E' : process.platform === 'linux' ? 'e' : '-e';
  const mark = `${MARKER}_ID=${digest(directory)}`;
  const rows = ps([withEnvironment, '-A', '-o', 'pid=,ppid=,pgid=,stat=,command='])
    .split('\n')
    .flatMap((row) => {
      const [pid, parent, own, state = 'Z'] = row.trim().split(/\s+/, 4);
      const isMarked = Number(own) === group || row.includes(mark);
      return state.startsWith('Z') ? [] : [{ pid: Number(pid), parent: Number(parent), isMarked }];
    });
  // Without a working `ps`, the group is all that can be reached.
  if (rows.length === 0) return group && sendSignal(-group, 0) ? [-group] : [];
  for (let before = -1; before < found.size; ) {
    before = found.size;
    for (const { pid, parent, isMarked } of rows) if (isMarked || found.has(parent)) found.add(pid);
  }
  return rows.map(({ pid }) => pid).filter((pid) => found.has(pid));
}
