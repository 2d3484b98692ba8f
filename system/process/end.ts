import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { HAS_PROC, readProc, sendSignal } from './identity.ts';

/** Every process that the engine starts has this variable, and hands it down. Its value is the process's folder. */
export const MARKER = 'RALPH_PROCESS';

/**
 * Ends a process group, and on Linux also the descendants that left it, such as a daemonised server. They get
 * SIGTERM, and SIGKILL after the grace period.
 */
export async function endProcesses(
  directory: string,
  group: number | null,
  graceMs: number,
  isYoung = false,
): Promise<void> {
  const targets = (): number[] => {
    if (HAS_PROC) return descendants(directory, group, isYoung);
    return group && sendSignal(-group, 0) ? [-group] : [];
  };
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
