import { randomInt } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { formatDuration } from '../core/duration.ts';
import { inStartingOrder, isPath, prefixOf, type Service } from '../core/options/services.ts';
import { lastChars, oneLine, plainText } from '../core/text.ts';
import { confine, type Place } from '../system/confinement.ts';
import { listDirectory, readTail } from '../system/disk/files.ts';
import { readRebuildable, writeStored } from '../system/disk/json.ts';
import { freePort, HOST, listens, PORTS } from '../system/ports.ts';
import {
  endDurably,
  isStillRunning,
  type Launch,
  resultOf,
  runDurably,
  startDurably,
} from '../system/process/durable.ts';
import { hasProcesses } from '../system/process/end.ts';
import { redact } from '../system/secrets.ts';

const GRACE_MS = 3000;
const LOG_CHARACTERS = 3000;
const ASK_AGAIN = 'until sh -c "$0"; do sleep 0.2; done';

/** The ports that this process has given to services, which may not be listening yet. */
const given = new Set<number>();

export interface ServiceFailure {
  /** Such as "the service web did not start (exit 1)". */
  why: string;
  log: string;
}

/** In one line. */
export function describeFailure({ why, log }: ServiceFailure): string {
  return `${why}${log && `. Its log ends: ${oneLine(lastChars(log, 700), 700)}`}`;
}

/**
 * The project's services, for one use of one checkout. All that is known of them is in `folder`, so the next worker
 * finds those that a killed one had started.
 */
export class Services {
  constructor(
    readonly place: Place,
    private readonly folder: string,
    private readonly defined: Record<string, Service>,
    private readonly isInterrupted: () => boolean = () => false,
  ) {}

  /** By name. Empty before they are started. */
  get urls(): Record<string, string> {
    return Object.fromEntries(Object.entries(this.ports).map(([name, port]) => [name, `http://${HOST}:${port}`]));
  }

  /** What tells a process where they are. */
  get env(): Record<string, string> {
    const { ports, urls } = this;
    return Object.fromEntries(
      Object.entries(urls).flatMap(([name, url]) => [
        [`${prefixOf(name)}_PORT`, String(ports[name])],
        [`${prefixOf(name)}_URL`, url],
      ]),
    );
  }

  /** Resets and starts each, on a new port, up to the first that fails. */
  async start(): Promise<ServiceFailure | null> {
    await this.end();
    const ports: Record<string, number> = {};
    for (const name of Object.keys(this.defined)) ports[name] = await unusedPort();
    writeStored(join(this.folder, 'ports.json'), { ports });
    return this.restart();
  }

  /** The same, on the ports that they have. */
  async restart(): Promise<ServiceFailure | null> {
    await endServicesIn(this.folder);
    for (const [index, [name, service]] of inStartingOrder(this.defined).entries()) {
      const failure = await this.startOne(this.folderOf(index, name), name, service);
      if (failure) return failure;
    }
    return null;
  }

  async end(): Promise<void> {
    await endServicesIn(this.folder);
    for (const port of Object.values(this.ports)) given.delete(port);
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** The end of what each has printed, under its name. */
  logs(characters = LOG_CHARACTERS): string {
    return inStartingOrder(this.defined)
      .flatMap(([name], index) => {
        const log = logIn(join(this.folderOf(index, name), 'start'), characters);
        return log ? `The end of the log of the service ${name}:\n${log}` : [];
      })
      .join('\n\n');
  }

  private folderOf(index: number, name: string): string {
    return join(this.folder, PROCESSES, `${index}-${name}`);
  }

  private get ports(): Record<string, number> {
    const schema = z.object({ ports: z.record(z.string(), z.number()) });
    return readRebuildable(join(this.folder, 'ports.json'), schema)?.ports ?? {};
  }

  private async startOne(folder: string, name: string, service: Service): Promise<ServiceFailure | null> {
    const { start, reset, ready, timeout } = service;
    const port = this.ports[name] ?? 0;
    const launch = (...words: string[]): Launch =>
      confine(this.place, { argv: ['sh', '-c', ...words], env: { ...this.env, PORT: String(port) } });
    const failure = (cause: string, ...parts: string[]): ServiceFailure => ({
      why: `the service ${name} did not start (${cause})`,
      log: parts.flatMap((part) => logIn(join(folder, part), LOG_CHARACTERS / parts.length) || []).join('\n'),
    });

    if (reset) {
      const watch = { timeoutMs: timeout, poll: () => (this.isInterrupted() ? ('halt' as const) : null) };
      const { end, exitCode } = await runDurably(join(folder, 'reset'), () => launch(reset), watch);
      if (end === 'timeout') return failure(`its reset took over ${formatDuration(timeout)}`, 'reset');
      if (exitCode !== 0) return failure(`its reset failed with exit ${exitCode}`, 'reset');
    }
    const [main, probe] = [join(folder, 'start'), join(folder, 'until-ready')];
    await startDurably(main, launch(start));
    if (ready && !isPath(ready)) await startDurably(probe, launch(ASK_AGAIN, ready));
    const [isReady, lack] = !ready
      ? [() => listens(port), `nothing listened on ${HOST}:$PORT`]
      : isPath(ready)
        ? [() => answers(`${this.urls[name]}${ready}`), `${ready} gave no good answer on ${HOST}:$PORT`]
        : [() => resultOf(probe).exitCode === 0, 'its ready command did not pass'];

    for (const until = performance.now() + timeout; !(await isReady()); await sleep(50)) {
      // One that has gone into the background is still found by its variables.
      const { exitCode } = resultOf(main);
      const hasEnded = exitCode === 0 ? !hasProcesses(main) : !isStillRunning(main);
      if (hasEnded) return failure(`it ended with exit ${resultOf(main).exitCode} before it was ready`, 'start');
      if (this.isInterrupted()) return failure('interrupted');
      if (performance.now() > until)
        return failure(`${lack} within ${formatDuration(timeout)}`, 'start', 'until-ready');
    }
    return null;
  }
}

const PROCESSES = 'processes';

/** Ends the services of one use, with all that they started. The last to start is the first to end. */
export async function endServicesIn(folder: string): Promise<void> {
  const processes = join(folder, PROCESSES);
  for (const service of listDirectory(processes).toReversed())
    for (const part of listDirectory(join(processes, service)))
      await endDurably(join(processes, service, part), GRACE_MS);
  rmSync(processes, { recursive: true, force: true });
}

/** Where a run keeps a folder for each use of its services. */
export const servicesFolder = (runFolder: string): string => join(runFolder, 'services');

/** Ends those that a killed worker has left. */
export async function endAllServices(runFolder: string): Promise<void> {
  const all = servicesFolder(runFolder);
  for (const use of listDirectory(all)) await endServicesIn(join(all, use));
  rmSync(all, { recursive: true, force: true });
}

async function unusedPort(): Promise<number> {
  const port = await freePort(PORTS.first + randomInt(PORTS.count));
  if (given.has(port)) return unusedPort();
  given.add(port);
  return port;
}

/** A redirect counts, and so does a demand for a login. */
async function answers(url: string): Promise<boolean> {
  const response = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(5000) }).catch(() => null);
  await response?.body?.cancel();
  return response !== null && response.status < 404;
}

function logIn(directory: string, characters: number): string {
  return lastChars(redact(plainText(readTail(join(directory, 'stdout'), 4 * characters))).trim(), characters);
}
