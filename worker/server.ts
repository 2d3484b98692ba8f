import { createHash } from 'node:crypto';
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { parseDuration } from '../core/duration.ts';
import { oneLine } from '../core/text.ts';
import { makeHome } from '../store/home.ts';
import { isFile, readTail } from '../system/disk/files.ts';
import { readRebuildable, readWithBackup, unlessDamaged, writeStored, writeWithBackup } from '../system/disk/json.ts';
import { shipped } from '../system/disk/shipped.ts';
import { freePort, HOST, listens, PORTS } from '../system/ports.ts';
import { isRunning, processIdSchema } from '../system/process/identity.ts';
import { withLock } from '../system/process/lock.ts';
import { newToken } from '../system/token.ts';
import { endProcess, startInBackground } from './background.ts';
import { obtainTemporal } from './program.ts';

/** The HTTP API cannot be turned off, but it can be kept to a name that never resolves, which no web page can have. */
const CLOSED_HTTP_API = 'frontend.httpAllowedHosts=["closed.invalid"]';
/** Below the range from which systems hand out ports, so a port is still free after a crash. */
const START_TIMEOUT_MS = 60_000;
const START_ATTEMPTS = 3;
const DEFAULT_IDLE_MS = 10 * 60_000;

/** Together these take an empty activity from about 100 ms to under 20. */
export const TUNING = [
  'history.transferProcessorMaxPollRPS=1000',
  'history.timerProcessorMaxPollRPS=1000',
  'system.enableActivityEagerExecution=true',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
];

export const serverEntrySchema = z.object({
  process: processIdSchema,
  keeper: processIdSchema,
  port: z.number(),
  /** The keeper serves the UI here. */
  uiPort: z.number(),
  /** A server that 0.2.0 started has none, and is open to web pages. */
  uiToken: z.string().optional(),
});
export type ServerEntry = z.infer<typeof serverEntrySchema>;

export interface ServerStatus {
  running: boolean;
  address: string | null;
  namespace: string;
  ui: string | null;
}

export const serverFile = (home: string, name: string): string => join(home, 'server', name);

export function readServer(home: string): ServerEntry | null {
  return unlessDamaged(() => readWithBackup(serverFile(home, 'server.json'), serverEntrySchema));
}

export function serverStatus(home: string): ServerStatus {
  const server = readServer(home);
  const running = server !== null && isRunning(server.process);
  return {
    running,
    address: running ? `${HOST}:${server.port}` : null,
    namespace: 'default',
    ui: running ? `http://${HOST}:${server.uiPort}` : null,
  };
}

export function idleMs(): number {
  return parseDuration(process.env.RALPH_SERVER_IDLE ?? '') ?? DEFAULT_IDLE_MS;
}

/** Keeps the server up for at least this long, whether or not a worker needs it. */
export function holdServer(home: string, ms: number): void {
  const until = Math.min(Date.now() + ms, Number.MAX_SAFE_INTEGER);
  if (until > heldUntil(home)) writeStored(serverFile(home, 'held.json'), { until });
}

export function heldUntil(home: string): number {
  return readRebuildable(serverFile(home, 'held.json'), z.object({ until: z.number() }))?.until ?? 0;
}

export function withServerLock<T>(home: string, work: () => Promise<T>): Promise<T> {
  return withLock(serverFile(home, 'lock'), work);
}

/** Starts the embedded server unless it is running. It does not wait for the server to listen. */
export async function launchServer(
  home: string,
  say: (text: string) => void = () => undefined,
  newPorts = false,
): Promise<ServerEntry> {
  makeHome(home);
  return withServerLock(home, async () => {
    holdServer(home, idleMs());
    const old = readServer(home);
    if (old?.uiToken && isRunning(old.process)) return withKeeper(home, old);
    const program = await obtainTemporal(say);
    // Its workers find the new server on the same port.
    if (old && !old.uiToken) for (const one of [old.process, old.keeper]) await endProcess(one, 1500);
    const wanted = newPorts
      ? Math.floor(Math.random() * PORTS.count)
      : createHash('sha1').update(home).digest().readUInt16BE();
    const port = await freePort(old && !newPorts ? old.port : PORTS.first + wanted);
    const kept = old && isRunning(old.keeper) ? old : null;
    const uiPort = kept?.uiPort ?? (await freePort(port + 1));
    const uiToken = kept?.uiToken ?? newToken();
    const argv = [
      ...[program, 'server', 'start-dev', '--headless', '--log-level', 'error'],
      ...['--ip', HOST, '--port', String(port)],
      ...['--db-filename', serverFile(home, 'temporal.db')],
      ...['journal_mode=WAL', 'synchronous=FULL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
      ...[...TUNING, CLOSED_HTTP_API].flatMap((setting) => ['--dynamic-config-value', setting]),
    ];
    const started = startInBackground(argv, serverFile(home, 'server.log'));
    const server = { process: started, keeper: old?.keeper ?? { pid: 0, started: null }, port, uiPort, uiToken };
    writeWithBackup(serverFile(home, 'server.json'), server);
    return withKeeper(home, server);
  });
}

function withKeeper(home: string, server: ServerEntry): ServerEntry {
  if (isRunning(server.keeper)) return server;
  const keeper = startInBackground(
    [process.execPath, shipped('dist', 'keeper.js'), home],
    serverFile(home, 'keeper.log'),
  );
  writeWithBackup(serverFile(home, 'server.json'), { ...server, keeper });
  return { ...server, keeper };
}

/** Starts the embedded server if need be, and gives its address once it listens. */
export async function ensureServer(home: string, say?: (text: string) => void): Promise<string> {
  for (let attempt = 0; attempt < START_ATTEMPTS; attempt++) {
    // A server that dies as it starts has most likely lost its port to another program.
    const server = await launchServer(home, say, attempt > 1);
    for (
      const started = performance.now();
      isRunning(server.process) && performance.now() - started < START_TIMEOUT_MS;
      await sleep(20)
    ) {
      if (await listens(server.port)) return `${HOST}:${server.port}`;
    }
    await endProcess(server.process, 1000);
    await withServerLock(home, async () => setAsideDamagedDatabase(home));
  }
  const log = serverFile(home, 'server.log');
  throw new Error(`The Temporal server did not start: ${oneLine(readTail(log, 400), 400)}\nIts log is ${log}.`);
}

/** Runs go on without their histories, from the state that each saved at its last iteration. */
function setAsideDamagedDatabase(home: string): void {
  const log = serverFile(home, 'server.log');
  if (isRunning(readServer(home)?.process) || !/malformed|not a database|no such table/.test(readTail(log, 2000)))
    return;
  const aside = serverFile(home, `damaged-${Date.now()}`);
  for (const suffix of ['', '-wal', '-shm'].filter((one) => isFile(serverFile(home, `temporal.db${one}`)))) {
    renameSync(serverFile(home, `temporal.db${suffix}`), `${aside}.db${suffix}`);
  }
  renameSync(log, `${aside}.log`);
}

/** Puts the token into a link to the embedded server's UI, once that listens. */
export async function ownersLink(home: string, link: string): Promise<string> {
  const { uiPort = 0, keeper, uiToken } = readServer(home) ?? {};
  for (const started = performance.now(); isRunning(keeper) && performance.now() - started < 10_000; await sleep(20)) {
    if (await listens(uiPort)) return link.replace('/namespaces/', `/${uiToken}/namespaces/`);
  }
  throw new Error(`The Temporal UI is not being served. ${serverFile(home, 'keeper.log')} says why.`);
}

export async function endServer(home: string): Promise<void> {
  const server = readServer(home);
  if (!server) return;
  writeStored(serverFile(home, 'held.json'), { until: 0 });
  await endProcess(server.process, 1500);
  if (server.keeper.pid !== process.pid) await endProcess(server.keeper, 500);
}
