import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder, readText, sizeOf } from '../disk/files.ts';
import { endProcesses, hasProcesses, markers } from './end.ts';
import { commandLineOf, HAS_PROC, sendSignal } from './identity.ts';

export const MAX_OUTPUT_BYTES = 2 * 1024 ** 3;
const POLL_MS = 50;
/** A longer gap between two polls is the machine sleeping, and does not count towards a timeout. */
const LONGEST_TICK_MS = 1000;
const SAVE_CLOCK_MS = 5000;

/**
 * The shell that holds a process. It outlives the worker, and leaves the exit status on disk. `set -C` makes writing
 * the pid a claim that only one launch can win, so two launches never run the command twice. On a full disk it
 * waits for space, since a call without an exit status would be paid for again.
 */
const HOLDER = `d=$1; shift
set -C; echo $$ > "$d/pid" || exit; set +C
trap : TERM INT HUP
if [ -e "$d/stdin" ]; then exec < "$d/stdin"; fi
exec >> "$d/stdout"
if [ -e "$d/stdin" ]; then "$@" 2>> "$d/stderr"; else "$@" 2>&1; fi
status=$?
until echo $status > "$d/exit" || [ ! -d "$d" ]; do sleep 0.1; done`;

export interface Launch {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** A process that is given input has its stderr kept apart. One without reads end of file, and has one output. */
  stdin?: string;
}

/** Why the engine ended a process. */
export type EndCause =
  'timeout' | 'idle' | 'flood' | 'halt' | 'rotate' | 'context' | 'budget' | 'answered' | 'retrying';

export interface ProcessResult {
  /** `lost` is a process that died with no exit status, as in a reboot. */
  end: 'exited' | 'lost' | EndCause;
  exitCode: number | null;
  durationMs: number;
}

export interface ProcessWatch {
  timeoutMs: number;
  /** Called a few times a second. A cause ends the process. */
  poll(awakeMs: number): EndCause | null | Promise<EndCause | null>;
}

const GRACE_MS: Record<EndCause, number> = {
  halt: 300,
  flood: 0,
  answered: 300,
  timeout: 2000,
  idle: 2000,
  retrying: 2000,
  budget: 2000,
  rotate: 5000,
  context: 5000,
};

export function wasLaunched(directory: string): boolean {
  return existsSync(join(directory, 'pid'));
}

export function isStillRunning(directory: string): boolean {
  return exitCodeIn(directory) === null && isHeld(directory);
}

function exitCodeIn(directory: string): number | null {
  const text = readText(join(directory, 'exit'));
  return text.endsWith('\n') ? Number(text) : null;
}

/** How a process ended, by what its folder holds. */
export function resultOf(directory: string): ProcessResult {
  const file = (name: string): string => join(directory, name);
  const exitCode = exitCodeIn(directory);
  const cause = (readText(file('cause')) || null) as EndCause | null;
  const killedUnseen = exitCode === 137 && !existsSync(file('seen'));
  const modified = (name: string): number => statSync(file(name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const endedAt = Math.max(...['pid', 'exit', 'cause', 'stdout'].map(modified));
  const end = cause ?? (exitCode === null || killedUnseen ? 'lost' : 'exited');
  return { end, exitCode, durationMs: Math.round(endedAt - modified('pid')) };
}

/** Runs a process at most once per folder. A second caller attaches to the live process, or reads its result. */
export async function runDurably(directory: string, launch: () => Launch, watch: ProcessWatch): Promise<ProcessResult> {
  const file = (name: string): string => join(directory, name);
  const attached = wasLaunched(directory);
  const own = attached ? null : start(directory, launch());
  const exitCode = (): number | null => exitCodeIn(directory);
  const killedUnseen = attached && exitCode() === 137 && !existsSync(file('seen'));
  let cause = (readText(file('cause')) || null) as EndCause | null;
  let awakeMs = attached ? Number(readText(file('awake'))) : 0;
  let savedMs = awakeMs;
  let tick = performance.now();

  while (!cause && exitCode() === null && (own?.running() || isHeld(directory))) {
    await (own?.running() ? own.pause(POLL_MS) : new Promise((resolve) => setTimeout(resolve, POLL_MS)));
    awakeMs += Math.min(performance.now() - tick, LONGEST_TICK_MS);
    tick = performance.now();
    if (awakeMs - savedMs > SAVE_CLOCK_MS) {
      savedMs = awakeMs;
      writeFileSync(file('awake'), String(awakeMs));
    }
    if (exitCode() !== null || claimedBy(directory) === null) continue;
    const flooded = sizeOf(file('stdout')) + sizeOf(file('stderr')) > MAX_OUTPUT_BYTES;
    cause = flooded ? 'flood' : ((await watch.poll(awakeMs)) ?? (awakeMs >= watch.timeoutMs ? 'timeout' : null));
    if (exitCode() !== null) cause = null;
    if (cause) writeFileSync(file('cause'), cause);
  }
  if (!wasLaunched(directory)) throw own?.error() ?? new Error(`A process could not be started in ${directory}.`);
  if (!killedUnseen && exitCode() === 137) writeFileSync(file('seen'), '');

  // The pid of a process that ended while no worker watched may have been reused, so only a live holder's group is
  // signalled.
  const group = own ? claimedBy(directory) : holderOf(directory);
  await endProcesses(directory, group, cause ? GRACE_MS[cause] : 200, awakeMs < 2000);

  return resultOf(directory);
}

/** Starts a process that is to run until `endDurably`. */
export async function startDurably(directory: string, launch: Launch): Promise<void> {
  const own = start(directory, launch);
  while (claimedBy(directory) === null && own.running()) await own.pause(5);
  if (!wasLaunched(directory)) throw own.error() ?? new Error(`A process could not be started in ${directory}.`);
}

export function endDurably(directory: string, graceMs: number): Promise<void> {
  return endProcesses(directory, holderOf(directory), graceMs);
}

/** The `pid` file is empty for a moment while a holder claims the folder, and for good if the disk was full. */
function claimedBy(directory: string): number | null {
  return Number(readText(join(directory, 'pid'))) || null;
}

function isHeld(directory: string): boolean {
  return claimedBy(directory) === null ? hasProcesses(directory) : holderOf(directory) !== null;
}

function holderOf(directory: string): number | null {
  const pid = claimedBy(directory);
  if (!pid || !sendSignal(pid, 0)) return null;
  // `ps` mangles other than ASCII, so without /proc the holder is known by its name alone.
  return commandLineOf(pid).includes(HAS_PROC ? directory : 'ralph-holder') ? pid : null;
}

function start(directory: string, { argv, cwd, env, stdin }: Launch) {
  mkdirSync(directory, { recursive: true });
  if (stdin !== undefined) writeFileSync(join(directory, 'stdin'), stdin);
  const child = spawn('/bin/sh', ['-c', HOLDER, 'ralph-holder', directory, ...argv], {
    cwd,
    env: { ...env, PWD: cwd, ...markers(directory) },
    detached: true,
    stdio: 'ignore',
  });
  let running = true;
  let error: Error | null = null;
  let wake = (): void => undefined;
  const ended = (fault: unknown): void => {
    running = false;
    if (fault instanceof Error) error = new Error(`A process could not be started in ${cwd}: ${fault.message}`);
    wake();
  };
  child.on('exit', ended).on('error', ended);
  return {
    running: (): boolean => running,
    error: (): Error | null => error,
    pause: (ms: number): Promise<void> =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, ms);
        wake = () => {
          clearTimeout(timer);
          resolve();
        };
      }),
  };
}

/** Ends whatever still runs under a run's folder. The calls count as lost, so `resume` makes them again. */
export async function endAllUnder(directory: string): Promise<void> {
  const launched = filesUnder(directory).filter((path) => path.endsWith('/pid'));
  for (const folder of launched.map((path) => path.slice(0, -'/pid'.length))) {
    const holder = existsSync(join(folder, 'exit')) ? null : holderOf(folder);
    if (holder === null) continue;
    sendSignal(holder, 'SIGKILL');
    await endProcesses(folder, holder, GRACE_MS.halt);
  }
}
